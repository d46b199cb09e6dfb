package event_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/sqltest"
)

func (r *rig) find(q event.Query) (ids []string) {
	r.t.Helper()
	for s, err := range r.Events(r.t.Context(), q) {
		require.NoError(r.t, err)
		ids = append(ids, s.Event.ID)
	}
	return ids
}

func TestEventsAreSelected(t *testing.T) {
	bubble(t, func(t *testing.T) {
		out := broker{}
		c := outbox(memstore.New(), &out)
		c.Types = append(c.Types, event.Type[shipped]{Name: "shipped", Guarantee: event.Sent, Routes: []string{"out"}})
		r, began := newRig(t, c), time.Now()
		for i, e := range []any{placed{Key: "a"}, shipped{}, placed{Key: "b"}, placed{Key: "a"}} {
			r.publish(e, event.WithID(fmt.Sprint(9-i)))
			pass(time.Second)
		}
		require.NoError(t, r.Discard(t.Context(), "7"))
		second, last := began.Add(time.Second), began.Add(3*time.Second)
		for _, state := range []event.State{event.Pending, event.Finished} {
			for q, want := range map[event.Query][]string{
				{}:                                     {"9", "8", "7", "6"},
				{Type: "placed"}:                       {"9", "7", "6"},
				{Key: "a"}:                             {"9", "6"},
				{From: second, To: last}:               {"8", "7"},
				{State: event.Discarded}:               {"7"},
				{State: event.Parked}:                  nil,
				{State: state}:                         {"9", "8", "6"},
				{State: state, Type: "shipped"}:        {"8"},
				{State: state, Key: "a"}:               {"9", "6"},
				{State: state, From: second, To: last}: {"8"},
			} {
				assert.Equal(t, want, r.find(q), "%+v", q)
			}
			if state == event.Pending {
				assert.Empty(t, r.find(event.Query{State: event.Finished}))
				r.run()
				pass(time.Second)
			}
		}
		var errs []error
		for _, err := range r.Events(t.Context(), event.Query{State: "lost"}) {
			errs = append(errs, err)
		}
		require.Len(t, errs, 1)
		assert.ErrorContains(t, errs[0], `"lost" is not a state`)
	})
}

func TestEventsComeOnceAcrossPages(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db sqltest.DB) {
		db.SetMaxOpenConns(1) // The loop may use the store.
		r, now := newRig(t, outbox(db.Store(t), new(broker))), time.Now()
		var want []string
		require.NoError(t, r.Transact(t.Context(), func(ctx context.Context) (err error) {
			for i := 0; i < 120 && err == nil; i++ { // They are of one millisecond, and damaged.
				want = append(want, fmt.Sprintf("%03d", i))
				err = r.store.Append(ctx, store.Event{ID: want[i], Type: "placed", Stored: now, Routes: []string{"a", "b", "c"}})
			}
			return err
		}))
		assert.Equal(t, want, r.find(event.Query{}))
		assert.Equal(t, want, r.find(event.Query{State: event.Pending}))
		assert.Empty(t, r.find(event.Query{Key: "\x00"}))
		for s, err := range r.Events(t.Context(), event.Query{Type: "placed"}) {
			require.NoError(t, err)
			require.NoError(t, r.Discard(t.Context(), s.Event.ID))
			break
		}
		assert.Equal(t, want[:1], r.find(event.Query{State: event.Discarded}))
	})
}

// The tables have no statistics, as after a burst.
func TestAPageOfEventsReadsFewRows(t *testing.T) {
	const stored, listed = 20_000, 1000
	db := sqltest.Postgres(t)
	db.SetMaxOpenConns(1) // A connection reports its own counts.
	r := newRig(t, outbox(db.Store(t), new(broker)))
	_, err := db.Exec(fmt.Sprintf(`
		ALTER TABLE braid_events SET (autovacuum_enabled = off);
		ALTER TABLE braid_deliveries SET (autovacuum_enabled = off);
		ALTER TABLE braid_history SET (autovacuum_enabled = off);
		INSERT INTO braid_events SELECT n::text, 'placed', 'k', 0, n / 10, 'out', '' FROM generate_series(1, %d) n;
		INSERT INTO braid_deliveries (stored_at, route, event_key, event_id) SELECT stored_at, routes, event_key, id FROM braid_events;
		INSERT INTO braid_history (event_id, noted_at, what, route, consumer) SELECT id, 1, 'sent', routes, '' FROM braid_events`, stored))
	require.NoError(t, err)
	rowsRead := func() (n int) {
		if _, err := db.Exec("SELECT pg_stat_force_next_flush()"); err != nil {
			t.Skip("it needs PostgreSQL 15:", err)
		}
		require.NoError(t, db.QueryRow(`SELECT sum(seq_tup_read + idx_tup_fetch)::bigint FROM pg_stat_user_tables
			WHERE schemaname = current_schema()`).Scan(&n))
		return n
	}
	for _, q := range []event.Query{{}, {Type: "placed", Key: "k"}, {State: event.Pending}} {
		before, n := rowsRead(), 0
		for _, err := range r.Events(t.Context(), q) {
			require.NoError(t, err)
			if n++; n == listed {
				break
			}
		}
		assert.Equal(t, listed, n)
		assert.Less(t, rowsRead()-before, 5*listed, "%+v", q)
	}
}
