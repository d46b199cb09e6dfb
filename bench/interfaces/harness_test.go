package interfaces

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	binary string
	build  = sync.OnceValues(func() ([]byte, error) {
		return exec.Command("go", "build", "-o", binary, "github.com/braid-go/braid/cmd/braid").CombinedOutput()
	})
	serving = regexp.MustCompile(`msg=serving url=(\S+) .*kafka=(\S+)\n`)
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "braid-interfaces")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "braid")
	m.Run()
}

// sized runs f at three sizes.
func sized(b *testing.B, small, medium, large int, f func(b *testing.B, n int)) {
	out, err := build()
	require.NoError(b, err, "%s", out)
	for i, n := range []int{small, medium, large} {
		b.Run(fmt.Sprintf("%s=%d", []string{"small", "medium", "large"}[i], n), func(b *testing.B) { f(b, n) })
	}
}

// marks says how often each text is in a right answer.
type marks map[string]int

func (m marks) check(b *testing.B, answer string) {
	for text, n := range m {
		require.Equal(b, n, strings.Count(answer, text), "%q in %.600s", text, answer)
	}
}

// measure times only call. Before, which may be nil, prepares each iteration.
func measure(b *testing.B, before func(*testing.B), call func() string, want marks) {
	for b.Loop() {
		if before != nil {
			b.StopTimer()
			before(b)
			b.StartTimer()
		}
		answer := call()
		b.StopTimer()
		want.check(b, answer)
		b.StartTimer()
	}
}

func await(b *testing.B, what string, done func() bool) {
	start := time.Now()
	for !done() {
		require.Less(b, time.Since(start), 3*time.Minute, "waiting for %s", what)
		time.Sleep(time.Millisecond + time.Since(start)/50) // It overshoots by about 2%, and leaves the cores to the server.
	}
}

func file(b *testing.B, text string) string {
	path := filepath.Join(b.TempDir(), "input")
	require.NoError(b, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "BRAID_") })
	return cmd
}

// braid runs a command that must succeed, and returns all that it prints.
func braid(b *testing.B, args ...string) string {
	out, err := command(args...).CombinedOutput()
	require.NoError(b, err, "%v: %.600s", args, out)
	return string(out)
}

type server struct {
	dir, url, kafka string
	cmd             *exec.Cmd
}

func serve(b *testing.B, dir string) *server {
	s := &server{dir: dir}
	b.Cleanup(func() { s.stop(b) })
	s.start(b)
	return s
}

// start returns when the server says that it is up.
func (s *server) start(b *testing.B) {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	require.NoError(b, err)
	defer log.Close()
	cmd := command("serve", "--data", s.dir, "--listen", "127.0.0.1:0", "--kafka-listen", "127.0.0.1:0")
	cmd.Stderr = log
	require.NoError(b, cmd.Start())
	s.cmd, s.url = cmd, ""
	await(b, "the server to listen", func() bool {
		text, _ := os.ReadFile(log.Name())
		if found := serving.FindSubmatch(text); found != nil {
			s.url, s.kafka = string(found[1]), string(found[2])
		}
		return s.url != ""
	})
	await(b, "health", func() bool {
		_, answer := s.try(b, "GET /api/health", "")
		return strings.Contains(answer, `"UP"`)
	})
}

func (s *server) stop(b *testing.B) {
	if cmd := s.cmd; cmd != nil {
		s.cmd = nil
		require.NoError(b, cmd.Process.Signal(os.Interrupt))
		require.NoError(b, cmd.Wait())
	}
}

func (s *server) try(b *testing.B, route, body string) (status int, answer string) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(b.Context(), method, s.url+path, strings.NewReader(body))
	require.NoError(b, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(b, err)
	defer response.Body.Close()
	var text bytes.Buffer
	_, err = io.Copy(&text, response.Body)
	require.NoError(b, err)
	return response.StatusCode, text.String()
}

func (s *server) rest(b *testing.B, route, body string) string {
	status, answer := s.try(b, route, body)
	require.Less(b, status, 300, "%s: %.600s", route, answer)
	return answer
}

// awaitText asks until the answer has all the texts.
func (s *server) awaitText(b *testing.B, route string, texts ...string) {
	await(b, fmt.Sprint(route, texts), func() bool {
		answer := s.rest(b, route, "")
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(answer, text) })
	})
}

// settle waits until the archive has caught up, so that its work is not in the next time.
func (s *server) settle(b *testing.B) { s.awaitText(b, "GET /api/status", `"archive":0`, `"UP"`) }

// feature is one thing that a user asks for, by a request and, if there is one, by a command.
type feature struct {
	name, route, body string
	args              []string
	want              marks
	total             int // of a paged answer
	before            func(*testing.B)
}

func (s *server) run(b *testing.B, features ...feature) {
	for _, f := range features {
		via := func(name, total string, call func(*testing.B) string) {
			b.Run(f.name+"/"+name, func(b *testing.B) {
				want := marks{}
				maps.Copy(want, f.want)
				if f.total > 0 {
					want[fmt.Sprintf(total, f.total)] = 1
				}
				measure(b, f.before, func() string { return call(b) }, want)
			})
		}
		via("rest", `"totalElements":%d,`, func(b *testing.B) string { return s.rest(b, f.route, f.body) })
		if f.args != nil {
			via("cli", " of %d: ", func(b *testing.B) string { return braid(b, slices.Concat(f.args, []string{"--url", s.url})...) })
		}
	}
}

// words splits a command line, and adds arguments that may hold spaces.
func words(line string, more ...string) []string { return append(strings.Fields(line), more...) }
