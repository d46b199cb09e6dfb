package event_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/sqltest"
)

// second is a time in the sample databases.
func second(n int64) time.Time { return time.UnixMilli(1_700_000_000_001 + 1000*n) }

// sampleEntries are the events in the sample databases.
func sampleEntries() []store.Entry {
	stored := func(n int64, key string, version int64, routes []string, consumers ...string) store.Event {
		id := fmt.Sprint("e", n)
		record := fmt.Sprintf("\x01%c%c%s\x29\x09ce_source\x06orders\x05ce_id\x02%s\x07ce_type\x06placed{}", min(len(consumers), 1), len(key), key, id)
		return store.Event{ID: id, Type: "placed", Key: key, Version: version, Stored: second(n), Routes: routes, Consumers: consumers, Record: []byte(record)}
	}
	on := func(seq int64, id, route string, state store.State, attempts int, due time.Time, err string) store.Delivery {
		return store.Delivery{Seq: seq, EventID: id, Route: route, Progress: store.Progress{State: state, Attempts: attempts, Due: due, Err: err}}
	}
	step := func(id, what, route, consumer, err string) store.Step {
		return store.Step{EventID: id, At: second(10), What: what, Route: route, Consumer: consumer, Err: err}
	}
	var never time.Time
	out := []string{"out"}
	return []store.Entry{{
		Event:      stored(1, "Zoë ", 0, out),
		Deliveries: []store.Delivery{on(1, "e1", "out", store.Retrying, 2, second(20), "boom")},
		History:    []store.Step{step("e1", "failed", "out", "", "boom")},
	}, {
		Event:      stored(2, "Zoë ", 0, []string{"out", "internal"}),
		Deliveries: []store.Delivery{on(2, "e2", "out", store.Pending, 0, never, ""), on(3, "e2", "internal", store.Pending, 0, never, "")},
	}, {
		Event:      stored(3, "", 0, out, "billing", "stock"),
		Deliveries: []store.Delivery{on(4, "e3", "out", store.Awaiting, 1, second(30), "")},
		History:    []store.Step{step("e3", "sent", "out", "", ""), step("e3", "handled", "", "billing", "")},
	}, {
		Event:      stored(4, "", 0, out, "billing"),
		Deliveries: []store.Delivery{on(5, "e4", "out", store.Parked, 5, never, "no receipt")},
		History:    []store.Step{step("e4", "retried", "out", "", ""), step("e4", "parked", "out", "", "no receipt")},
	}, {
		Event: stored(5, "w", 1, out), History: []store.Step{step("e5", "discarded", "out", "", "")},
	}, {
		Event: stored(6, "w", 2, out),
	}, {
		Event: stored(7, "v", 1, nil),
	}}
}

// sampleSubscriptions are in the sample databases too. The last two are yet to be told of their keys' versions.
func sampleSubscriptions() []store.Subscription {
	id := func(subscriber, key string) store.SubscriptionID {
		return store.SubscriptionID{Projection: "p", Subscriber: subscriber, Key: key}
	}
	return []store.Subscription{
		{SubscriptionID: id("idle", "w"), Version: 2},
		{SubscriptionID: id("failing", "w"), Types: []string{"placed", "shipped"}, Version: 1, Due: second(40), Attempts: 3, Err: "boom"},
		{SubscriptionID: id("untold", "v")},
		{SubscriptionID: id("fresh", "v")},
	}
}

func restoreSample(t *testing.T, db sqltest.DB) store.Store {
	dump := strings.TrimSpace(string(sampleFile(t, db.Dialect.String()+".sql")))
	for statement := range strings.SplitSeq(strings.ReplaceAll(dump, "\r\n", "\n"), ";\n") {
		_, err := db.Exec(statement)
		require.NoError(t, err, statement)
	}
	return db.Store(t)
}

func TestSampleDatabaseIsRead(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db sqltest.DB) {
		s, ctx := restoreSample(t, db), t.Context()
		entries, err := s.Load(ctx, "e1", "e2", "e3", "e4", "e5", "e6", "e7")
		require.NoError(t, err)
		assert.ElementsMatch(t, sampleEntries(), entries)
		for key, want := range map[string]int64{"w": 2, "v": 1, "Zoë ": 0} { //nolint:gocritic // The space is part of the key.
			version, err := s.Latest(ctx, key)
			require.NoError(t, err)
			assert.Equal(t, want, version, key)
		}

		subs := sampleSubscriptions()
		for _, want := range subs {
			got, _, err := s.LoadSubscription(ctx, want.SubscriptionID)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
		due, err := s.DueSubscriptions(ctx, "p", second(50), 10)
		require.NoError(t, err)
		subs[2].Due, subs[3].Due = second(50), second(50)
		assert.ElementsMatch(t, subs[1:], due)

		for now, want := range []bool{false, true} {
			held, err := s.Lease(ctx, "out", "another", second(59+int64(now)), second(70))
			require.NoError(t, err)
			assert.Equal(t, want, held)
		}

		// A bus takes up the work, and knows what its handlers have dealt with.
		var out broker
		var handled list[placed]
		in, c := topicOf(placedRecord("seen", `{"n":1}`)), outbox(s, &out)
		c.Inputs, c.Deduplicate.InStore, c.Outbox.Retention = inputs{"in": in.Source()}, true, -1
		r := newRig(t, c, event.On("h", handled.take), event.On("done", handled.take))
		var states []event.State
		for _, e := range sampleEntries()[:6] {
			states = append(states, r.state(e.ID))
		}
		assert.Equal(t, []event.State{event.Retrying, event.Pending, event.Awaiting, event.Parked, event.Discarded, event.Finished}, states)
		assert.Equal(t, []string{"stock"}, r.status("e3").Owing)
		r.publish(placed{Key: "Zoë "}, event.WithID("new"))
		r.run()
		eventually(t, func() bool { return out.count() >= 4 && in.Committed() == 1 && r.status("e2").Finished() })
		assert.Equal(t, []string{"e1", "e2", "new"}, firsts(out.all())["Zoë "])
		assert.ElementsMatch(t, []string{"e1", "e2", "e3", "new"}, out.ids())
		assert.Equal(t, []placed{{}}, handled.all())
	})
}
