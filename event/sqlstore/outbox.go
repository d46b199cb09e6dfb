package sqlstore

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/braid-go/braid/event/store"
)

// States are literals in these statements, since a partial index serves no parameter.

const selectDeliveries = "SELECT seq, event_id, route, state, attempts, due_at, failure FROM braid_deliveries"

func deliveryFields(d *store.Delivery) []any {
	return []any{&d.Seq, &d.EventID, &d.Route, &d.State, &d.Attempts, instant{&d.Due}, &d.Err}
}

// Lease implements [store.Outbox].
func (s *Store) Lease(ctx context.Context, route, holder string, now, until time.Time) (bool, error) {
	// MySQL's second assignment sees the first one's result, and comes to the same.
	const free = "CASE WHEN braid_leases.holder = {new holder} OR braid_leases.expires_at <= ?"
	var has string
	err := s.upsert(ctx, "braid_leases", "route", "holder", &has, `
		INSERT INTO braid_leases (route, holder, expires_at) VALUES (?, ?, ?) {upsert route}
		holder = `+free+` THEN {new holder} ELSE braid_leases.holder END,
		expires_at = `+free+` THEN {new expires_at} ELSE braid_leases.expires_at END`,
		route, holder, until.UnixMilli(), now.UnixMilli(), now.UnixMilli())
	return err == nil && has == holder, err
}

// Pending implements [store.Outbox].
func (s *Store) Pending(ctx context.Context, route string, limit int, yield func(store.Parcel) bool) error {
	query := s.sql(`SELECT seq, attempts, record FROM braid_deliveries {index by_route}
		WHERE {route} AND state = 0 AND event_key NOT IN ({set
			SELECT event_key FROM braid_deliveries {index by_due}
			WHERE route = ? AND state IN (1, 2) AND state = 1 AND event_key <> ''})
		ORDER BY route, seq LIMIT ?`, route, route, route, limit)
	var (
		seq, attempts int64 // database/sql would fill an int by way of a string
		record        []byte
	)
	return s.indexed(ctx, func(ctx context.Context) error {
		return s.scan(ctx, query, []any{&seq, &attempts, &record}, func() bool {
			return yield(store.Parcel{Seq: seq, Attempts: int(attempts), Record: record})
		})
	})
}

// Due implements [store.Outbox].
func (s *Store) Due(ctx context.Context, route string, now time.Time, limit int) ([]store.Delivery, error) {
	return collectIndexed(ctx, s, deliveryFields, s.sql(selectDeliveries+` {index by_due}
		WHERE route = ? AND state IN (1, 2) AND due_at <= ? LIMIT ?`, route, now.UnixMilli(), limit))
}

// Deliveries implements [store.Outbox].
func (s *Store) Deliveries(ctx context.Context, state store.State, above int64, limit int) ([]store.Delivery, error) {
	return collectIndexed(ctx, s, deliveryFields,
		s.sql(selectDeliveries+" {index by_state} WHERE state = "+strconv.Itoa(int(state))+" AND seq > ? ORDER BY seq LIMIT ?", above, limit))
}

// Move implements [store.Outbox].
func (s *Store) Move(ctx context.Context, from, to store.Progress, seqs ...int64) (int, error) {
	due := nullable(to.Due)
	if to.State == store.Retrying || to.State == store.Awaiting {
		due = to.Due.UnixMilli() // even the zero time, which is long past
	}
	// The sum keeps the planner from an index of states, and on the primary key.
	const unmoved = " WHERE state + 0 = ? AND attempts = ? AND seq " + list
	updates := s.withNumbers("UPDATE braid_deliveries {index PRIMARY} SET state = ?, attempts = ?, due_at = ?, failure = ?"+unmoved,
		seqs, int64(to.State), to.Attempts, due, to.Err, int64(from.State), from.Attempts)
	if from.State != to.State || from.Attempts != to.Attempts {
		moved, err := s.exec(ctx, updates...)
		return int(moved), err
	}
	// MySQL does not count a row that an update leaves as it was.
	var matched []int64
	err := s.transact(ctx, func(ctx context.Context) (err error) {
		matched, err = collect(ctx, s, column[int64], s.withNumbers(
			"SELECT seq FROM braid_deliveries {index PRIMARY}"+unmoved+" {lock}", seqs, int64(from.State), from.Attempts)...)
		if err == nil {
			_, err = s.exec(ctx, updates...)
		}
		return err
	})
	return len(matched), err
}

// longRun is how many consecutive deliveries are worth a statement that descends the index only once.
const longRun = 256

// Finish implements [store.Outbox].
func (s *Store) Finish(ctx context.Context, seqs ...int64) error {
	if len(seqs) == 0 {
		return nil
	}
	if s.dialect.finishAll != "" {
		_, err := s.exec(ctx, s.sql(s.dialect.finishAll, "["+joinNumbers(seqs)+"]"))
		return err
	}
	var (
		deletes []statement
		singles []int64
	)
	for rest := slices.Sorted(slices.Values(seqs)); len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n] == rest[n-1]+1 {
			n++
		}
		if n >= longRun {
			deletes = append(deletes, s.sql("DELETE FROM braid_deliveries WHERE seq BETWEEN ? AND ?", rest[0], rest[n-1]))
		} else {
			singles = append(singles, rest[:n]...)
		}
		rest = rest[n:]
	}
	deletes = append(deletes, s.withNumbers("DELETE FROM braid_deliveries WHERE seq "+list, singles)...)
	return s.indexed(ctx, func(ctx context.Context) error {
		_, err := s.exec(ctx, deletes...)
		return err
	})
}

// Backlog implements [store.Outbox].
func (s *Store) Backlog(ctx context.Context) ([]store.Tally, error) {
	fields := func(t *store.Tally) []any { return []any{&t.Route, &t.State, &t.Count, instant{&t.Oldest}} }
	return collect(ctx, s, fields, s.sql("SELECT route, state, COUNT(*), MIN(stored_at) FROM braid_deliveries GROUP BY route, state"))
}
