//go:build unix

package e2e

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/cli"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/sqltest"
)

const (
	// asCommand makes the test's program the braid command.
	asCommand = "BRAID_TEST_AS_COMMAND"
	patience  = 2 * time.Minute
	tick      = 50 * time.Millisecond
)

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// instance is a process of braid serve, which may be killed and started again.
type instance struct {
	t    *testing.T
	args []string
	cmd  *exec.Cmd
	logs sync.WaitGroup

	mu           sync.Mutex
	url, brokers string
}

var serving = regexp.MustCompile(`msg=serving url=(\S+) .*kafka=(\S+)`)

func serve(t *testing.T, args ...string) *instance {
	in := &instance{t: t, args: slices.Concat([]string{"serve", "--listen", "127.0.0.1:0", "--kafka-listen", "127.0.0.1:0"}, args)}
	t.Cleanup(func() {
		if in.cmd.ProcessState == nil {
			require.NoError(t, in.signal(syscall.SIGTERM), "a stop is clean")
		}
	})
	in.start()
	return in
}

// start returns when the instance says that it is up.
func (in *instance) start() {
	in.cmd = exec.Command(os.Args[0], in.args...)
	in.cmd.Env = append(os.Environ(), asCommand+"=1")
	stderr, err := in.cmd.StderrPipe()
	require.NoError(in.t, err)
	require.NoError(in.t, in.cmd.Start())
	addresses := make(chan []string, 1)
	in.logs.Go(func() {
		defer close(addresses)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			if in.t.Log(lines.Text()); serving.MatchString(lines.Text()) {
				addresses <- serving.FindStringSubmatch(lines.Text())
			}
		}
	})
	found := <-addresses
	require.NotNil(in.t, found, "the server has ended")
	in.mu.Lock()
	in.url, in.brokers = found[1], found[2]
	in.mu.Unlock()
	await(in.t, "the server is up", func() bool { return in.client().Do("GET /api/health", "").Status == http.StatusOK })
}

func (in *instance) signal(signal syscall.Signal) error {
	require.NoError(in.t, in.cmd.Process.Signal(signal))
	in.logs.Wait()
	return in.cmd.Wait()
}

func (in *instance) client() platformtest.Client {
	in.mu.Lock()
	defer in.mu.Unlock()
	return platformtest.Client{TB: in.t, URL: in.url}
}

func (in *instance) kafka() *kafkatest.Cluster {
	return kafkatest.At(in.t, strings.Split(in.brokers, ","))
}

// await polls on the test's goroutine, so that the condition may end the test.
func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); !done(); <-ticker.C {
		require.True(t, time.Now().Before(deadline), "waited until %s", what)
	}
}

// eachPlatform runs f on one embedded instance, and on two that share Apache Kafka and PostgreSQL.
// The raw topic of a real cluster also has the events of other runs.
func eachPlatform(t *testing.T, f func(t *testing.T, instances []*instance)) {
	t.Run("embedded", func(t *testing.T) { f(t, []*instance{serve(t, "--data", t.TempDir())}) })
	t.Run("kafka-postgresql", func(t *testing.T) {
		brokers := os.Getenv("BRAID_KAFKA_BROKERS")
		if brokers == "" {
			t.Skip("BRAID_KAFKA_BROKERS is not set: see scripts/services")
		}
		args := []string{"--brokers", brokers, "--database", sqltest.Postgres(t).DSN}
		f(t, []*instance{serve(t, args...), serve(t, args...)})
	})
}
