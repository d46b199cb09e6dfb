// Package linktest is a network between clients and a broker that a test can break.
package linktest

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
)

// Link wraps the clients' connections, so unlike a proxy it also covers the
// addresses that a broker advertises. The zero value is a link that works.
type Link struct {
	swallowing atomic.Pointer[func(request []byte) bool]
	swallowed  atomic.Int64

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

// Dial connects through the link.
func (l *Link) Dial(ctx context.Context, network, address string) (net.Conn, error) {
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

// SwallowReplies silences a connection from its first write that match accepts,
// until it is cut. What the client writes still reaches the broker.
func (l *Link) SwallowReplies(match func(request []byte) bool) { l.swallowing.Store(&match) }

// Swallowed reports whether a reply has been swallowed.
func (l *Link) Swallowed() bool { return l.swallowed.Load() > 0 }

// Restore makes the link work again.
func (l *Link) Restore() {
	l.swallowing.Store(nil)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = false
}

type linkConn struct {
	net.Conn
	link  *Link
	muted atomic.Bool
}

func (c *linkConn) Write(request []byte) (int, error) {
	if match := c.link.swallowing.Load(); match != nil && (*match)(request) {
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
