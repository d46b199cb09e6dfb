package projection

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/engine"
	"github.com/braid-go/braid/internal/panics"
)

// A transaction reads the next event and whether another follows. After one that has
// only passed over events, it reads many.
const shortRead, longRead = 2, 128

// attempt is what one transaction on a subscription came to.
type attempt struct {
	locked  bool  // the subscription was due
	from    int64 // its version then
	applied bool  // it gave an event to a handler
	more    bool  // the subscription is still due
}

// serve advances a subscription until it has caught up, is put off, or goOn, which is told
// the number of transactions so far, says no. It returns how many events it has applied.
func (p *Projection) serve(ctx context.Context, id store.SubscriptionID, goOn func(done int) bool) (applied int, err error) {
	release, err := p.serving.claim(ctx, id.Subscriber)
	if err != nil {
		return 0, err
	}
	defer release()
	for done, read := 0, shortRead; goOn(done); done++ {
		var a attempt
		if err := p.bus.Transact(ctx, func(ctx context.Context) (err error) {
			a, err = p.advance(ctx, id, read)
			return err
		}); err != nil {
			if a.locked && ctx.Err() == nil {
				err = p.putOff(ctx, id, a.from, err)
			}
			if err != nil {
				err = p.about(id, err)
			}
			return applied, err
		}
		if read = longRead; a.applied {
			applied, read = applied+1, shortRead
		}
		if !a.more {
			break
		}
	}
	return applied, nil
}

// advance applies a subscription's next event, or passes over those that it does not take.
// It never does both, so that a failure does not keep the others from being cleaned up.
func (p *Projection) advance(ctx context.Context, id store.SubscriptionID, read int) (a attempt, err error) {
	s, found, err := p.store.LockSubscription(ctx, id)
	now := time.Now()
	if err != nil || !found || s.Due.IsZero() || s.Due.After(now) { // Another instance may have been first.
		return a, err
	}
	a.locked, a.from = true, s.Version
	events, err := p.store.Versions(ctx, id.Key, s.Version, read)
	if err == nil && len(events) == 0 { // There are none yet, or none any more.
		err = p.checkStored(ctx, id.Key, s.Version)
	}
	if err != nil {
		return a, err
	}
	whole := unbroken(events, s.Version)
	if whole == 0 && len(events) > 0 {
		return a, cleanedUp(s.Version)
	}
	covered := slices.IndexFunc(events[:whole], func(e store.Event) bool { return len(s.Types) == 0 || slices.Contains(s.Types, e.Type) })
	if a.applied = covered == 0; a.applied {
		covered = 1
	} else if covered < 0 {
		covered = whole
	}

	next := store.Subscription{SubscriptionID: id, Types: s.Types, Version: s.Version}
	if covered > 0 {
		next.Version = events[covered-1].Version
	}
	if a.more = covered < len(events) || len(events) == read; a.more {
		next.Due = now
	}
	// This comes first, so that what the handler does to its own subscription stands.
	if err := p.store.SaveSubscription(ctx, next); err != nil || !a.applied {
		return a, err
	}
	if err := p.apply(ctx, id.Subscriber, events[0]); err != nil {
		return a, fmt.Errorf("event %q, version %d: %w", events[0].Type, events[0].Version, err)
	}
	return a, nil
}

// apply decodes an event, and calls its handler.
func (p *Projection) apply(ctx context.Context, subscriber string, stored store.Event) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = panics.Error(value)
		}
	}()
	h, err := p.handler(stored.Type)
	if err != nil {
		return err
	}
	if p.config.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.config.Timeout)
		defer cancel()
	}
	ctx, e, err := p.inside.Open(ctx, stored)
	if err != nil {
		return err
	}
	return h.call(ctx, subscriber, e)
}

func (p *Projection) handler(typeName string) (Handler, error) {
	h, ok := p.handlers[typeName]
	if !ok {
		return h, fmt.Errorf("%w for %q in Config.Handlers", event.ErrNoHandler, typeName)
	}
	return h, nil
}

// putOff delays a subscription whose transaction was rolled back, unless it has moved on
// since. It returns the failure to report, which the engine is not to wait out in place.
func (p *Projection) putOff(ctx context.Context, id store.SubscriptionID, version int64, cause error) error {
	_, panicked := errors.AsType[*ack.PanicError](cause)
	failed := panicked || !errors.Is(cause, ErrNotNow)
	err := p.store.Transact(ctx, func(ctx context.Context) error {
		s, found, err := p.store.LockSubscription(ctx, id)
		if err != nil || !found || s.Version != version {
			return err
		}
		delay := p.config.Postpone
		if failed {
			s.Attempts++
			delay = engine.Backoff(p.config.Retry).Delay(s.Attempts)
		} else {
			s.Attempts = 0
		}
		s.Due, s.Err = time.Now().Add(delay), store.ErrText(cause.Error())
		return p.store.SaveSubscription(ctx, s)
	})
	switch {
	case err != nil:
		return ack.Unavailable(fmt.Errorf("%w; and the store did not note it: %w", cause, err))
	case failed:
		return ack.Permanent(cause)
	}
	return nil
}

// claims keeps the calls for one subscriber from overlapping, also between steps and a run.
type claims struct{ held sync.Map }

func (c *claims) claim(ctx context.Context, subscriber string) (release func(), err error) {
	released := make(chan struct{})
	for {
		other, taken := c.held.LoadOrStore(subscriber, released)
		if !taken {
			return func() {
				c.held.Delete(subscriber)
				close(released)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
