//go:build unix

package cli

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/internal/kafkatest"
)

// stuck is a braid process with a record in flight, which the destination refuses
// until the fault is removed.
type stuck struct {
	job
	t      *testing.T
	cmd    *exec.Cmd
	stderr *bufio.Scanner
	fault  *kfake.FaultHandle
}

func startStuck(t *testing.T) *stuck {
	s := &stuck{job: newJob(kafkatest.NewFake(t)), t: t}
	s.Produce(s.from, kafkatest.Records("a")...)
	s.fault = s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1})

	s.cmd = exec.CommandContext(s.Context(), os.Args[0], s.args()...)
	s.cmd.Env = append(os.Environ(), asCommand+"=1")
	stderr, err := s.cmd.StderrPipe()
	require.NoError(t, err)
	s.stderr = bufio.NewScanner(stderr)
	require.NoError(t, s.cmd.Start())
	require.Eventually(t, func() bool { return s.fault.Hits() > 0 }, kafkatest.Patience, kafkatest.Tick)
	return s
}

func (s *stuck) signal(signal os.Signal) { require.NoError(s.t, s.cmd.Process.Signal(signal)) }

func (s *stuck) awaitLine(prefix string) string {
	for s.stderr.Scan() {
		if s.t.Log(s.stderr.Text()); strings.HasPrefix(s.stderr.Text(), prefix) {
			return s.stderr.Text()
		}
	}
	require.FailNow(s.t, "the process ended without the line", prefix)
	return ""
}

func TestSignalDrains(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			s := startStuck(t)
			s.signal(signal)
			s.awaitLine("stopping")
			s.fault.Remove()
			assert.Contains(t, s.awaitLine("stopped after"), "1 copied")
			assert.NoError(t, s.cmd.Wait())
			assert.Equal(t, kafkatest.Offsets{0: 1}, s.Committed(s.group, s.from))
		})
	}
}

func TestSecondSignalEndsAtOnce(t *testing.T) {
	t.Parallel()
	s := startStuck(t)
	s.signal(syscall.SIGTERM)
	s.awaitLine("stopping")
	s.signal(syscall.SIGINT)
	assert.EqualError(t, s.cmd.Wait(), "exit status 130")
	assert.Empty(t, s.Committed(s.group, s.from))
}
