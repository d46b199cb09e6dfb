package memstore

import (
	"context"
	"slices"
	"time"

	"github.com/braid-go/braid/event/store"
)

// LockSubscription implements [store.Subscriptions].
func (s *Store) LockSubscription(ctx context.Context, id store.SubscriptionID) (sub store.Subscription, found bool, err error) {
	err = s.do(ctx, func() { sub, found = s.subscriptions[id] })
	return sub, found, err
}

// SaveSubscription implements [store.Subscriptions].
func (s *Store) SaveSubscription(ctx context.Context, sub store.Subscription) error {
	sub.Due = rounded(sub.Due)
	return s.do(ctx, func() { set(s, s.subscriptions, sub.SubscriptionID, sub) })
}

// Unsubscribe implements [store.Subscriptions].
func (s *Store) Unsubscribe(ctx context.Context, projection, subscriber string, keys ...string) error {
	return s.do(ctx, func() {
		purge(s, s.subscriptions, len(s.subscriptions), func(sub store.Subscription) bool {
			return sub.Projection == projection && sub.Subscriber == subscriber && (len(keys) == 0 || slices.Contains(keys, sub.Key))
		})
	})
}

// DueSubscriptions implements [store.Subscriptions], though it does look at the idle ones.
func (s *Store) DueSubscriptions(ctx context.Context, projection string, now time.Time, limit int) (due []store.Subscription, err error) {
	err = s.do(ctx, func() {
		for id, sub := range s.subscriptions {
			if sub.Due.IsZero() && s.changed[id.Key] {
				sub.Due = rounded(now)
				s.subscriptions[id] = sub // A rollback leaves it due, which does no harm.
			}
			if id.Projection == projection && !sub.Due.IsZero() && !sub.Due.After(now) {
				due = append(due, sub)
			}
		}
		clear(s.changed)
	})
	return first(due, limit, func(a, b store.Subscription) int { return a.Due.Compare(b.Due) }), err
}
