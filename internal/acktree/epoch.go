package acktree

import "sync"

// Epoch keeps the observers of settled roots from running until it is known
// whether the transaction that covers them has been committed.
type Epoch struct {
	forest *Forest

	mu     sync.Mutex
	parked []*Node
	closed bool
}

// NewEpoch returns an epoch for homes of f.
func (f *Forest) NewEpoch() *Epoch { return &Epoch{forest: f} }

// Join makes the roots of h wait for e. It must be called before h has any.
func (e *Epoch) Join(h *Home) { h.epoch = e }

// park reports whether n's observers are to wait.
func (e *Epoch) park(n *Node) bool {
	if e == nil || n.parent != nil || n.Joined() || !n.Outcome().OK() {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		n.Record(Outcome{Abandoned, ErrAbandoned})
	} else {
		e.parked = append(e.parked, n)
	}
	return !e.closed
}

// End runs the observers that have waited, and begins the next epoch. It does not block.
func (e *Epoch) End(committed bool) {
	e.mu.Lock()
	parked := e.parked
	e.parked = nil
	e.mu.Unlock()
	for _, n := range parked {
		if !committed {
			n.Record(Outcome{Abandoned, ErrAbandoned})
		}
		e.forest.observers.Push(observation{n, true})
	}
}

// Close abandons what has waited, and whatever would.
func (e *Epoch) Close() {
	e.mu.Lock()
	e.closed = true
	e.mu.Unlock()
	e.End(false)
}
