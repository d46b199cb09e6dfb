package projection

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/event/internal/inside"
	"github.com/braid-go/braid/event/store"
)

// ErrNotSubscribed reports a subscription that does not exist.
var ErrNotSubscribed = errors.New("there is no such subscription")

// ErrCleanedUp reports a subscription that would miss events, since they are no longer stored.
var ErrCleanedUp = errors.New("events above that version have been cleaned up: subscribe with a newer copy")

// Subscription says that a subscriber follows the events of a key.
type Subscription struct {
	// Subscriber identifies the entity that has the copy. Handlers are told it.
	Subscriber string
	// Key is the key of the events: the ID of the entity that is copied.
	Key string
	// Above is the version of the last event that the copy reflects, or 0 for none.
	Above int64
	// Types are the names of the events that it takes. It passes over the others.
	// If there are none it takes all, and each then needs a handler.
	Types []string
}

// Status is where a subscription stands.
type Status struct {
	// Subscription has in Above the last version that was applied or passed over.
	Subscription
	// Due is when it will look for events. It is zero while none is expected.
	Due time.Time
	// Attempts counts the failures in a row at the next event.
	Attempts int
	// Err is why the next event was last put off: a failure, or [ErrNotNow].
	Err string
}

// Subscribe adds a subscription, or changes the one with that subscriber and key, and makes
// it due at once. It never lowers a version. It joins the transaction that ctx carries, also
// a handler's. A new subscription locks its key until that ends, as a publisher does.
func (p *Projection) Subscribe(ctx context.Context, s Subscription) error {
	err := ack.Permanent(p.check(s))
	if err == nil {
		err = p.bus.Transact(ctx, func(ctx context.Context) error { return p.save(ctx, s) })
	}
	if err != nil {
		return fmt.Errorf("projection %q: subscribe: %w", p.config.Name, err)
	}
	return nil
}

func (p *Projection) check(s Subscription) error {
	errs := []error{checkNames(s.Subscriber, s.Key)}
	if s.Above < 0 {
		errs = append(errs, fmt.Errorf("the version %d is negative", s.Above))
	}
	for _, name := range s.Types {
		_, err := p.handler(name)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (p *Projection) save(ctx context.Context, s Subscription) error {
	id, now := p.id(s.Subscriber, s.Key), time.Now()
	row, found, err := p.lock(ctx, id)
	if err == nil && !found {
		err = p.checkStored(ctx, s.Key, s.Above)
	}
	if err != nil {
		return err
	}
	if !found || s.Above > row.Version {
		row = store.Subscription{SubscriptionID: id, Version: s.Above}
	}
	row.Types, row.Due = slices.Clone(s.Types), now
	inside.NoteWork(ctx)
	return p.store.SaveSubscription(ctx, row)
}

// lock locks a subscription. If it does not exist its key stands in for it, but only then: a
// handler that publishes on the key takes the two locks in the other order. The first look
// takes no lock, which for a missing row may cover a gap that others are about to fill.
func (p *Projection) lock(ctx context.Context, id store.SubscriptionID) (row store.Subscription, found bool, err error) {
	if _, found, err = p.store.LoadSubscription(ctx, id); found {
		row, found, err = p.store.LockSubscription(ctx, id)
	}
	if err != nil || found {
		return row, found, err
	}
	if _, err := p.store.LockKey(ctx, id.Key, 0, time.Now()); err != nil {
		return row, false, err
	}
	return p.store.LockSubscription(ctx, id)
}

// checkStored refuses a subscription that would miss events. Any of them may be gone, since
// one that has yet to be delivered outlives later ones.
func (p *Projection) checkStored(ctx context.Context, key string, above int64) error {
	latest, err := p.store.Latest(ctx, key)
	if err != nil {
		return err
	}
	for above < latest {
		events, err := p.store.Versions(ctx, key, above, longRead)
		if err != nil {
			return err
		}
		whole := unbroken(events, above)
		if whole == 0 {
			return cleanedUp(above)
		}
		above += int64(whole)
	}
	return nil
}

// unbroken returns how many of the events follow a version without a gap.
func unbroken(events []store.Event, above int64) (n int) {
	for n < len(events) && events[n].Version == above+int64(n)+1 {
		n++
	}
	return n
}

func cleanedUp(above int64) error {
	return ack.Permanent(fmt.Errorf("version %d: %w", above, ErrCleanedUp))
}

// Unsubscribe ends a subscriber's subscriptions to the keys, or with no key, all of them.
// It joins the transaction that ctx carries, also a handler's.
func (p *Projection) Unsubscribe(ctx context.Context, subscriber string, keys ...string) error {
	err := checkNames(subscriber, keys...)
	if err == nil {
		// Transact refuses a transaction that the database has ended.
		err = p.store.Transact(ctx, func(ctx context.Context) error { return p.store.Unsubscribe(ctx, p.config.Name, subscriber, keys...) })
	}
	if err != nil {
		return fmt.Errorf("projection %q: unsubscribe: %w", p.config.Name, err)
	}
	return nil
}

// Status returns where a subscription stands, or [ErrNotSubscribed].
func (p *Projection) Status(ctx context.Context, subscriber, key string) (Status, error) {
	if err := checkNames(subscriber, key); err != nil {
		return Status{}, err
	}
	row, found, err := p.store.LoadSubscription(ctx, p.id(subscriber, key))
	if err == nil && !found {
		err = ErrNotSubscribed
	}
	if err != nil {
		return Status{}, p.about(p.id(subscriber, key), err)
	}
	return Status{Subscription{subscriber, key, row.Version, slices.Clone(row.Types)}, row.Due, row.Attempts, row.Err}, nil
}

func checkNames(subscriber string, keys ...string) error {
	errs := []error{checkName("the subscriber", subscriber)}
	for _, key := range keys {
		errs = append(errs, checkName("the key", key))
	}
	return ack.Permanent(errors.Join(errs...))
}

func (p *Projection) id(subscriber, key string) store.SubscriptionID {
	return store.SubscriptionID{Projection: p.config.Name, Subscriber: subscriber, Key: key}
}

// about names the subscription that an error concerns.
func (p *Projection) about(id store.SubscriptionID, err error) error {
	return fmt.Errorf("projection %q, subscriber %q, key %q: %w", p.config.Name, id.Subscriber, id.Key, err)
}
