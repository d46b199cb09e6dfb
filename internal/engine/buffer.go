package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/braid-go/braid/internal/acktree"
)

// buffer passes messages to one consumer, who takes all that has arrived at once.
// So the lock is seldom contended, and no message waits for a batch to fill.
type buffer[E any] struct {
	owner   *stage
	inspect func(*E) (node *acktree.Node, size int)

	mu                sync.Mutex
	notEmpty, notFull sync.Cond
	limit             bound // half for each of the two lists
	arrived, taken    []E
	bytes             int
	closed            bool
	asleep, lingering bool
}

func (b *buffer[E]) init(st *stage, limit bound, inspect func(*E) (*acktree.Node, int)) {
	b.owner, b.limit, b.inspect = st, limit, inspect
	b.notEmpty.L, b.notFull.L = &b.mu, &b.mu
}

func (b *buffer[E]) full() bool { return !Load{2 * len(b.arrived), 2 * b.bytes}.below(b.limit.Load) }

// reserve waits for room, and returns a zero element to fill and then publish. If
// the buffer is closed it abandons the message, and returns nil.
func (b *buffer[E]) reserve(node *acktree.Node, size int) *E {
	b.mu.Lock()
	for b.full() && !b.closed {
		b.notFull.Wait()
	}
	if b.closed {
		b.mu.Unlock()
		b.owner.abandon(node)
		return nil
	}
	n := len(b.arrived)
	if n == cap(b.arrived) {
		b.arrived = slices.Grow(b.arrived, n+1)
	}
	b.arrived, b.bytes = b.arrived[:n+1], b.bytes+size
	return &b.arrived[n]
}

func (b *buffer[E]) publish() {
	wake := b.asleep || b.lingering && b.full()
	b.asleep = false
	b.mu.Unlock()
	if wake {
		b.notEmpty.Signal()
	}
}

// take returns what has arrived, which is nothing once the buffer is closed. If
// the first has only just come, it waits up to linger for more.
func (b *buffer[E]) take(linger time.Duration) []E {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limit.note(len(b.taken))
	clear(b.taken)
	b.taken = b.taken[:0]
	for len(b.arrived) == 0 && !b.closed {
		b.asleep = true
		b.notEmpty.Wait()
		if linger > 0 {
			b.gather(linger)
		}
	}
	b.taken, b.arrived, b.bytes = b.arrived, b.taken, 0
	b.notFull.Broadcast()
	return b.taken
}

func (b *buffer[E]) gather(linger time.Duration) {
	b.lingering = true
	over := false
	timer := time.AfterFunc(linger, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		over = true
		b.notEmpty.Signal()
	})
	for !over && !b.full() && !b.closed {
		b.notEmpty.Wait()
	}
	timer.Stop()
	b.lingering = false
}

// each visits the messages, but for the first few that the consumer has taken.
func (b *buffer[E]) each(skip int, visit func(acktree.Position)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, list := range [][]E{b.taken[min(skip, len(b.taken)):], b.arrived} {
		for i := range list {
			node, _ := b.inspect(&list[i])
			visit(node.Position())
		}
	}
}

// length counts what each would visit.
func (b *buffer[E]) length(skip int) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return max(len(b.taken)-skip, 0) + len(b.arrived)
}

func (b *buffer[E]) purge() { b.sift(func(*E) bool { return false }) }

// sift is purge, and also takes out the elements whose hold is gone already.
func (b *buffer[E]) sift(gone func(*E) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.arrived = slices.DeleteFunc(b.arrived, func(e E) bool {
		node, size := b.inspect(&e)
		drop := gone(&e) || b.closed || node.Futile()
		if drop {
			if b.bytes -= size; !gone(&e) {
				b.owner.abandon(node)
			}
		}
		return drop
	})
	b.notFull.Broadcast()
}

func (b *buffer[E]) close() {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	b.purge()
	b.notEmpty.Broadcast()
}
