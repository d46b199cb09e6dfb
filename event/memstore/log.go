package memstore

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/braid-go/braid/event/store"
)

type keyRow struct {
	version int64
	locked  time.Time
}

type version struct {
	key    string
	number int64
}

// LockKey implements [store.Log].
func (s *Store) LockKey(ctx context.Context, key string, step int64, at time.Time) (version int64, err error) {
	err = s.do(ctx, func() {
		version = s.keys[key].version + step
		if set(s, s.keys, key, keyRow{version, rounded(at)}); step > 0 {
			set(s, s.changed, key, true)
		}
	})
	return version, err
}

// Latest implements [store.Log].
func (s *Store) Latest(ctx context.Context, key string) (version int64, err error) {
	err = s.do(ctx, func() { version = s.keys[key].version })
	return version, err
}

// Append implements [store.Log]. Transactions take turns, so every key is locked already.
func (s *Store) Append(ctx context.Context, e store.Event) error {
	return s.Transact(ctx, func(context.Context) error {
		if _, exists := s.events[e.ID]; exists {
			return store.ErrExists
		}
		e.Stored = rounded(e.Stored)
		if set(s, s.events, e.ID, e); e.Version > 0 {
			set(s, s.versions, version{e.Key, e.Version}, e.ID)
		}
		for _, route := range e.Routes {
			s.lastSeq++
			set(s, s.deliveries, s.lastSeq, store.Delivery{Seq: s.lastSeq, EventID: e.ID, Route: route})
		}
		return nil
	})
}

// Load implements [store.Log].
func (s *Store) Load(ctx context.Context, ids ...string) (entries []store.Entry, err error) {
	err = s.do(ctx, func() {
		index := map[string]int{}
		for _, id := range ids {
			_, listed := index[id]
			if e, ok := s.events[id]; ok && !listed {
				index[id] = len(entries)
				entries = append(entries, store.Entry{Event: e, History: slices.Clone(s.history[id])})
			}
		}
		for _, d := range s.find(len(s.deliveries), func(d store.Delivery) bool { _, ok := index[d.EventID]; return ok }) {
			entry := &entries[index[d.EventID]]
			entry.Deliveries = append(entry.Deliveries, d)
		}
	})
	return entries, err
}

// List implements [store.Log].
func (s *Store) List(ctx context.Context, f store.Filter, limit int) (found []store.Position, err error) {
	compare := func(a, b store.Position) int { return cmp.Or(a.Stored.Compare(b.Stored), cmp.Compare(a.ID, b.ID)) }
	f.After.Stored = rounded(f.After.Stored)
	err = s.do(ctx, func() {
		for _, e := range s.events {
			at := store.Position{Stored: e.Stored, ID: e.ID}
			if (f.Type == "" || e.Type == f.Type) && (f.Key == "" || e.Key == f.Key) &&
				compare(at, f.After) > 0 && (f.Before.IsZero() || e.Stored.Before(rounded(f.Before))) {
				found = append(found, at)
			}
		}
	})
	return first(found, limit, compare), err
}

// Versions implements [store.Log].
func (s *Store) Versions(ctx context.Context, key string, above int64, limit int) (events []store.Event, err error) {
	err = s.do(ctx, func() {
		for v := above + 1; v <= s.keys[key].version && len(events) < limit; v++ {
			if id, ok := s.versions[version{key, v}]; ok {
				events = append(events, s.events[id])
			}
		}
	})
	return events, err
}

// Note implements [store.Log].
func (s *Store) Note(ctx context.Context, steps ...store.Step) error {
	return s.do(ctx, func() {
		for _, step := range steps {
			step.At = rounded(step.At)
			set(s, s.history, step.EventID, append(s.history[step.EventID], step))
		}
	})
}
