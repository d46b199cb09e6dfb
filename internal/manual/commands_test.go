package manual

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var full = flag.Bool("full", false, "also run the manual's commands, and install Braid")

func needFull(t *testing.T) {
	if !*full {
		t.Skip("needs -full")
	}
}

func TestEveryCommandRuns(t *testing.T) {
	needFull(t)
	bin := t.TempDir()
	run(t, root, []string{"GOBIN=" + bin}, "go", "install", "./cmd/braid")
	for _, p := range pages(t) {
		if !slices.ContainsFunc(p.blocks, func(b block) bool { return b.language == "sh" || b.language == "console" }) {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			s := newShell(t, bin)
			if prepare := assumed[p.name]; prepare != nil {
				prepare(s)
			}
			for _, b := range p.blocks {
				s.follow(b)
			}
		})
	}
}

func (s *shell) follow(b block) {
	switch {
	case b.file != "":
		s.save(b.file, b.text)
	case b.language == "sh":
		s.must(b.text)
	case b.language == "console":
		for _, exchange := range strings.Split("\n"+b.text, "\n$ ")[1:] {
			command, want, _ := strings.Cut(exchange, "\n")
			s.expect(command, want)
		}
	}
}

// query matches the commands that only look, and so may be repeated until the server has caught up.
var query = regexp.MustCompile(`^braid (topics|alerts list|events search|pipelines dead-letters|status)`)

func (s *shell) expect(command, want string) {
	pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(squeeze(want)), "…", ".*") + "$"
	check := func(t assert.TestingT) {
		output, err := s.try(command)
		assert.Equal(t, strings.Contains(want, "exit status"), err != nil, "%s: %v", command, err)
		assert.Regexp(t, pattern, squeeze(output), command)
	}
	if query.MatchString(command) {
		require.EventuallyWithT(s.t, func(t *assert.CollectT) { check(t) }, time.Minute, 50*time.Millisecond)
	} else {
		check(s.t)
	}
}

// shortened keeps the commands that take minutes from doing their work. Of go test, the
// packages are found; of go run, the program is built and prints its flags.
func shortened(args []string) []string {
	switch {
	case args[1] == "test":
		return append([]string{"go", "list"}, slices.DeleteFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "./") })...)
	case args[1] == "run" && !strings.HasPrefix(args[2], "./examples/"):
		return slices.Insert(args, 3, "--help")
	}
	return args
}

// elsewhere accounts for the commands that a test of the manual cannot run.
func elsewhere(command string) error {
	if strings.HasPrefix(command, "scripts/services ") || command == "bash .ci/run" { // .ci/run runs them, and this test
		return nil
	}
	if strings.HasPrefix(command, "docker ") { // A test cannot count on a Docker engine.
		return nil
	}
	return fmt.Errorf("no test runs %q", command)
}
