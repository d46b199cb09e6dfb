// Package syncx has the few synchronisation tools that the engine needs and the
// standard library lacks. Whatever waits here for long blocks on a channel, so
// that testing/synctest sees it as idle.
package syncx

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Signal wakes all its waiters each time it fires. The zero value is ready.
type Signal struct {
	mu sync.Mutex
	ch chan struct{}
}

// C returns a channel that the next Fire closes. Take it before checking the
// condition that it announces.
func (s *Signal) C() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

// Fire wakes the waiters. It never blocks.
func (s *Signal) Fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}

// Await blocks until cond, which it checks after each Fire, is true, or ctx is done.
func (s *Signal) Await(ctx context.Context, cond func() bool) error {
	for !cond() {
		fired := s.C()
		if cond() {
			break
		}
		select {
		case <-fired:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Bell wakes one goroutine, and remembers one ring while it is away.
type Bell chan struct{}

// NewBell returns a bell that has not rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring never blocks.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Group counts goroutines. Unlike a sync.WaitGroup it may grow while it is
// awaited, and the wait can be given up. The zero value is ready.
type Group struct {
	running atomic.Int64
	idle    Signal
}

// Go runs f on a goroutine of the group.
func (g *Group) Go(f func()) {
	g.running.Add(1)
	go func() {
		defer func() {
			if g.running.Add(-1) == 0 {
				g.idle.Fire()
			}
		}()
		f()
	}()
}

// Idle reports whether no goroutine of the group runs.
func (g *Group) Idle() bool { return g.running.Load() == 0 }

// Wait blocks until no goroutine of the group runs, or ctx is done.
func (g *Group) Wait(ctx context.Context) error {
	return g.idle.Await(ctx, g.Idle)
}

// Serial handles items in order, on a goroutine that exists only while there
// are any. It is bounded by whatever bounds the items.
type Serial[T any] struct {
	group  *Group
	handle func(T)

	mu           sync.Mutex
	items, spare []T
	running      bool
}

// NewSerial returns a Serial that calls handle on goroutines of group.
func NewSerial[T any](group *Group, handle func(T)) *Serial[T] {
	return &Serial[T]{group: group, handle: handle}
}

// Push adds an item. It never blocks.
func (s *Serial[T]) Push(item T) {
	s.mu.Lock()
	s.items = append(s.items, item)
	start := !s.running
	s.running = true
	s.mu.Unlock()
	if start {
		s.group.Go(s.drain)
	}
}

// Busy reports whether an item is waiting or being handled.
func (s *Serial[T]) Busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running
}

func (s *Serial[T]) drain() {
	s.mu.Lock()
	for len(s.items) > 0 {
		items := s.items
		s.items = s.spare
		s.mu.Unlock()
		for _, item := range items {
			s.handle(item)
		}
		clear(items)
		s.mu.Lock()
		s.spare = items[:0]
	}
	s.running = false
	s.mu.Unlock()
}

// Lock is a fair mutex that may be held while user code runs.
type Lock struct {
	wanted atomic.Int32
	places int32
	turn   chan struct{}
}

// NewLock returns an unlocked Lock.
func NewLock() *Lock { return NewLimit(1) }

// NewLimit returns a Lock that n callers may have at once.
func NewLimit(n int) *Lock { return &Lock{places: int32(n), turn: make(chan struct{}, n)} }

// Lock blocks until the caller has the lock.
func (l *Lock) Lock() {
	if l.wanted.Add(1) > l.places {
		<-l.turn
	}
}

// Unlock passes the lock on.
func (l *Lock) Unlock() {
	if l.wanted.Add(-1) >= l.places {
		l.turn <- struct{}{}
	}
}

// Sleep waits for d, and reports false if ctx was done first.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return ctx.Err() == nil
	}
	t := time.NewTimer(d)
	defer t.Stop()
	select {
	case <-t.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// Peek reads a word that one other goroutine writes without synchronisation.
//
// Statistics and health read the hot path's own variables this way, because an
// atomic write in every stage would double the cost of a message. The Go memory
// model guarantees that such a read of a single word sees some value that was
// written. Nothing that decides an outcome may depend on it.
//
//go:norace
//go:noinline
func Peek(word *int) int { return *word }
