package rabbitmq

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// corkBytes is how much a corked socket gathers before it writes.
const corkBytes = 32 << 10

// connection is a client connection whose calls can be interrupted. The client's
// own take no context, and wait for ever for a broker that does not read or answer.
type connection struct {
	*amqp.Connection
	socket *socket
}

// sever closes the socket, which ends the client's calls and goroutines.
func (c *connection) sever() { _ = c.socket.Close() }

// within calls f, and severs the connection if ctx is done before f returns.
func (c *connection) within(ctx context.Context, f func() error) error {
	stop := context.AfterFunc(ctx, c.sever)
	err := f()
	if !stop() {
		return context.Cause(ctx)
	}
	return err
}

// closeReason waits for the one event of a listener given to NotifyClose.
func closeReason(closed <-chan *amqp.Error) error {
	if err := <-closed; err != nil {
		return err
	}
	return amqp.ErrClosed
}

// socket is the network connection under the client.
type socket struct {
	net.Conn
	patience atomic.Int64 // how long a read may take, or 0

	mu     sync.Mutex
	corked bool
	held   []byte
}

// SetReadDeadline turns the deadline into a limit for each read. The client renews
// it on the goroutine that writes heartbeats, which a broker that blocks publishers
// holds up, although that broker's own heartbeats still arrive.
func (s *socket) SetReadDeadline(t time.Time) error {
	s.patience.Store(int64(max(time.Until(t), 0)))
	return s.Conn.SetReadDeadline(t)
}

// Read closes the socket when it fails, because the client cannot shut down while a write is stuck.
func (s *socket) Read(p []byte) (int, error) {
	if patience := s.patience.Load(); patience > 0 {
		_ = s.Conn.SetReadDeadline(time.Now().Add(time.Duration(patience))) // If this fails, so does the read.
	}
	n, err := s.Conn.Read(p)
	if err != nil {
		_ = s.Close()
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.corked && len(s.held)+len(p) <= corkBytes {
		s.held = append(s.held, p...)
		return len(p), nil
	}
	s.flush()
	return s.Conn.Write(p)
}

// cork gathers what f writes, since the client makes a system call for each
// message. f must not wait for a reply.
func (s *socket) cork(f func()) {
	s.setCorked(true)
	defer s.setCorked(false)
	f()
}

func (s *socket) setCorked(corked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.corked = corked
	s.flush()
}

// flush closes the socket if it fails, because the writers have been told of success.
func (s *socket) flush() {
	if len(s.held) == 0 {
		return
	}
	if _, err := s.Conn.Write(s.held); err != nil {
		_ = s.Close()
	}
	s.held = s.held[:0]
}
