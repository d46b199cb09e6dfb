// Package memstore keeps events in memory, for tests and for programs whose events
// need not outlive them.
package memstore

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/braid-go/braid/event/store"
)

// Store is a [store.Store]. Its transactions take turns, and other calls wait for them.
type Store struct {
	turn chan struct{}
	undo []func() // of the transaction that has the turn

	events        map[string]store.Event
	history       map[string][]store.Step
	keys          map[string]keyRow
	versions      map[version]string // the IDs of events
	marks         map[mark]time.Time
	leases        map[string]lease
	deliveries    map[int64]store.Delivery
	lastSeq       int64
	subscriptions map[store.SubscriptionID]store.Subscription
	changed       map[string]bool // the keys whose subscriptions are yet to become due

	bySubscriber index[subscriber]
	idle         index[string] // the subscriptions whose Due is zero, by key
	busy         index[string] // the others, by projection
}

var _ store.Store = (*Store)(nil)

type mark struct{ handler, eventID string }

// New returns an empty store.
func New() *Store {
	return &Store{
		turn:   make(chan struct{}, 1),
		events: map[string]store.Event{}, history: map[string][]store.Step{},
		keys: map[string]keyRow{}, versions: map[version]string{}, marks: map[mark]time.Time{},
		leases: map[string]lease{}, deliveries: map[int64]store.Delivery{},
		subscriptions: map[store.SubscriptionID]store.Subscription{}, changed: map[string]bool{},
		bySubscriber: index[subscriber]{}, idle: index[string]{}, busy: index[string]{},
	}
}

// transaction is what a context carries.
type transaction struct {
	store *Store
	ended chan struct{}
}

// Transact implements [store.Store].
func (s *Store) Transact(ctx context.Context, f func(context.Context) error) error {
	if carried := store.Tx(ctx); carried != nil {
		tx, ok := carried.(transaction)
		if !ok || tx.store != s {
			return errors.New("memstore: the context carries a transaction of another store")
		}
		select {
		case <-tx.ended:
			return errors.New("memstore: the transaction has ended")
		default:
			return f(ctx)
		}
	}
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	tx := transaction{s, make(chan struct{})}
	defer func() {
		for _, undo := range slices.Backward(s.undo) {
			undo()
		}
		s.undo = nil
		close(tx.ended)
		<-s.turn
	}()
	err := f(store.WithTx(ctx, tx))
	if err == nil {
		s.undo = nil
	}
	return err
}

// do runs f in ctx's transaction, or in one of its own.
func (s *Store) do(ctx context.Context, f func()) error {
	return s.Transact(ctx, func(context.Context) error {
		f()
		return nil
	})
}

// set and remove change a row so that a rollback restores it.
func set[K comparable, V any](s *Store, table map[K]V, key K, value V) {
	remove(s, table, key)
	table[key] = value
}

func remove[K comparable, V any](s *Store, table map[K]V, key K) {
	old, existed := table[key]
	delete(table, key)
	s.undo = append(s.undo, func() {
		if delete(table, key); existed {
			table[key] = old
		}
	})
}

// first sorts rows, and returns at most limit of them.
func first[T any](rows []T, limit int, compare func(a, b T) int) []T {
	slices.SortFunc(rows, compare)
	return rows[:min(limit, len(rows))]
}

func rounded(t time.Time) time.Time { return t.Truncate(time.Millisecond) }

// Mark implements [store.Store].
func (s *Store) Mark(ctx context.Context, handler, eventID string, at time.Time) (first bool, err error) {
	err = s.do(ctx, func() {
		_, seen := s.marks[mark{handler, eventID}]
		if first = !seen; first {
			set(s, s.marks, mark{handler, eventID}, rounded(at))
		}
	})
	return first, err
}

// Purge implements [store.Store].
func (s *Store) Purge(ctx context.Context, before time.Time, limit int) (more bool, err error) {
	before = rounded(before)
	err = s.do(ctx, func() {
		undelivered, lowest := map[string]bool{}, map[string]int64{}
		for _, d := range s.deliveries {
			undelivered[d.EventID] = true
		}
		for id, sub := range s.subscriptions {
			if v, ok := lowest[id.Key]; !ok || sub.Version < v {
				lowest[id.Key] = sub.Version
			}
		}
		events := purge(s, s.events, limit, func(_ string, e store.Event) bool {
			v, followed := lowest[e.Key]
			old := e.Stored.Before(before) && !undelivered[e.ID] && (!followed || e.Version <= v)
			if old {
				remove(s, s.history, e.ID)
				remove(s, s.versions, version{e.Key, e.Version})
			}
			return old
		})
		marks := purge(s, s.marks, limit, func(m mark, at time.Time) bool { return at.Before(before) && !undelivered[m.eventID] })
		keys := purge(s, s.keys, limit, func(_ string, k keyRow) bool { return k.version == 0 && k.locked.Before(before) })
		more = max(events, marks, keys) == limit
	})
	return more, err
}

// purge removes up to limit rows that are old, and returns how many.
func purge[K comparable, V any](s *Store, table map[K]V, limit int, old func(K, V) bool) (n int) {
	for key, row := range table {
		if n < limit && old(key, row) {
			remove(s, table, key)
			n++
		}
	}
	return n
}
