package acktree

import (
	"errors"
	"sync/atomic"
)

// ErrUnborn reports a scope asked of a message that may never settle, which
// would never clean it up.
var ErrUnborn = errors.New("the message is in no pipeline yet: use its scope in the stage that receives it")

// ScopeKey tells one scope's slots from another's, by its address.
type ScopeKey[T any] struct{ _ byte }

// slot is one scope's value on one node. It is its own cell and its own clean-up,
// so that a scope costs one allocation.
type slot[T any] struct {
	cell    Cell
	key     *ScopeKey[T]
	phase   atomic.Pointer[phase] // nil while it is being built and nobody waits
	cleanup func()
	value   T
}

// phase is built, vacant, or else a build that others wait for until done is closed.
type phase struct{ done chan struct{} }

var built, vacant = new(phase), new(phase)

// cleaner is a cell's value that only the forest runs, and so needs no guard
// against running twice.
type cleaner interface{ clean() }

func (s *slot[T]) clean() {
	if s.cleanup != nil {
		s.cleanup()
	}
}

func (k *ScopeKey[T]) find(c *Cell) *slot[T] {
	for ; c != nil; c = c.next {
		if s, ok := c.Value.(*slot[T]); ok && s.key == k {
			return s
		}
	}
	return nil
}

// Peek returns n's value if it has been built and n has not settled. It writes nothing.
func (k *ScopeKey[T]) Peek(n *Node) *T {
	if s := k.find(n.cells.Load()); s != nil && s.phase.Load() == built && !n.settled() {
		return &s.value
	}
	return nil
}

// Build returns n's value. One caller at a time runs build, until one succeeds,
// and the others wait. The clean-up, which may be nil, runs among n's observers.
func (k *ScopeKey[T]) Build(n *Node, build func() (T, func(), error)) (value T, err error) {
	// The hold keeps n from settling between the build and the clean-up's registration.
	if err := n.pin(); err != nil {
		return value, err
	}
	s, mine := k.claim(n)
	if !mine {
		n.Release()
		return s.value, nil
	}

	next := vacant
	defer func() {
		cleans := s.cleanup != nil
		if waiting := s.phase.Swap(next); waiting != nil {
			close(waiting.done)
		}
		n.unpin(cleans)
	}()
	v, cleanup, err := build()
	if err != nil {
		return value, err
	}
	s.value, next = v, built
	if n.cells.Load() == &s.cell {
		s.cleanup = cleanup
	} else if cleanup != nil {
		// The cells above the slot may be scopes that the build has used, and
		// those must be cleaned up after this one.
		n.Observe(ObserverFunc(func(Outcome) { cleanup() }))
	}
	return v, nil
}

// claim returns n's slot, and true if the caller is to build it. Otherwise it is built.
func (k *ScopeKey[T]) claim(n *Node) (*slot[T], bool) {
	for {
		head := n.cells.Load()
		s := k.find(head)
		if s == nil {
			s = &slot[T]{key: k}
			s.cell.Value, s.cell.next = s, head
			if n.cells.CompareAndSwap(head, &s.cell) {
				return s, true
			}
			continue
		}
		switch p := s.phase.Load(); p {
		case built:
			return s, false
		case vacant:
			if s.phase.CompareAndSwap(vacant, nil) {
				return s, true
			}
		case nil:
			s.phase.CompareAndSwap(nil, &phase{make(chan struct{})})
		default:
			<-p.done
		}
	}
}

// pin adds a hold to a node that has one. Unlike Hold, it makes no stand-in.
func (n *Node) pin() error {
	for {
		switch s := n.load(); {
		case s&unborn != 0:
			return ErrUnborn
		case settled(s):
			return ErrSettled
		case atomic.CompareAndSwapUint64(&n.state, s, s+1):
			return nil
		}
	}
}

// unpin releases pin's hold, and if observe is set has n's observers run. That is
// one atomic step as long as someone else holds n, as its stage does.
func (n *Node) unpin(observe bool) {
	if observe {
		if s := n.load(); s&holdMask > 1 && atomic.CompareAndSwapUint64(&n.state, s, (s-1)|observed) {
			return
		}
		atomic.OrUint64(&n.state, observed)
	}
	n.Release()
}
