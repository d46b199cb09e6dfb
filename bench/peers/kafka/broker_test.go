//go:build unix

package kafka

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/kafkatest"
)

const (
	brokersVariable = "BRAID_KAFKA_BROKERS"
	// asBroker in the environment makes the test binary serve as a broker.
	asBroker = "BRAID_BENCH_AS_BROKER"
)

// newCluster returns a cluster that runs outside this process.
func newCluster(b *testing.B) *kafkatest.Cluster {
	if os.Getenv(brokersVariable) == "" {
		b.Setenv(brokersVariable, startBrokerProcess(b))
	}
	return kafkatest.New(b)
}

// startBrokerProcess returns the address of an embedded broker in a child process.
func startBrokerProcess(b *testing.B) string {
	cmd := exec.Command(os.Args[0], "-test.run=^TestServeAsBroker$")
	cmd.Env, cmd.Stderr = append(os.Environ(), asBroker+"=1"), os.Stderr
	stdin, err := cmd.StdinPipe()
	require.NoError(b, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	b.Cleanup(func() {
		stdin.Close()
		assert.NoError(b, cmd.Wait())
	})
	address, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(b, err)
	return strings.TrimSpace(address)
}

// TestServeAsBroker is that child. It serves until its input is closed, and so
// never outlives its parent.
func TestServeAsBroker(t *testing.T) {
	if os.Getenv(asBroker) == "" {
		t.Skip("only the benchmarks run this")
	}
	fmt.Println(kafkatest.NewFake(t).Brokers[0])
	_, err := io.Copy(io.Discard, os.Stdin)
	require.NoError(t, err)
}
