package rabbitmq_test

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector/connectortest"
	"github.com/braid-go/braid/connector/rabbitmq"
)

func TestConformance(t *testing.T) {
	url := os.Getenv("BRAID_RABBITMQ_URL")
	if url == "" {
		t.Skip("needs a broker: set BRAID_RABBITMQ_URL")
	}
	for _, kind := range []string{"classic", "quorum"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			connectortest.Run(t, connectortest.Harness{NewTopic: func(t *testing.T) connectortest.Topic {
				conn, err := amqp.Dial(url)
				require.NoError(t, err)
				t.Cleanup(func() { _ = conn.Close() })
				ch, err := conn.Channel()
				require.NoError(t, err)
				queue, link := "conformance-"+rand.Text(), new(cuttable)
				declare := func() int {
					q, err := ch.QueueDeclare(queue, true, false, false, false, amqp.Table{"x-queue-type": kind})
					require.NoError(t, err)
					return q.Messages
				}
				declare()
				t.Cleanup(func() { _, _ = ch.QueueDelete(queue, false, false, false) })
				return connectortest.Topic{
					Source: rabbitmq.NewSource(rabbitmq.SourceConfig{URL: url, Queue: queue, Dial: link.dial, RequeueDelay: 10 * time.Millisecond}),
					Sink:   rabbitmq.NewSink(rabbitmq.SinkConfig{URL: url, RoutingKey: queue, Dial: link.dial}),
					Stored: declare,
					Cut: func() func() {
						link.set(true)
						return func() { link.set(false) }
					},
				}
			}})
		})
	}
}

// cuttable is a network that can close its connections and refuse new ones.
type cuttable struct {
	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

func (l *cuttable) set(cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		_ = conn.Close()
	}
	l.cut, l.conns = cut, nil
}

func (l *cuttable) dial(ctx context.Context, network, address string) (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cut {
		return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		l.conns = append(l.conns, conn)
	}
	return conn, err
}
