package kafkatest

import (
	"context"
	"encoding/binary"
	"net"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Link is a network between clients and a cluster that a test can break. It wraps
// the clients' connections, so unlike a proxy it also covers the addresses that a
// real broker advertises. The zero value is a link that works.
type Link struct {
	swallowing atomic.Bool
	swallowed  atomic.Int64

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

// Option routes a client through the link.
func (l *Link) Option() kgo.Opt { return kgo.Dialer(l.dial) }

// Cut closes every connection, and refuses new ones until Restore.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = true
	for _, conn := range l.conns {
		_ = conn.Close() // The client may have closed it.
	}
	l.conns = nil
}

// SwallowProduceReplies lets records reach the broker, but not its replies the
// client. A connection that has lost a reply stays silent until it is cut.
func (l *Link) SwallowProduceReplies() { l.swallowing.Store(true) }

// Swallowed reports whether a reply has been swallowed.
func (l *Link) Swallowed() bool { return l.swallowed.Load() > 0 }

// Restore makes the link work again.
func (l *Link) Restore() {
	l.swallowing.Store(false)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = false
}

func (l *Link) dial(ctx context.Context, network, address string) (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cut {
		return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	l.conns = append(l.conns, conn)
	return &linkConn{Conn: conn, link: l}, nil
}

type linkConn struct {
	net.Conn
	link  *Link
	muted atomic.Bool
}

// Write relies on the client to write a request at a time: its size, then its key.
func (c *linkConn) Write(request []byte) (int, error) {
	if c.link.swallowing.Load() && len(request) >= 6 && kmsg.Key(binary.BigEndian.Uint16(request[4:])) == kmsg.Produce {
		c.muted.Store(true)
	}
	return c.Conn.Write(request)
}

func (c *linkConn) Read(reply []byte) (int, error) {
	for {
		n, err := c.Conn.Read(reply)
		if err != nil || !c.muted.Load() {
			return n, err
		}
		c.link.swallowed.Add(1)
	}
}
