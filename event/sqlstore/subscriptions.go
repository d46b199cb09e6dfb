package sqlstore

import (
	"context"
	"slices"
	"time"

	"github.com/braid-go/braid/event/store"
)

const (
	subscriptionColumns = "projection, subscriber, event_key, event_types, version, due_at, attempts, failure"
	selectSubscriptions = "SELECT " + subscriptionColumns + " FROM braid_subscriptions"
	selectSubscription  = selectSubscriptions + " WHERE projection = ? AND subscriber = ? AND event_key = ?"
)

func subscriptionFields(s *store.Subscription) []any {
	return []any{&s.Projection, &s.Subscriber, &s.Key, names{&s.Types}, &s.Version, instant{&s.Due}, &s.Attempts, &s.Err}
}

// LoadSubscription implements [store.Subscriptions].
func (s *Store) LoadSubscription(ctx context.Context, id store.SubscriptionID) (sub store.Subscription, found bool, err error) {
	return s.subscription(ctx, selectSubscription, id)
}

// LockSubscription implements [store.Subscriptions]. In a caller's transaction, later reads
// see what was committed before the lock only at READ COMMITTED.
func (s *Store) LockSubscription(ctx context.Context, id store.SubscriptionID) (sub store.Subscription, found bool, err error) {
	return s.subscription(ctx, selectSubscription+" {lock}", id)
}

func (s *Store) subscription(ctx context.Context, template string, id store.SubscriptionID) (sub store.Subscription, found bool, err error) {
	subs, err := collect(ctx, s, subscriptionFields, s.sql(template, id.Projection, id.Subscriber, id.Key))
	if len(subs) == 0 {
		return sub, false, err
	}
	return subs[0], true, nil
}

// SaveSubscription implements [store.Subscriptions].
func (s *Store) SaveSubscription(ctx context.Context, sub store.Subscription) error {
	// A new subscription is told of a version that others are yet to be told of, and of later ones.
	// As a subquery this would lock the key in MySQL.
	var told int64
	if err := s.scanOne(ctx, s.sql("SELECT version - changed FROM braid_event_keys WHERE event_key = ?", sub.Key), &told); err != nil {
		return err
	}
	_, err := s.exec(ctx, s.sql("INSERT INTO braid_subscriptions ("+subscriptionColumns+`, told)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) {upsert projection, subscriber, event_key}
		event_types = {new event_types}, version = {new version}, due_at = {new due_at},
		attempts = {new attempts}, failure = {new failure}`,
		sub.Projection, sub.Subscriber, sub.Key, joined(sub.Types), sub.Version, nullable(sub.Due), sub.Attempts, sub.Err, told))
	return err
}

// Unsubscribe implements [store.Subscriptions].
func (s *Store) Unsubscribe(ctx context.Context, projection, subscriber string, keys ...string) error {
	const all = "DELETE FROM braid_subscriptions WHERE projection = ? AND subscriber = ?"
	deletes := s.withNames(all+" AND event_key "+list, keys, projection, subscriber)
	if len(keys) == 0 {
		deletes = []statement{s.sql(all, projection, subscriber)}
	}
	_, err := s.exec(ctx, deletes...)
	return err
}

// DueSubscriptions implements [store.Subscriptions]. It waits for no publisher and no handler.
func (s *Store) DueSubscriptions(ctx context.Context, projection string, now time.Time, limit int) (due []store.Subscription, err error) {
	if err := s.tell(ctx, now); err != nil {
		return nil, err
	}
	if err := s.settleKeys(ctx); err != nil {
		return nil, err
	}
	return collect(ctx, s, subscriptionFields, s.sql(selectSubscriptions+` {index by_due}
		WHERE projection = ? AND due_at <= ? ORDER BY due_at LIMIT ?`, projection, now.UnixMilli(), limit))
}

// tell makes subscriptions due whose key has a version that they have not been told of. One that
// is locked stays untold, which keeps its key changed for a later call. One that was not yet
// committed when its key was settled is found because it is fresh.
func (s *Store) tell(ctx context.Context, now time.Time) error {
	// Projections that wake together take turns. Otherwise one would skip the subscription that
	// another is just making due, and find it only at its next poll.
	if store.Tx(ctx) == nil {
		if err := s.telling.Acquire(ctx, 1); err != nil {
			return err
		}
		defer s.telling.Release(1)
	}
	ids, err := collect(ctx, s, column[int64], s.sql(`
		SELECT s.id FROM braid_event_keys k {index by_change} CROSS JOIN braid_subscriptions s {index by_told}
		WHERE k.changed = 1 AND s.event_key = k.event_key AND s.told < k.version
		UNION ALL SELECT id FROM braid_subscriptions {index by_fresh} WHERE fresh = 1`))
	if err != nil {
		return err
	}
	const version = "COALESCE((SELECT k.version FROM braid_event_keys k WHERE k.event_key = braid_subscriptions.event_key), 0)"
	_, err = changeUnlocked(ctx, s, ids, s.withNumbers,
		"SELECT id FROM braid_subscriptions {index by_id} WHERE id "+list,
		`UPDATE braid_subscriptions {index by_id}
		SET due_at = CASE WHEN due_at IS NULL AND told < `+version+` THEN ? ELSE due_at END, told = `+version+`, fresh = 0
		WHERE id `+list, now.UnixMilli())
	return err
}

// settleKeys clears the flag of the keys whose subscriptions have all been told.
func (s *Store) settleKeys(ctx context.Context) error {
	const settled = ` WHERE changed = 1 AND NOT EXISTS (SELECT 1 FROM braid_subscriptions s {index by_told}
		WHERE s.event_key = braid_event_keys.event_key AND s.told < braid_event_keys.version)`
	keys, err := collect(ctx, s, column[string], s.sql("SELECT event_key FROM braid_event_keys {index by_change}"+settled))
	if err != nil {
		return err
	}
	_, err = changeUnlocked(ctx, s, keys, s.withNames, selectKeys,
		"UPDATE braid_event_keys {index PRIMARY} SET changed = 0"+settled+" AND event_key "+list)
	return err
}

const selectKeys = "SELECT event_key FROM braid_event_keys {index PRIMARY} WHERE event_key " + list

// changeUnlocked applies the template change to those of the rows that no other transaction has
// locked, and returns how many it affected. The template find selects rows by their IDs.
func changeUnlocked[ID any](ctx context.Context, s *Store, ids []ID, with func(string, []ID, ...any) []statement,
	find, change string, args ...any,
) (affected int64, err error) {
	for chunk := range slices.Chunk(ids, maxList) {
		err := s.transact(ctx, func(ctx context.Context) error {
			locked, err := collect(ctx, s, column[ID], with(find+" {lock SKIP LOCKED}", chunk)...)
			if err != nil {
				return err
			}
			n, err := s.exec(ctx, with(change, locked, args...)...)
			affected += n
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return affected, nil
}
