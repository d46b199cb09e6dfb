package kafka

import (
	"context"
	"sync"
)

// turnstile lets a rebalance, or the end of an epoch, wait until the poll that is
// under way has delivered. The client's BlockRebalanceOnPoll would also hold up
// every poll, and a stop, for as long as a revocation waits.
type turnstile struct {
	entry     chan struct{} // a lock, which a poll can give up waiting for
	inside    sync.Mutex
	interrupt context.CancelFunc
}

// enter reports false if ctx is done before the poll may begin.
func (t *turnstile) enter(ctx context.Context, interrupt context.CancelFunc) bool {
	select {
	case t.entry <- struct{}{}:
	case <-ctx.Done():
		return false
	}
	t.inside.Lock()
	t.interrupt = interrupt
	<-t.entry
	return true
}

func (t *turnstile) leave() { t.inside.Unlock() }

// between calls f while no poll is under way.
func (t *turnstile) between(f func()) {
	t.entry <- struct{}{}
	defer func() { <-t.entry }()
	if t.interrupt != nil {
		t.interrupt()
	}
	t.inside.Lock()
	defer t.inside.Unlock()
	f()
}
