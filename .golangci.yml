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
        # A program links only the clients of the connectors that it uses.
        core:
          list-mode: strict
          files:
            - "${config-path}/ack/**"
            - "${config-path}/codec/*.go"
            - "${config-path}/connector/*.go"
            - "${config-path}/internal/acktree/**"
            - "${config-path}/internal/engine/**"
            - "${config-path}/internal/envelope/**"
            - "${config-path}/message/**"
            - "${config-path}/metadata/**"
            - "${config-path}/pipeline/*.go"
            - "${config-path}/topology/**"
            - "!$test"
          allow:
            - $gostd
            - github.com/braid-go/braid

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
