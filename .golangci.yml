version: "2"

run:
  tests: true
  # Without this, a second run on the same machine fails instead of waiting.
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usetesting

  settings:
    depguard:
      rules:
        # Imports run downward only. The first six floors, lowest first, may import
        # nothing else, so a program links only the clients of the connectors that it uses.
        base:
          list-mode: strict
          files: ["${config-path}/ack/**", "${config-path}/metadata/**", "${config-path}/internal/acktree/**", "${config-path}/internal/syncx/**", "${config-path}/internal/panics/**", "!$test"]
          allow:
            - $gostd
            - github.com/braid-go/braid/ack
            - github.com/braid-go/braid/metadata
            - github.com/braid-go/braid/internal/acktree
            - github.com/braid-go/braid/internal/syncx
            - github.com/braid-go/braid/internal/panics
        message:
          list-mode: strict
          files: ["${config-path}/message/**", "${config-path}/internal/envelope/**", "!$test"]
          allow:
            - $gostd
            - github.com/braid-go/braid/ack
            - github.com/braid-go/braid/metadata
            - github.com/braid-go/braid/internal/acktree
            - github.com/braid-go/braid/internal/syncx
            - github.com/braid-go/braid/internal/panics
            - github.com/braid-go/braid/message
            - github.com/braid-go/braid/internal/envelope
        contracts:
          list-mode: strict
          files: ["${config-path}/connector/*.go", "${config-path}/codec/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/braid-go/braid/ack
            - github.com/braid-go/braid/metadata
            - github.com/braid-go/braid/internal/acktree
            - github.com/braid-go/braid/internal/syncx
            - github.com/braid-go/braid/internal/panics
            - github.com/braid-go/braid/message
            - github.com/braid-go/braid/internal/envelope
            - github.com/braid-go/braid/connector$
            - github.com/braid-go/braid/codec$
            - github.com/braid-go/braid/codec/internal/payload
        engine:
          list-mode: strict
          files: ["${config-path}/internal/engine/**", "!$test"]
          allow:
            - $gostd
            - github.com/braid-go/braid/ack
            - github.com/braid-go/braid/metadata
            - github.com/braid-go/braid/internal/acktree
            - github.com/braid-go/braid/internal/syncx
            - github.com/braid-go/braid/internal/panics
            - github.com/braid-go/braid/message
            - github.com/braid-go/braid/internal/envelope
            - github.com/braid-go/braid/connector$
            - github.com/braid-go/braid/codec$
            - github.com/braid-go/braid/codec/internal/payload
            - github.com/braid-go/braid/internal/engine
        topology:
          list-mode: strict
          files: ["${config-path}/topology/**", "!$test"]
          allow:
            - $gostd
            - github.com/braid-go/braid/ack
            - github.com/braid-go/braid/metadata
            - github.com/braid-go/braid/internal/acktree
            - github.com/braid-go/braid/internal/syncx
            - github.com/braid-go/braid/internal/panics
            - github.com/braid-go/braid/message
            - github.com/braid-go/braid/internal/envelope
            - github.com/braid-go/braid/connector$
            - github.com/braid-go/braid/codec$
            - github.com/braid-go/braid/codec/internal/payload
            - github.com/braid-go/braid/internal/engine
            - github.com/braid-go/braid/topology
        pipeline:
          list-mode: strict
          files: ["${config-path}/pipeline/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/braid-go/braid/ack
            - github.com/braid-go/braid/metadata
            - github.com/braid-go/braid/internal/acktree
            - github.com/braid-go/braid/internal/syncx
            - github.com/braid-go/braid/internal/panics
            - github.com/braid-go/braid/message
            - github.com/braid-go/braid/internal/envelope
            - github.com/braid-go/braid/connector$
            - github.com/braid-go/braid/codec$
            - github.com/braid-go/braid/codec/internal/payload
            - github.com/braid-go/braid/internal/engine
            - github.com/braid-go/braid/topology
            - github.com/braid-go/braid/pipeline$
        add-ons:
          files:
            - "${config-path}/cloudevents/**"
            - "${config-path}/codec/**"
            - "${config-path}/connector/**"
            - "${config-path}/di/**"
            - "${config-path}/interceptor/**"
            - "${config-path}/pipeline/**"
            - "${config-path}/rx/**"
            - "${config-path}/internal/tick/**"
            - "${config-path}/internal/sqlx/**"
            - "!$test"
          deny:
            - {pkg: github.com/braid-go/braid/event, desc: it is a floor above}
            - {pkg: github.com/braid-go/braid/mapping, desc: it is a floor above}
        libraries:
          files:
            - "${config-path}/cloudevents/**"
            - "${config-path}/codec/**"
            - "${config-path}/connector/**"
            - "${config-path}/di/**"
            - "${config-path}/interceptor/**"
            - "${config-path}/pipeline/**"
            - "${config-path}/rx/**"
            - "${config-path}/internal/tick/**"
            - "${config-path}/internal/sqlx/**"
            - "${config-path}/event/**"
            - "${config-path}/mapping/**"
            - "!$test"
          deny:
            - {pkg: github.com/braid-go/braid/internal/platform, desc: it is a floor above}
            - {pkg: github.com/braid-go/braid/internal/replicate, desc: it is a floor above}
            - {pkg: github.com/braid-go/braid/internal/cli, desc: it is a floor above}
            - {pkg: github.com/braid-go/braid/internal/faults, desc: it is a floor above}
            - {pkg: github.com/braid-go/braid/examples, desc: it is a floor above}
            - {pkg: github.com/braid-go/braid/bench, desc: it is a floor above}
        platform:
          files:
            - "${config-path}/internal/platform/**"
            - "${config-path}/internal/replicate/**"
            - "!$test"
          deny:
            - {pkg: github.com/braid-go/braid/internal/cli, desc: it is a program}
            - {pkg: github.com/braid-go/braid/internal/faults, desc: it is a program}
            - {pkg: github.com/braid-go/braid/examples, desc: it is a program}
            - {pkg: github.com/braid-go/braid/bench, desc: it is a program}

    gocritic:
      disabled-checks:
        - ifElseChain # a matter of taste

    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      # The default rules, less empty-block and unused-parameter: draining a
      # channel and naming a callback's parameters are both good style.
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments:
            - allow-types-before: "*testing.T,*testing.B,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: redefines-builtin-id
        - name: superfluous-else
        - name: time-naming
        - name: unexported-return
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming

    testifylint:
      disable:
        - require-error # whether a test can go on is for its author to say

  exclusions:
    presets:
      - std-error-handling # Close, Flush and printing

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
