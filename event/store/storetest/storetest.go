// Package storetest checks an implementation of [store.Store] against the contract.
package storetest

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event/store"
)

// Run runs the checks as subtests. Each calls open for an empty store.
func Run(t *testing.T, open func(*testing.T) store.Store) {
	for _, check := range []struct {
		name string
		run  func(suite)
	}{
		{"Transact", suite.transact}, {"Mark", suite.mark}, {"Names", suite.names},
		{"LockKey", suite.lockKey}, {"GiveBack", suite.giveBack}, {"Append", suite.append}, {"AppendLocks", suite.appendLocks},
		{"List", suite.list}, {"Versions", suite.versions}, {"Note", suite.note},
		{"Lease", suite.lease}, {"Pending", suite.pending}, {"Move", suite.move}, {"DueAndDeliveries", suite.dueAndDeliveries},
		{"Finish", suite.finish}, {"FinishRuns", suite.finishRuns}, {"Backlog", suite.backlog},
		{"SaveSubscription", suite.saveSubscription}, {"LockSubscription", suite.lockSubscription},
		{"Unsubscribe", suite.unsubscribe}, {"DueSubscriptions", suite.dueSubscriptions}, {"NoMissedVersion", suite.noMissedVersion},
		{"PurgeEvents", suite.purgeEvents}, {"PurgeMarksAndKeys", suite.purgeMarksAndKeys}, {"PurgeSparesMarks", suite.purgeSparesMarks},
	} {
		t.Run(check.name, func(t *testing.T) { check.run(suite{open(t), require.New(t), t.Context()}) })
	}
}

// suite is one check's store. Only the check's own goroutine makes assertions.
type suite struct {
	store.Store
	*require.Assertions
	ctx context.Context
}

var errRollback = errors.New("roll back")

// at returns a time some seconds after the checks' own epoch. It has a millisecond to keep.
func at(seconds int) time.Time { return time.UnixMilli(1_800_000_000_001 + 1000*int64(seconds)) }

// normal makes times comparable that a store has returned in any location.
func normal(t time.Time) time.Time {
	if t.IsZero() {
		return time.Time{}
	}
	return time.UnixMilli(0).Add(t.Sub(time.UnixMilli(0)))
}

// result is a call's value and error.
type result[T any] struct {
	value T
	err   error
}

func try[T any](value T, err error) result[T] { return result[T]{value, err} }

// in returns the value, or fails the check.
func (r result[T]) in(s suite) T {
	s.NoError(r.err)
	return r.value
}

// together calls f from n goroutines.
func (s suite) together(n int, f func(i int) error) {
	var group sync.WaitGroup
	errs := make([]error, n)
	for i := range n {
		group.Go(func() { errs[i] = f(i) })
	}
	group.Wait()
	s.NoError(errors.Join(errs...))
}

func event(id, key string, routes ...string) store.Event {
	return store.Event{ID: id, Type: "type", Key: key, Stored: at(0), Routes: routes, Record: []byte(id)}
}

// add appends events in one transaction.
func (s suite) add(events ...store.Event) {
	s.NoError(s.Transact(s.ctx, func(ctx context.Context) error {
		for _, e := range events {
			if err := s.Append(ctx, e); err != nil {
				return err
			}
		}
		return nil
	}))
}

// publish appends a key's next version.
func (s suite) publish(id, key string) error {
	return s.Transact(s.ctx, func(ctx context.Context) (err error) {
		e := event(id, key)
		if e.Version, err = s.LockKey(ctx, key, 1, at(0)); err != nil {
			return err
		}
		return s.Append(ctx, e)
	})
}

func (s suite) entry(id string) store.Entry {
	entries := try(s.Load(s.ctx, id)).in(s)
	s.Len(entries, 1)
	return entries[0]
}

// existing returns those of the events that are stored.
func (s suite) existing(ids ...string) (found []string) {
	for _, e := range try(s.Load(s.ctx, ids...)).in(s) {
		found = append(found, e.ID)
	}
	return found
}

// seq returns that of an event's first delivery.
func (s suite) seq(id string) int64 {
	deliveries := s.entry(id).Deliveries
	s.NotEmpty(deliveries)
	return deliveries[0].Seq
}

// set changes the progress of an event's first delivery.
func (s suite) set(id string, to store.Progress) {
	d := s.entry(id).Deliveries[0]
	s.Equal(1, try(s.Move(s.ctx, d.Progress, to, d.Seq)).in(s))
}

// queue returns the records of a route's pending deliveries, which are their events' IDs.
func (s suite) queue(route string, limit int) (ids []string) {
	for _, p := range s.parcels(route, limit) {
		ids = append(ids, string(p.Record))
	}
	return ids
}

func (s suite) parcels(route string, limit int) (parcels []store.Parcel) {
	s.NoError(s.Pending(s.ctx, route, limit, func(p store.Parcel) bool {
		parcels = append(parcels, p)
		return true
	}))
	return parcels
}
