package proxy_test

import (
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/faults/proxy"
)

// connect returns a proxy and the two ends of a connection that works through it.
func connect(t *testing.T) (p *proxy.Proxy, client, server net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	p, err = proxy.Start(listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(p.Close)
	client = dial(t, p)
	server, err = listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { server.Close() })
	send(t, client)
	require.NoError(t, receive(server, long))
	return p, client, server
}

func dial(t *testing.T, p *proxy.Proxy) net.Conn {
	conn, err := net.Dial("tcp", p.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

const brief, long = 50 * time.Millisecond, 10 * time.Second

func send(t *testing.T, conn net.Conn) {
	_, err := conn.Write([]byte{1})
	require.NoError(t, err)
}

func receive(conn net.Conn, wait time.Duration) error {
	_ = conn.SetReadDeadline(time.Now().Add(wait)) // Read reports a closed connection.
	_, err := conn.Read(make([]byte, 1))
	return err
}

func TestSentCountsRequestsOnly(t *testing.T) {
	p, client, server := connect(t)
	send(t, server)
	require.NoError(t, receive(client, long))
	assert.EqualValues(t, 1, p.Sent())
}

func TestStalledTrafficArrivesLate(t *testing.T) {
	p, client, server := connect(t)
	p.Set(proxy.Stalled)
	send(t, client)
	send(t, server)
	assert.ErrorIs(t, receive(server, brief), os.ErrDeadlineExceeded)
	assert.ErrorIs(t, receive(client, brief), os.ErrDeadlineExceeded)
	p.Set(proxy.Open)
	assert.NoError(t, receive(server, long))
	assert.NoError(t, receive(client, long))
}

func TestACutDropsHeldRepliesAndNewConnections(t *testing.T) {
	p, client, server := connect(t)
	p.Set(proxy.Deaf)
	send(t, client)
	assert.NoError(t, receive(server, long))
	send(t, server)
	assert.ErrorIs(t, receive(client, brief), os.ErrDeadlineExceeded)
	p.Set(proxy.Cut)
	assert.ErrorIs(t, receive(client, long), io.EOF)
	assert.ErrorIs(t, receive(dial(t, p), long), io.EOF)
}
