package acktree

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/metadata"
)

// Site is a stage, as the staged acknowledgements taken in it know it. It keeps
// those that are open, so that they can be named and abandoned.
type Site struct {
	// OnNack receives a refused acknowledgement with its hold. It must not block.
	OnNack func(s *Staged, cause error)
	// OnMisuse is told when an acknowledgement was asked of a settled message.
	OnMisuse func(err error)

	mu      sync.Mutex
	open    map[*Staged]struct{}
	closed  bool
	emptied syncx.Signal // fires when the last one completes after Close
}

// Staged is one hold that user code completes.
type Staged struct {
	node    *Node
	site    *Site
	meta    metadata.Set
	payload any
	err     error
	done    atomic.Bool
}

// Stage takes a hold on n for user code. n is nil for a message that is in no
// pipeline, and site for one that is in no stage.
func Stage(n *Node, site *Site, meta metadata.Set, payload any) *Staged {
	s := &Staged{site: site, meta: meta, payload: payload}
	if n == nil {
		return s
	}
	if s.node = n.Hold(); s.node == nil {
		s.err = ErrSettled
		s.done.Store(true)
		if site != nil {
			site.OnMisuse(ErrSettled)
		}
	} else if site != nil && !site.add(s) {
		s.Complete(Outcome{Abandoned, ErrAbandoned})
	}
	return s
}

// Node returns the node that s holds.
func (s *Staged) Node() *Node { return s.node }

// Subject returns the message on which s was taken.
func (s *Staged) Subject() (metadata.Set, any) { return s.meta, s.payload }

// Err returns ErrSettled if s was taken too late to hold anything.
func (s *Staged) Err() error { return s.err }

// Done reports whether s has been completed.
func (s *Staged) Done() bool { return s.done.Load() }

// claim reports whether the caller is the one to give up the hold.
func (s *Staged) claim() bool {
	if s.done.Swap(true) || s.node == nil {
		return false
	}
	if s.site != nil {
		s.site.mu.Lock()
		if delete(s.site.open, s); s.site.closed && len(s.site.open) == 0 {
			defer s.site.emptied.Fire()
		}
		s.site.mu.Unlock()
	}
	return true
}

// Complete gives up the hold with an outcome, unless s is complete.
func (s *Staged) Complete(o Outcome) {
	if !s.claim() {
		return
	}
	if o.Status != Succeeded {
		s.node.Record(o)
	}
	s.node.Release()
}

// Nack hands the hold to the site's failure policy, unless s is complete.
func (s *Staged) Nack(cause error) {
	if cause == nil {
		cause = errors.New("refused by Nack without a cause")
	}
	if s.site == nil {
		s.Complete(Outcome{Failed, cause})
	} else if s.claim() {
		s.site.OnNack(s, cause)
	}
}

func (site *Site) add(s *Staged) bool {
	site.mu.Lock()
	defer site.mu.Unlock()
	if site.open == nil {
		site.open = map[*Staged]struct{}{}
	}
	site.open[s] = struct{}{}
	return !site.closed
}

// Open returns the acknowledgements that are not complete.
func (site *Site) Open() []*Staged {
	site.mu.Lock()
	defer site.mu.Unlock()
	open := make([]*Staged, 0, len(site.open))
	for s := range site.open {
		open = append(open, s)
	}
	return open
}

// Close waits for the open acknowledgements until ctx is done. It abandons those
// that are left, and any that are taken later.
func (site *Site) Close(ctx context.Context) {
	site.mu.Lock()
	site.closed = true
	site.mu.Unlock()
	_ = site.emptied.Await(ctx, func() bool { return len(site.Open()) == 0 })
	for _, s := range site.Open() {
		s.Complete(Outcome{Abandoned, ErrAbandoned})
	}
}
