package sqlstore

import (
	"context"
	"math"
	"time"
)

// Purge implements [store.Store].
func (s *Store) Purge(ctx context.Context, before time.Time, limit int) (more bool, err error) {
	for _, purge := range []func(context.Context, int64, int) (bool, error){s.purgeEvents, s.purgeMarks, s.purgeKeys} {
		left, err := purge(ctx, before.UnixMilli(), limit)
		if err != nil {
			return false, err
		}
		more = more || left
	}
	return more, nil
}

// purgeEvents goes on where a full batch stopped, so that a run of calls does not pass over
// the spared events in each. Only a call that has looked from the start reports the end.
func (s *Store) purgeEvents(ctx context.Context, before int64, limit int) (more bool, err error) {
	type row struct {
		id     string
		stored int64
	}
	from := s.purged.Swap(0)
	resumed := from != 0 && from < before
	if !resumed {
		from = math.MinInt64
	}
	rows, err := collectIndexed(ctx, s, func(r *row) []any { return []any{&r.id, &r.stored} }, s.sql(`
		SELECT id, stored_at FROM braid_events e {index by_age} WHERE stored_at >= ? AND stored_at < ?
		AND (SELECT 1 FROM braid_deliveries d {index by_event} WHERE d.event_id = e.id LIMIT 1) IS NULL
		AND (SELECT 1 FROM braid_subscriptions s {index by_version} WHERE s.event_key = e.event_key AND s.version < e.version LIMIT 1) IS NULL
		ORDER BY stored_at LIMIT ?`, from, before, limit))
	if err != nil {
		return false, err
	}
	ids := make([]string, len(rows))
	for i, r := range rows {
		ids[i] = r.id
	}
	_, err = s.exec(ctx, append(
		s.withNames("DELETE FROM braid_events WHERE id "+list, ids),
		s.withNames("DELETE FROM braid_history WHERE event_id "+list, ids)...)...)
	if err == nil && len(rows) == limit && limit > 0 {
		s.purged.Store(rows[limit-1].stored)
	}
	return resumed || len(rows) == limit, err
}

func (s *Store) purgeMarks(ctx context.Context, before int64, limit int) (more bool, err error) {
	var handler, id string
	found, byHandler := 0, map[string][]string{}
	query := s.sql(`SELECT handler_name, event_id FROM braid_marks m {index by_age} WHERE marked_at < ?
		AND (SELECT 1 FROM braid_deliveries d {index by_event} WHERE d.event_id = m.event_id LIMIT 1) IS NULL
		ORDER BY marked_at LIMIT ?`, before, limit)
	err = s.indexed(ctx, func(ctx context.Context) error {
		return s.scan(ctx, query, []any{&handler, &id}, func() bool {
			found, byHandler[handler] = found+1, append(byHandler[handler], id)
			return true
		})
	})
	if err != nil {
		return false, err
	}
	var deletes []statement
	for handler, ids := range byHandler {
		// The sum keeps MySQL from the index of ages, where it would wait for open transactions.
		deletes = append(deletes, s.withNames(
			"DELETE FROM braid_marks WHERE marked_at + 0 < ? AND handler_name = ? AND event_id "+list, ids, before, handler)...)
	}
	_, err = s.exec(ctx, deletes...)
	return found == limit, err
}

func (s *Store) purgeKeys(ctx context.Context, before int64, limit int) (more bool, err error) {
	const old = " WHERE version = 0 AND locked_at < ?"
	keys, err := collect(ctx, s, column[string], s.sql("SELECT event_key FROM braid_event_keys"+old+" LIMIT ?", before, limit))
	if err != nil {
		return false, err
	}
	deleted, err := changeUnlocked(ctx, s, keys, s.withNames, selectKeys,
		"DELETE FROM braid_event_keys"+old+" AND event_key "+list, before)
	// If all are locked, another call would only find the same.
	return len(keys) == limit && deleted > 0, err
}
