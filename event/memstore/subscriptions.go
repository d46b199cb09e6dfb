package memstore

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/braid-go/braid/event/store"
)

// index finds subscriptions by something that they share.
type index[K comparable] map[K]map[store.SubscriptionID]struct{}

func (x index[K]) add(s *Store, key K, id store.SubscriptionID) {
	if x[key] == nil {
		set(s, x, key, map[store.SubscriptionID]struct{}{})
	}
	set(s, x[key], id, struct{}{})
}

func (x index[K]) drop(s *Store, key K, id store.SubscriptionID) {
	if _, ok := x[key][id]; ok {
		if remove(s, x[key], id); len(x[key]) == 0 {
			remove(s, x, key)
		}
	}
}

type subscriber struct{ projection, name string }

func (s *Store) save(sub store.Subscription) {
	id := sub.SubscriptionID
	set(s, s.subscriptions, id, sub)
	s.bySubscriber.add(s, subscriber{id.Projection, id.Subscriber}, id)
	if sub.Due.IsZero() {
		s.busy.drop(s, id.Projection, id)
		s.idle.add(s, id.Key, id)
	} else {
		s.idle.drop(s, id.Key, id)
		s.busy.add(s, id.Projection, id)
	}
}

// LoadSubscription implements [store.Subscriptions].
func (s *Store) LoadSubscription(ctx context.Context, id store.SubscriptionID) (sub store.Subscription, found bool, err error) {
	err = s.do(ctx, func() { sub, found = s.subscriptions[id] })
	return sub, found, err
}

// LockSubscription implements [store.Subscriptions].
func (s *Store) LockSubscription(ctx context.Context, id store.SubscriptionID) (sub store.Subscription, found bool, err error) {
	return s.LoadSubscription(ctx, id)
}

// SaveSubscription implements [store.Subscriptions].
func (s *Store) SaveSubscription(ctx context.Context, sub store.Subscription) error {
	sub.Due = rounded(sub.Due)
	return s.do(ctx, func() { s.save(sub) })
}

// Unsubscribe implements [store.Subscriptions].
func (s *Store) Unsubscribe(ctx context.Context, projection, name string, keys ...string) error {
	return s.do(ctx, func() {
		who := subscriber{projection, name}
		var ids []store.SubscriptionID
		if len(keys) == 0 {
			ids = slices.Collect(maps.Keys(s.bySubscriber[who]))
		}
		for _, key := range keys {
			ids = append(ids, store.SubscriptionID{Projection: projection, Subscriber: name, Key: key})
		}
		for _, id := range ids {
			remove(s, s.subscriptions, id)
			s.bySubscriber.drop(s, who, id)
			s.idle.drop(s, id.Key, id)
			s.busy.drop(s, projection, id)
		}
	})
}

// DueSubscriptions implements [store.Subscriptions].
func (s *Store) DueSubscriptions(ctx context.Context, projection string, now time.Time, limit int) (due []store.Subscription, err error) {
	err = s.do(ctx, func() {
		for key := range s.changed {
			for id := range s.idle[key] {
				sub := s.subscriptions[id]
				sub.Due = rounded(now)
				s.save(sub)
			}
			remove(s, s.changed, key)
		}
		for id := range s.busy[projection] {
			if sub := s.subscriptions[id]; !sub.Due.After(now) {
				due = append(due, sub)
			}
		}
	})
	return first(due, limit, func(a, b store.Subscription) int { return a.Due.Compare(b.Due) }), err
}
