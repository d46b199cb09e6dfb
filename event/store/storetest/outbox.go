package storetest

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/braid-go/braid/event/store"
)

func (s suite) lease() {
	for i, c := range []struct {
		holder     string
		now, until int
		want       bool
	}{
		{"a", 0, 10, true}, {"a", 0, 10, true}, {"b", 9, 99, false}, {"a", 9, 20, true}, {"b", 19, 99, false},
		{"b", 20, 30, true}, {"a", 21, 99, false}, {"b", 22, 22, true}, {"a", 22, 40, true},
	} {
		s.Equal(c.want, try(s.Lease(s.ctx, "r", c.holder, at(c.now), at(c.until))).in(s), "step %d", i)
	}
	var holders atomic.Int32
	s.together(8, func(i int) error {
		held, err := s.Lease(s.ctx, "contested", strconv.Itoa(i), at(0), at(10))
		if held {
			holders.Add(1)
		}
		return err
	})
	s.EqualValues(1, holders.Load())
}

func (s suite) pending() {
	s.add(event("a1", "a", "r", "other"), event("b1", "b", "r"), event("n1", "", "r"), event("c1", "c", "r"),
		event("a2", "a", "r"), event("b2", "b", "r"), event("n2", "", "r"), event("c2", "c", "r"))
	s.Equal([]string{"a1", "b1", "n1"}, s.queue("r", 3))
	calls := 0
	s.NoError(s.Pending(s.ctx, "r", 10, func(store.Parcel) bool { calls++; return false }))
	s.Equal(1, calls)

	retrying := store.Progress{State: store.Retrying, Attempts: 1, Due: at(1)}
	s.set("a2", retrying)
	s.set("n1", retrying)
	s.set("b1", store.Progress{State: store.Awaiting, Attempts: 1, Due: at(1)})
	s.set("c1", store.Progress{State: store.Parked, Attempts: 1})
	s.Equal([]string{"b2", "n2", "c2"}, s.queue("r", 3), "only a retrying delivery holds back its key")
	s.Equal([]string{"a1"}, s.queue("other", 10), "and only on its route")

	s.set("a2", store.Progress{Attempts: 4})
	s.Equal([]string{"a1", "a2", "b2", "n2", "c2"}, s.queue("r", 10))
	s.Equal(store.Parcel{Seq: s.seq("a2"), Attempts: 4, Record: []byte("a2")}, s.parcels("r", 2)[1])
}

func (s suite) move() {
	s.add(event("a", "", "r"), event("b", "", "r"))
	a, b := s.seq("a"), s.seq("b")
	to := store.Progress{State: store.Awaiting, Attempts: 2, Due: at(5), Err: strings.Repeat("x", 1024)}
	s.Zero(try(s.Move(s.ctx, store.Progress{}, to)).in(s))
	s.Zero(try(s.Move(s.ctx, store.Progress{Attempts: 1}, to, a)).in(s))
	s.Zero(try(s.Move(s.ctx, store.Progress{State: store.Parked}, to, a)).in(s))
	s.Equal(1, try(s.Move(s.ctx, store.Progress{}, store.Progress{}, a)).in(s), "a move that changes nothing counts")
	s.Equal(1, try(s.Move(s.ctx, store.Progress{Due: at(9), Err: "not compared"}, to, a)).in(s))
	s.Equal(1, try(s.Move(s.ctx, store.Progress{}, to, a, b, b+1000)).in(s))
	got := s.entry("b").Deliveries[0].Progress
	got.Due = normal(got.Due)
	s.Equal(to, got)
	s.Equal(2, try(s.Move(s.ctx, to, store.Progress{}, a, b)).in(s))
	s.Zero(s.entry("a").Deliveries[0].Progress)
}

func (s suite) dueAndDeliveries() {
	for _, id := range []string{"pending", "retrying", "awaiting", "later", "parked"} {
		s.add(event(id, "", "r"))
	}
	s.add(event("elsewhere", "", "other"), event("parked too", "", "other"))
	s.set("retrying", store.Progress{State: store.Retrying, Due: at(1)})
	s.set("awaiting", store.Progress{State: store.Awaiting, Due: at(2)})
	s.set("later", store.Progress{State: store.Retrying, Due: at(3)})
	s.set("elsewhere", store.Progress{State: store.Retrying, Due: at(0)})
	s.set("parked too", store.Progress{State: store.Parked})
	s.set("parked", store.Progress{State: store.Parked, Due: at(0)})
	ids := func(deliveries []store.Delivery, err error) (ids []string) {
		for _, d := range try(deliveries, err).in(s) {
			ids = append(ids, d.EventID)
		}
		return ids
	}
	s.Empty(ids(s.Due(s.ctx, "r", at(0), 10)))
	s.ElementsMatch([]string{"retrying", "awaiting"}, ids(s.Due(s.ctx, "r", at(2), 10)))
	s.Len(ids(s.Due(s.ctx, "r", at(9), 2)), 2)
	s.Equal([]string{"parked", "parked too"}, ids(s.Deliveries(s.ctx, store.Parked, 0, 10)))
	s.Equal([]string{"parked"}, ids(s.Deliveries(s.ctx, store.Parked, 0, 1)))
	s.Equal([]string{"parked too"}, ids(s.Deliveries(s.ctx, store.Parked, s.seq("parked"), 10)))
	s.Equal([]string{"pending"}, ids(s.Deliveries(s.ctx, store.Pending, 0, 10)))
	s.Equal([]string{"retrying", "later", "elsewhere"}, ids(s.Deliveries(s.ctx, store.Retrying, 0, 10)))
	s.Equal([]string{"awaiting"}, ids(s.Deliveries(s.ctx, store.Awaiting, 0, 10)))
}

func (s suite) finish() {
	s.add(event("a", "", "r"), event("b", "", "r"), event("c", "", "r"))
	last := s.seq("c")
	seqs := []int64{s.seq("a")}
	for i := range int64(70_000) {
		seqs = append(seqs, last+70_000-i)
	}
	s.NoError(s.Finish(s.ctx))
	s.NoError(s.Finish(s.ctx, append(seqs, last)...))
	s.Equal([]string{"b"}, s.queue("r", 10))
	s.Empty(s.entry("a").Deliveries)
	s.Equal([]string{"r"}, s.entry("a").Routes)

	s.NoError(s.Finish(s.ctx, s.seq("b"), last))
	s.add(event("d", "", "r"))
	s.Greater(s.seq("d"), last, "a Seq is never used again")
}

// finishRuns is for stores that delete consecutive deliveries as a range.
func (s suite) finishRuns() {
	events := make([]store.Event, 620)
	for i := range events {
		events[i] = event(strconv.Itoa(i), "", "r")
	}
	s.add(events...)
	spared := []string{"0", "301", "303", "619"}
	var seqs []int64
	s.NoError(s.Pending(s.ctx, "r", len(events), func(p store.Parcel) bool {
		if !slices.Contains(spared, string(p.Record)) {
			seqs = append(seqs, p.Seq)
		}
		return true
	}))
	slices.Reverse(seqs)
	s.NoError(s.Finish(s.ctx, append(seqs, seqs[5])...))
	s.Equal(spared, s.queue("r", len(events)))
}

func (s suite) backlog() {
	s.Empty(try(s.Backlog(s.ctx)).in(s))
	old := event("old", "", "r", "other")
	old.Stored = at(-5)
	s.add(event("a", "", "r"), old, event("b", "", "r"))
	s.set("b", store.Progress{State: store.Parked})
	tallies := try(s.Backlog(s.ctx)).in(s)
	for i := range tallies {
		tallies[i].Oldest = normal(tallies[i].Oldest)
	}
	s.ElementsMatch([]store.Tally{
		{Route: "r", Count: 2, Oldest: at(-5)}, {Route: "other", Count: 1, Oldest: at(-5)},
		{Route: "r", State: store.Parked, Count: 1, Oldest: at(0)},
	}, tallies)
}
