package rabbittest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Node is a broker that one test has to itself, to restart or to block. It is run
// by scripts/services, and removed when the test ends.
type Node struct {
	// URL is where to connect.
	URL string

	t   testing.TB
	env []string
}

// StartNode starts a broker with further lines in its rabbitmq.conf. It skips the
// test where [New] does, and where RabbitMQ is not installed, as with Docker.
func StartNode(t testing.TB, config ...string) *Node {
	t.Helper()
	sharedURL(t)
	if _, err := exec.LookPath("epmd"); err != nil {
		t.Skip("a broker of the test's own needs the rabbitmq-server package")
	}
	ports := FreePorts(t, 3)
	n := &Node{URL: fmt.Sprintf("amqp://guest:guest@127.0.0.1:%d/", ports[0]), t: t, env: append(os.Environ(),
		"BRAID_SERVICES_DIR="+t.TempDir(),
		fmt.Sprint("BRAID_RABBITMQ_PORT=", ports[0]),
		fmt.Sprint("BRAID_RABBITMQ_DIST_PORT=", ports[1]),
		fmt.Sprint("BRAID_RABBITMQ_EPMD_PORT=", ports[2]),
		"BRAID_RABBITMQ_CONFIG="+strings.Join(config, "\n"),
	)}
	t.Cleanup(func() { n.Service("down") })
	n.Service("up")
	return n
}

// Service runs a command of scripts/services on the node, such as kill or start.
func (n *Node) Service(command string) {
	n.t.Helper()
	n.run(command, "rabbitmq")
}

// Ctl runs rabbitmqctl on the node.
func (n *Node) Ctl(args ...string) {
	n.t.Helper()
	n.run(append([]string{"rabbitmqctl"}, args...)...)
}

func (n *Node) run(args ...string) {
	n.t.Helper()
	_, file, _, _ := runtime.Caller(0)
	cmd := exec.Command(filepath.Join(filepath.Dir(file), "..", "..", "scripts", "services"), args...)
	cmd.Env = n.env
	output, err := cmd.CombinedOutput()
	require.NoError(n.t, err, "%s", output)
}

// FreePorts returns different loopback ports on which nothing listens.
func FreePorts(t testing.TB, n int) []int {
	t.Helper()
	ports := make([]int, n)
	for i := range ports {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer l.Close()
		ports[i] = l.Addr().(*net.TCPAddr).Port
	}
	return ports
}
