package storetest

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/event/store"
)

func (s suite) transact() {
	id := store.SubscriptionID{Projection: "p", Subscriber: "s", Key: "k"}
	write := func(ctx context.Context) {
		s.NotNil(store.Tx(ctx))
		s.EqualValues(1, try(s.LockKey(ctx, "k", 1, at(0))).in(s))
		s.True(try(s.Mark(ctx, "h", "e", at(0))).in(s))
		s.NoError(s.SaveSubscription(ctx, store.Subscription{SubscriptionID: id}))
		s.NoError(s.Transact(ctx, func(ctx context.Context) error { return s.Append(ctx, event("e", "k", "r")) }))
		s.NoError(s.Note(ctx, store.Step{EventID: "e", At: at(0), What: "stored"}))
		s.Len(try(s.Load(ctx, "e")).in(s), 1, "a transaction sees its own writes")
	}
	s.ErrorIs(s.Transact(s.ctx, func(ctx context.Context) error { write(ctx); return errRollback }), errRollback)
	s.PanicsWithValue("boom", func() { _ = s.Transact(s.ctx, func(ctx context.Context) error { write(ctx); panic("boom") }) })
	s.Empty(s.existing("e"))
	s.Empty(s.queue("r", 10))
	_, found := s.subscription(id)
	s.False(found)

	s.NoError(s.Transact(s.ctx, func(ctx context.Context) error {
		write(ctx)
		s.ErrorIs(s.Transact(ctx, func(context.Context) error { return errRollback }), errRollback)
		return nil // only the owner ends it
	}))
	s.Len(s.entry("e").History, 1)
	s.Equal([]string{"e"}, s.queue("r", 10))
}

func (s suite) giveBack() {
	s.Zero(try(s.Latest(s.ctx, "k")).in(s))
	s.save(follower("s", "k"))
	s.Empty(s.due("p", 0, 10))
	s.NoError(s.Transact(s.ctx, func(ctx context.Context) error {
		for _, step := range [][2]int64{{1, 1}, {-1, 0}, {1, 1}, {1, 2}, {-1, 1}} {
			s.Equal(step[1], try(s.LockKey(ctx, "k", step[0], at(0))).in(s))
			s.Equal(step[1], try(s.Latest(ctx, "k")).in(s))
		}
		return nil
	}))
	s.EqualValues(1, try(s.Latest(s.ctx, "k")).in(s))
	s.Equal([]string{"s"}, s.due("p", 0, 10), "for the version that was kept")
}

func (s suite) mark() {
	s.True(try(s.Mark(s.ctx, "h", "e", at(0))).in(s))
	s.False(try(s.Mark(s.ctx, "h", "e", at(1))).in(s))
	s.True(try(s.Mark(s.ctx, "other", "e", at(0))).in(s))

	for _, end := range []error{nil, errRollback} {
		id, second := "after "+strconv.FormatBool(end == nil), make(chan result[bool], 1)
		s.ErrorIs(s.Transact(s.ctx, func(ctx context.Context) error {
			s.True(try(s.Mark(ctx, "h", id, at(0))).in(s))
			go func() { second <- try(s.Mark(s.ctx, "h", id, at(0))) }()
			s.False(try(s.Mark(ctx, "h", id, at(0))).in(s))
			return end
		}), end)
		s.Equal(end != nil, (<-second).in(s), "the second is first only after a rollback")
	}
}

func (s suite) names() {
	long := strings.Repeat("é", store.MaxName/2)
	names := []string{"a", "A", "a ", "á", "😀", "😁", `'"\?$1%{x}`, "1", "01", long + "x", long + "y"}
	for _, name := range names {
		s.EqualValues(1, try(s.LockKey(s.ctx, name, 1, at(0))).in(s), name)
		s.True(try(s.Mark(s.ctx, name, "e", at(0))).in(s), name)
		s.True(try(s.Mark(s.ctx, "h", name, at(0))).in(s), name)
		s.True(try(s.Lease(s.ctx, name, name, at(0), at(9))).in(s), name)
		s.add(store.Event{ID: name, Type: name, Key: name, Version: 1, Stored: at(0), Routes: []string{name}, Record: []byte(name)})
		s.save(store.Subscription{SubscriptionID: store.SubscriptionID{Projection: name, Subscriber: name, Key: name}, Due: at(0)})
	}
	for _, name := range names {
		s.Equal(name, s.entry(name).Type)
		s.Equal([]string{name}, s.queue(name, 10))
		s.Len(try(s.Versions(s.ctx, name, 0, 10)).in(s), 1)
		s.Equal([]string{name}, s.due(name, 0, 10))
		s.Equal(name == "a", try(s.Lease(s.ctx, "a", name, at(0), at(9))).in(s))
	}
}

func (s suite) lockKey() {
	for _, c := range [][2]int64{{0, 0}, {1, 1}, {0, 1}, {0, 1}, {1, 2}} {
		s.Equal(c[1], try(s.LockKey(s.ctx, "k", c[0], at(0))).in(s))
	}
	// Under the lock, versions and deliveries are in the order of the commits.
	const writers = 16
	var inside atomic.Int32
	s.together(writers, func(i int) error {
		return s.Transact(s.ctx, func(ctx context.Context) (err error) {
			e := event(strconv.Itoa(i), "shared", "r")
			if e.Version, err = s.LockKey(ctx, e.Key, 1, at(0)); err != nil {
				return err
			}
			defer inside.Add(-1)
			if inside.Add(1) > 1 {
				return errors.New("two transactions have the key")
			}
			return s.Append(ctx, e)
		})
	})
	ids := s.queue("r", 100)
	s.Len(ids, writers)
	for i, id := range ids {
		s.EqualValues(i+1, s.entry(id).Version)
	}
}

// An event with no version has its key locked by Append, so its deliveries too are in the order of the commits.
func (s suite) appendLocks() {
	var (
		mu        sync.Mutex
		inside    atomic.Int32
		committed []string
	)
	s.together(16, func(i int) error {
		return s.Transact(s.ctx, func(ctx context.Context) error {
			e := event(strconv.Itoa(i), "shared", "r")
			if err := s.Append(ctx, e); err != nil {
				return err
			}
			defer inside.Add(-1)
			if inside.Add(1) > 1 {
				return errors.New("two transactions have the key")
			}
			mu.Lock()
			committed = append(committed, e.ID)
			mu.Unlock()
			_, err := s.Latest(ctx, e.Key) // A round trip gives the others time to get in.
			return err
		})
	})
	s.Equal(committed, s.queue("r", 100))
}

func (s suite) append() {
	e := store.Event{
		ID: "e", Type: "t", Key: "k", Version: 1 << 40, Stored: at(3), Routes: []string{"z", "a"}, Consumers: []string{"y", "b"},
		Record: bytes.Repeat([]byte{0, 0xff, '\'', '\\'}, 50_000),
	}
	s.NoError(s.Transact(s.ctx, func(ctx context.Context) error {
		s.NoError(s.Append(ctx, e))
		s.ErrorIs(s.Append(ctx, event("e", "", "other")), store.ErrExists)
		return s.Append(ctx, store.Event{ID: "bare", Stored: at(0)})
	}))
	got := s.entry("e")
	got.Stored = normal(got.Stored)
	s.Equal(e, got.Event)
	s.Len(got.Deliveries, 2)
	s.Less(got.Deliveries[0].Seq, got.Deliveries[1].Seq)
	s.ElementsMatch(e.Routes, []string{got.Deliveries[0].Route, got.Deliveries[1].Route})
	s.Equal("e", got.Deliveries[0].EventID)
	s.Zero(got.Deliveries[0].Progress)
	s.Empty(s.queue("other", 10))

	bare := s.entry("bare")
	s.Empty(bare.Routes)
	s.Empty(bare.Consumers)
	s.Empty(bare.Record)
	s.Empty(bare.Deliveries)

	ids := []string{"e", "bare", "e"}
	for i := range 2000 {
		ids = append(ids, "missing "+strconv.Itoa(i))
	}
	s.ElementsMatch([]string{"e", "bare"}, s.existing(ids...))
	s.Empty(s.existing())
}

func (s suite) versions() {
	for _, id := range []string{"c", "b", "a"} {
		s.NoError(s.publish(id, "k"))
	}
	s.NoError(s.publish("other", "other"))
	s.add(event("unversioned", "k"))
	above := func(version int64, limit int) (ids string) {
		for _, e := range try(s.Versions(s.ctx, "k", version, limit)).in(s) {
			ids += string(e.Record)
		}
		return ids
	}
	s.Equal("cba", above(0, 10))
	s.Equal("b", above(1, 1))
	s.Empty(above(3, 10))
}

func (s suite) note() {
	s.add(event("a", ""), event("b", ""))
	s.NoError(s.Note(s.ctx))
	steps := []store.Step{{EventID: "a", At: at(1), What: "failed", Route: "r", Consumer: "c", Err: strings.Repeat("é", 512)}}
	for i := range 200 {
		steps = append(steps, store.Step{EventID: "a", At: at(-i), What: "sent"})
	}
	s.NoError(s.Note(s.ctx, steps[0], store.Step{EventID: "b", At: at(0), What: "sent"}))
	s.NoError(s.Note(s.ctx, steps[1:]...))
	history := s.entry("a").History
	for i := range history {
		history[i].At = normal(history[i].At)
	}
	s.Equal(steps, history)
	s.Len(s.entry("b").History, 1)
}

func (s suite) list() {
	stored := func(id, kind, key string, seconds int) store.Event {
		e := event(id, key)
		e.Type, e.Stored = kind, at(seconds)
		return e
	}
	s.add(stored("z", "x", "k", 0), stored("b", "y", "k", 1), stored("B", "x", "K", 1), stored("c", "X", "", 1), stored("a", "x", "k", 2))
	ids := func(f store.Filter, limit int) (ids string) {
		for _, p := range try(s.List(s.ctx, f, limit)).in(s) {
			s.Equal(normal(s.entry(p.ID).Stored), normal(p.Stored))
			ids += p.ID
		}
		return ids
	}
	s.Equal("zBbca", ids(store.Filter{}, 10))
	s.Equal("zB", ids(store.Filter{}, 2))
	s.Equal("zBa", ids(store.Filter{Type: "x"}, 10))
	s.Equal("zba", ids(store.Filter{Key: "k"}, 10))
	s.Equal("za", ids(store.Filter{Type: "x", Key: "k"}, 2))
	s.Equal("ca", ids(store.Filter{After: store.Position{Stored: at(1), ID: "b"}}, 10))
	s.Equal("Bbc", ids(store.Filter{After: store.Position{Stored: at(1)}, Before: at(2)}, 10))
	s.Equal("Bbc", ids(store.Filter{After: store.Position{Stored: at(1).Add(time.Microsecond)}, Before: at(2).Add(time.Microsecond)}, 10))
	s.Empty(ids(store.Filter{Type: "x "}, 10))
}
