package events

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/sqlstore"
	"github.com/braid-go/braid/event/store"
)

const keys = 10_000

// braid is the bus with its default settings, and events that have keys.
type braid struct {
	*job
	ownCommit bool // the caller commits, and does not wake the relay
	store     store.Store
	bus       *event.Bus
	published *atomic.Int64
}

func (o braid) open(j *job) outbox {
	var err error
	o.job, o.published = j, new(atomic.Int64)
	o.store, err = sqlstore.Open(j.Context(), j.db, sqlstore.Config{Dialect: sqlstore.PostgreSQL})
	require.NoError(j, err)
	return &o
}

func (o *braid) config(s store.Store, deliver func([]byte)) event.Config {
	return event.Config{
		Service: "bench", Store: s, Routes: map[string]connector.Sink{"out": sink(deliver)},
		Types: []event.AnyType{event.Type[string]{
			Name: "order.placed", Guarantee: event.Sent, Routes: []string{"out"},
			Key:    func(string) string { return strconv.Itoa(int(o.published.Add(1) % keys)) },
			Format: "text/plain", Codecs: map[string]codec.Codec[string]{"text/plain": codec.String()},
		}},
	}
}

// fill has the bus make the rows, and copies them in at once, since a million commits take minutes.
func (o *braid) fill(n int) {
	rows := new(collector)
	bus, err := event.NewBus(o.config(rows, nil))
	require.NoError(o, err)
	for range n {
		_, err := bus.Publish(o.Context(), filler)
		require.NoError(o, err)
	}
	_, err = o.pool.CopyFrom(o.Context(), pgx.Identifier{"braid_deliveries"}, []string{"stored_at", "route", "event_key", "event_id", "record"},
		pgx.CopyFromSlice(n, func(i int) ([]any, error) {
			e := rows.events[i]
			return []any{e.Stored.UnixMilli(), "out", e.Key, e.ID, e.Record}, nil
		}))
	require.NoError(o, err)
}

func (o *braid) publish(payload string) {
	publish := func(ctx context.Context) error {
		_, err := o.bus.Publish(ctx, payload)
		return err
	}
	if !o.ownCommit {
		assert.NoError(o, o.bus.Transact(o.Context(), publish))
	} else if tx, err := o.db.BeginTx(o.Context(), nil); assert.NoError(o, err) {
		assert.NoError(o, publish(sqlstore.WithTx(o.Context(), tx)))
		assert.NoError(o, tx.Commit())
	}
}

func (o *braid) relay(deliver func([]byte)) func() {
	var stop func()
	o.bus, stop = run(o.B, o.config(o.store, deliver))
	return func() {
		stop()
		o.StopTimer()
		require.Zero(o, o.count("SELECT count(*) FROM braid_deliveries"))
	}
}

// collector is as much of a store as publishing needs.
type collector struct {
	store.Store
	events []store.Event
}

func (*collector) Transact(ctx context.Context, f func(context.Context) error) error { return f(ctx) }

func (c *collector) Append(_ context.Context, e store.Event) error {
	c.events = append(c.events, e)
	return nil
}

// sink takes batches and reads each record's key and headers, as a broker's does.
type sink func([]byte)

func (sink) Info() connector.Info { return connector.Info{System: "bench", MaxBatch: 4096} }

func (s sink) Open(context.Context, connector.Host) (connector.Writer, error) { return s, nil }

func (s sink) Write(_ context.Context, batch []connector.Write) error {
	for i := range batch {
		if key, headers, _ := batch[i].Envelope.Outgoing(); key == nil || len(headers) == 0 {
			return errors.New("an event has lost its key or its headers")
		}
		s(batch[i].Value)
	}
	return nil
}

func (sink) Close(context.Context) error { return nil }
