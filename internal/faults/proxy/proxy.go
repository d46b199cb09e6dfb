// Package proxy is a TCP proxy on loopback whose connections can be cut and stalled.
package proxy

import (
	"net"
	"sync"
	"sync/atomic"
)

// State is what a proxy does with traffic.
type State int

const (
	// Open passes everything.
	Open State = iota
	// Cut closes every connection, new ones too, and drops what was held.
	Cut
	// Stalled holds the traffic in both directions. It goes on in the next state, even
	// if its sender has hung up meanwhile.
	Stalled
	// Deaf passes requests and holds replies, so the server does work that the
	// client does not hear of.
	Deaf
)

// Proxy forwards connections to one address. It is safe for concurrent use.
type Proxy struct {
	listener net.Listener
	target   string
	running  sync.WaitGroup
	sent     atomic.Int64

	mu      sync.Mutex
	changed *sync.Cond
	state   State
	links   map[*link]bool
}

type link struct{ client, server net.Conn }

// Start returns an open proxy for target, on a free port.
func Start(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: target, links: map[*link]bool{}}
	p.changed = sync.NewCond(&p.mu)
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(client) })
		}
	})
	return p, nil
}

// Addr returns the address that clients connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Sent returns how many bytes have set out for the target.
func (p *Proxy) Sent() int64 { return p.sent.Load() }

// Set changes the state.
func (p *Proxy) Set(state State) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state = state
	if state == Cut {
		for l := range p.links {
			p.drop(l)
		}
	}
	p.changed.Broadcast()
}

// Close cuts the connections and waits for the proxy's goroutines.
func (p *Proxy) Close() {
	p.listener.Close()
	p.Set(Cut)
	p.running.Wait()
}

func (p *Proxy) serve(client net.Conn) {
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		client.Close()
		return
	}
	l := &link{client, server}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state == Cut {
		p.drop(l)
		return
	}
	p.links[l] = true
	p.running.Go(func() { p.pump(l, client, server) })
	p.running.Go(func() { p.pump(l, server, client) })
}

// pump copies one direction of a link, and ends the link when that ends.
func (p *Proxy) pump(l *link, from, to net.Conn) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		p.awaitPassage(l, from == l.server)
		if from == l.client {
			p.sent.Add(int64(n))
		}
		if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
			break
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(l)
}

func (p *Proxy) awaitPassage(l *link, reply bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.links[l] && (p.state == Stalled || p.state == Deaf && reply) {
		p.changed.Wait()
	}
}

// drop ends a link. The caller holds mu.
func (p *Proxy) drop(l *link) {
	l.client.Close()
	l.server.Close()
	delete(p.links, l)
	p.changed.Broadcast()
}
