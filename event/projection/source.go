package projection

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/message"
)

const (
	system = "projection"
	// page is how many subscriptions a query asks for, besides those that the reader holds.
	page = 1024
	// lowWater is how few subscribers may be waiting for a worker before the next query.
	lowWater = 64
)

// source is a projection's due subscriptions.
type source struct{ *Projection }

func (s source) Info() connector.Info {
	return connector.Info{System: system, Topic: s.config.Name, Redelivers: true}
}

func (s source) Open(_ context.Context, feed connector.Feed) (connector.Reader, error) {
	return &reader{Projection: s.Projection, to: feed.Assign(connector.Partition{Topic: s.config.Name}), hold: newHold(), woken: s.inside.Woken(), wanted: true}, nil
}

// reader is a source in one run. Only Read uses its fields, but for the hold.
type reader struct {
	*Projection
	to   connector.Assignment
	hold *hold

	woken  <-chan struct{}
	wanted bool      // something may have become due since the last query
	rested time.Time // when the next query may be
	polled time.Time // when it must be
}

func (r *reader) Read(ctx context.Context) error {
	for ctx.Err() == nil {
		ready, subscribers, progressed := r.hold.take()
		if r.wanted = r.wanted || progressed; len(ready) > 0 {
			r.deliver(ready)
			return nil
		}
		var timer <-chan time.Time
		if subscribers <= r.config.Concurrency+lowWater {
			wait := time.Until(r.rested)
			if !r.wanted {
				wait = max(wait, time.Until(r.polled))
			}
			if wait <= 0 {
				return r.query(ctx)
			}
			timer = time.After(wait)
		}
		select {
		case <-r.woken:
			r.woken, r.wanted = r.inside.Woken(), true
		case <-r.hold.changed:
		case <-timer:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// query asks for enough to see past the subscriptions that are held, which are due too.
func (r *reader) query(ctx context.Context) error {
	began, limit := time.Now(), r.hold.size()+page
	due, err := r.store.DueSubscriptions(ctx, r.config.Name, began, limit)
	if err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return ack.Unavailable(fmt.Errorf("read the due subscriptions: %w", err))
	}
	r.hold.add(due)

	// Every commit is a wake-up. Resting for some times as long as the query took keeps the
	// cost of a fan-out linear, and the ceiling discounts time that it spent waiting for a lock.
	now, ceiling := time.Now(), 20*time.Millisecond+time.Duration(len(due))*20*time.Microsecond
	r.rested, r.polled = now.Add(min(4*now.Sub(began), ceiling)), now.Add(r.config.Poll)
	r.wanted = len(due) == limit
	return nil
}

func (r *reader) deliver(ids []store.SubscriptionID) {
	records := make(connector.RecordSlice, len(ids))
	for i, id := range ids {
		value, _ := json.Marshal(id) // Strings cannot fail.
		records[i] = message.Record{Origin: message.Origin{System: system, Topic: id.Projection}, Key: []byte(id.Subscriber), Value: value}
	}
	r.to.Deliver(connector.Batch{Records: records, Settled: func(i int, o ack.Outcome) { r.hold.finish(ids[i], o.OK()) }})
}

func (*reader) Close(context.Context) error { return nil }
