package storetest

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/event/store"
)

// follower returns an idle subscription of the projection "p".
func follower(subscriber, key string) store.Subscription {
	return store.Subscription{SubscriptionID: store.SubscriptionID{Projection: "p", Subscriber: subscriber, Key: key}}
}

func (s suite) save(subs ...store.Subscription) {
	for _, sub := range subs {
		s.NoError(s.SaveSubscription(s.ctx, sub))
	}
}

func (s suite) subscription(id store.SubscriptionID) (store.Subscription, bool) {
	sub, found, err := s.LoadSubscription(s.ctx, id)
	s.NoError(err)
	sub.Due = normal(sub.Due)
	return sub, found
}

// due returns the subscribers that are due.
func (s suite) due(projection string, now, limit int) (subscribers []string) {
	for _, sub := range try(s.DueSubscriptions(s.ctx, projection, at(now), limit)).in(s) {
		subscribers = append(subscribers, sub.Subscriber)
	}
	return subscribers
}

func (s suite) saveSubscription() {
	idle := follower("s", "k")
	_, found := s.subscription(idle.SubscriptionID)
	s.False(found)
	full := idle
	full.Types, full.Version, full.Due, full.Attempts, full.Err = []string{"b", "a"}, 1<<40, at(1), 3, strings.Repeat("x", 1024)
	for _, want := range []store.Subscription{full, full, idle} {
		s.save(want)
		got, found := s.subscription(want.SubscriptionID)
		s.True(found)
		if len(got.Types) == 0 {
			got.Types = nil
		}
		s.Equal(want, got)
	}
}

func (s suite) lockSubscription() {
	const handlers = 8
	id := follower("s", "k").SubscriptionID
	s.save(follower("s", "k"))
	s.add(event("e", ""))
	s.together(handlers, func(int) error {
		return s.Transact(s.ctx, func(ctx context.Context) error {
			if _, err := s.Load(ctx, "e"); err != nil { // a snapshot from now would be stale
				return err
			}
			sub, _, err := s.LockSubscription(ctx, id)
			if err != nil {
				return err
			}
			entries, err := s.Load(ctx, "e")
			if err != nil {
				return err
			}
			sub.Version, sub.Attempts = sub.Version+1, sub.Attempts+len(entries[0].History)
			if err := s.Note(ctx, store.Step{EventID: "e", At: at(0), What: "handled"}); err != nil {
				return err
			}
			return s.SaveSubscription(ctx, sub)
		})
	})
	sub, _ := s.subscription(id)
	s.EqualValues(handlers, sub.Version, "no update is lost")
	s.Equal(handlers*(handlers-1)/2, sub.Attempts, "each has read what those before it wrote")
}

func (s suite) unsubscribe() {
	subs := []store.Subscription{follower("s", "a"), follower("s", "b"), follower("s", "c"), follower("t", "a"), follower("s", "a")}
	subs[4].Projection = "other"
	s.save(subs...)
	left := func() (indexes []int) {
		for i, sub := range subs {
			if _, found := s.subscription(sub.SubscriptionID); found {
				indexes = append(indexes, i)
			}
		}
		return indexes
	}
	s.ErrorIs(s.Transact(s.ctx, func(ctx context.Context) error {
		s.NoError(s.Unsubscribe(ctx, "p", "s"))
		return errRollback
	}), errRollback)
	s.NoError(s.Unsubscribe(s.ctx, "p", "s", "a", "c", "missing"))
	s.Equal([]int{1, 3, 4}, left())
	s.NoError(s.Unsubscribe(s.ctx, "p", "s"))
	s.Equal([]int{3, 4}, left())
	s.NoError(s.publish("1", "a"))
	s.Equal([]string{"t"}, s.due("p", 0, 10))
	s.NoError(s.Unsubscribe(s.ctx, "p", "t"))
	s.Empty(s.due("p", 0, 10))
}

func (s suite) dueSubscriptions() {
	idle, early, late, other := follower("idle", "k"), follower("early", "k"), follower("late", "k"), follower("other", "k")
	early.Due, late.Due, other.Projection = at(1), at(50), "other"
	s.save(late, idle, early, other, follower("unrelated", "quiet"))
	s.Empty(s.due("p", 0, 10))
	try(s.LockKey(s.ctx, "k", 0, at(0))).in(s)
	s.ErrorIs(s.Transact(s.ctx, func(ctx context.Context) error {
		try(s.LockKey(ctx, "k", 1, at(0))).in(s)
		return errRollback
	}), errRollback)
	s.Equal([]string{"early"}, s.due("p", 1, 10), "neither was a new version")

	s.NoError(s.publish("1", "k"))
	try(s.LockKey(s.ctx, "k", 0, at(0))).in(s)
	s.Equal([]string{"early", "idle"}, s.due("p", 5, 10))
	s.Equal([]string{"early", "idle", "late"}, s.due("p", 50, 10))
	s.Equal([]string{"early"}, s.due("p", 50, 1))
	got, _ := s.subscription(other.SubscriptionID)
	s.Equal(at(5), got.Due, "that of any projection")

	s.save(idle, follower("new", "k"))
	s.Equal([]string{"early"}, s.due("p", 6, 10), "a version counts once")
	s.NoError(s.publish("2", "k"))
	s.ElementsMatch([]string{"early", "idle", "new"}, s.due("p", 7, 10))
}

// noMissedVersion races publishers and pollers with handlers that set their subscriptions idle.
func (s suite) noMissedVersion() {
	const followers, versions = 3, 30
	for i := range followers {
		s.save(follower(strconv.Itoa(i), "k"))
	}
	catchUp := func(ctx context.Context, id store.SubscriptionID) error {
		sub, _, err := s.LockSubscription(ctx, id)
		if err != nil {
			return err
		}
		events, err := s.Versions(ctx, sub.Key, sub.Version, versions)
		if err != nil {
			return err
		}
		sub.Version, sub.Due = sub.Version+int64(len(events)), time.Time{}
		return s.SaveSubscription(ctx, sub)
	}
	poll := func() error {
		due, err := s.DueSubscriptions(s.ctx, "p", at(0), followers)
		for i := 0; err == nil && i < len(due); i++ {
			err = s.Transact(s.ctx, func(ctx context.Context) error { return catchUp(ctx, due[i].SubscriptionID) })
		}
		return err
	}
	var published atomic.Bool
	s.together(3, func(role int) (err error) {
		for role > 0 && err == nil && !published.Load() {
			err = poll()
		}
		for v := 0; role == 0 && err == nil && v < versions; v++ {
			err = s.publish(strconv.Itoa(v), "k")
		}
		published.Store(true)
		return err
	})
	s.NoError(poll())
	for i := range followers {
		sub, _ := s.subscription(follower(strconv.Itoa(i), "k").SubscriptionID)
		s.EqualValues(versions, sub.Version)
	}
}
