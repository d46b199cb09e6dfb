package manual

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// shell is a reader's terminal, which starts in a checkout. It has a braid serve, and the
// manual's addresses are replaced with those of the test's own servers.
type shell struct {
	t        *testing.T
	checkout string
	runner   *interp.Runner
	output   transcript
	replace  map[string]string
	stop     func() // ends the server
}

func newShell(t *testing.T, bin string) *shell {
	s := &shell{t: t, checkout: filepath.Join(t.TempDir(), "braid"), replace: map[string]string{}, stop: func() {}}
	require.NoError(t, os.Mkdir(s.checkout, 0o700))
	entries, err := os.ReadDir(root)
	require.NoError(t, err)
	for _, entry := range entries { // Links keep what the commands write out of the real checkout.
		name := entry.Name()
		if strings.HasPrefix(name, "braid") { // A developer's own data, or binary.
			continue
		}
		require.NoError(t, os.Symlink(filepath.Join(root, name), filepath.Join(s.checkout, name)))
	}

	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "BRAID_") })
	env = append(env, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"), "GOBIN="+bin,
		"BRAID_LISTEN=127.0.0.1:0", "BRAID_KAFKA_LISTEN=127.0.0.1:0")
	s.runner, err = interp.New(interp.Dir(s.checkout), interp.Env(expand.ListEnviron(env...)), interp.Params("-e", "-o", "pipefail"),
		interp.StdIO(nil, &s.output, &s.output), interp.ExecHandlers(s.exec))
	require.NoError(t, err)
	t.Cleanup(func() { s.stop() })
	s.must("braid serve")
	return s
}

// try runs a script, and returns all that it has printed.
func (s *shell) try(script string) (string, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	require.NoError(s.t, err)
	ctx, cancel := context.WithTimeout(s.t.Context(), 3*time.Minute)
	defer cancel()
	for _, statement := range file.Stmts {
		if err = s.runner.Run(ctx, statement); err != nil {
			break
		}
	}
	return s.output.take(), err
}

func (s *shell) must(script string) {
	output, err := s.try(script)
	require.NoError(s.t, err, "%s\n%s", script, output)
}

func (s *shell) save(name, text string) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.runner.Dir, name), []byte(s.localize(text)), 0o600))
}

func (s *shell) localize(text string) string {
	var pairs []string
	for _, old := range slices.Sorted(maps.Keys(s.replace)) {
		pairs = append(pairs, old, s.replace[old])
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func (s *shell) exec(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	return func(ctx context.Context, args []string) error {
		for i := range args {
			args[i] = s.localize(args[i])
		}
		line := strings.Join(args, " ")
		switch {
		case strings.HasPrefix(line, "braid serve"):
			return s.serve(ctx, args)
		case strings.HasPrefix(line, "braid replicate"):
			args = append(args, "--until-caught-up")
		case args[0] == "braid":
			return s.command(ctx, args, "BRAID_URL=http://"+s.replace["localhost:8090"]).Run()
		case args[0] == "curl":
			if !strings.Contains(line, s.replace["localhost:8090"]) {
				return errors.New("the request is not for the test's server")
			}
			args = append(args, "--silent", "--show-error", "--fail-with-body")
		case args[0] == "git" || args[0] == "docker" || args[0] == "bash" || args[0] == "scripts/services":
			return elsewhere(line)
		case args[0] == "go" && interp.HandlerCtx(ctx).Dir == s.checkout:
			cmd := s.command(ctx, shortened(args))
			cmd.Dir = root
			return cmd.Run()
		}
		return next(ctx, args)
	}
}

func (s *shell) command(ctx context.Context, args []string, env ...string) *exec.Cmd {
	h := interp.HandlerCtx(ctx)
	path, err := interp.LookPathDir(h.Dir, h.Env, args[0])
	require.NoError(s.t, err)
	cmd := exec.CommandContext(ctx, path, args[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = h.Dir, h.Stdin, h.Stdout, h.Stderr
	for name, v := range h.Env.Each {
		if v.Exported {
			cmd.Env = append(cmd.Env, name+"="+v.String())
		}
	}
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

var serving = regexp.MustCompile(`msg=serving url=http://(\S+) .*kafka=(\S+)`)

// serve replaces the server, and returns when the new one listens, as if it were in another terminal.
func (s *shell) serve(ctx context.Context, args []string) error {
	s.stop()
	cmd := s.command(context.WithoutCancel(ctx), args)
	cmd.Stdout, cmd.Stderr = nil, nil
	stderr, err := cmd.StderrPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, cmd.Start())

	var log bytes.Buffer
	for lines := bufio.NewScanner(io.TeeReader(stderr, &log)); lines.Scan(); {
		m := serving.FindStringSubmatch(lines.Text())
		if m == nil {
			continue
		}
		s.replace["localhost:8090"], s.replace["127.0.0.1:8090"], s.replace["127.0.0.1:9092"] = m[1], m[1], m[2]
		var logged sync.WaitGroup
		logged.Go(func() { _, _ = io.Copy(&log, stderr) })
		s.stop = sync.OnceFunc(func() {
			assert.NoError(s.t, cmd.Process.Signal(os.Interrupt))
			logged.Wait()
			assert.NoError(s.t, cmd.Wait(), log.String())
		})
		return nil
	}
	return fmt.Errorf("the server has ended: %w: %s", cmd.Wait(), log.String())
}

// transcript is a buffer that all the commands of a pipe may write.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *transcript) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *transcript) take() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.text.Reset()
	return o.text.String()
}

// run runs a program in dir, which must succeed, and returns what it has printed.
func run(t *testing.T, dir string, env []string, args ...string) string {
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%v\n%s", args, output)
	return string(output)
}
