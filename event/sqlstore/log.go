package sqlstore

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/braid-go/braid/event/store"
)

const (
	eventColumns   = "id, event_type, event_key, version, stored_at, routes, consumers, record"
	stepColumns    = "event_id, noted_at, what, route, consumer, failure"
	intoEvents     = "INSERT {ignore} INTO braid_events (" + eventColumns + ")"
	insertEvent    = intoEvents + " VALUES (?, ?, ?, ?, ?, ?, ?, ?) {orNothing}"
	insertDelivery = "INSERT INTO braid_deliveries (event_id, route, event_key, stored_at, record)"

	// Only a key with no version needs the time. To change the row of another would put its
	// latest version into a MySQL snapshot that lacks the events.
	lockKey = `INSERT INTO braid_event_keys (event_key, version, changed, locked_at) VALUES (?, ?, ?, ?) {upsert event_key}
		version = braid_event_keys.version + {new version},
		changed = braid_event_keys.changed | {new changed},
		locked_at = CASE WHEN braid_event_keys.version = 0 THEN {new locked_at} ELSE braid_event_keys.locked_at END`
)

func eventFields(e *store.Event) []any {
	return []any{&e.ID, &e.Type, &e.Key, &e.Version, instant{&e.Stored}, names{&e.Routes}, names{&e.Consumers}, &e.Record}
}

func stepFields(s *store.Step) []any {
	return []any{&s.EventID, instant{&s.At}, &s.What, &s.Route, &s.Consumer, &s.Err}
}

// LockKey implements [store.Log].
func (s *Store) LockKey(ctx context.Context, key string, step int64, at time.Time) (version int64, err error) {
	err = s.upsert(ctx, "braid_event_keys", "event_key", "version", &version, lockKey, key, step, max(step, 0), at.UnixMilli())
	return version, err
}

// Latest implements [store.Log].
func (s *Store) Latest(ctx context.Context, key string) (version int64, err error) {
	err = s.scanOne(ctx, s.sql("SELECT version FROM braid_event_keys WHERE event_key = ?", key), &version)
	return version, err
}

// Append implements [store.Log].
func (s *Store) Append(ctx context.Context, e store.Event) error {
	stored, locks := e.Stored.UnixMilli(), e.Key != "" && len(e.Routes) > 0 && e.Version == 0
	args := []any{e.ID, e.Type, e.Key, e.Version, stored, joined(e.Routes), joined(e.Consumers), e.Record}
	return s.transact(ctx, func(ctx context.Context) (err error) {
		var inserted int64
		switch {
		case s.dialect.appendAll == "":
			inserted, err = s.appendInSteps(ctx, e, locks, args)
		case locks:
			err = s.scanOne(ctx, s.sql(s.dialect.lockAndAppendAll, slices.Concat([]any{e.Key, 0, 0, stored}, args[:2], args[3:])...), &inserted)
		default:
			err = s.scanOne(ctx, s.sql(s.dialect.appendAll, args...), &inserted)
		}
		if err == nil && inserted == 0 {
			return store.ErrExists
		}
		return err
	})
}

// appendInSteps is Append where one statement cannot write several tables. It counts the event.
func (s *Store) appendInSteps(ctx context.Context, e store.Event, locks bool, args []any) (inserted int64, err error) {
	stored := e.Stored.UnixMilli()
	if locks {
		if _, err := s.exec(ctx, s.sql(lockKey, e.Key, 0, 0, stored)); err != nil {
			return 0, err
		}
	}
	if inserted, err = s.exec(ctx, s.sql(insertEvent, args...)); err != nil || inserted == 0 {
		return 0, err
	}
	var deliveries []statement
	for _, route := range e.Routes {
		deliveries = append(deliveries, s.sql(insertDelivery+" VALUES (?, ?, ?, ?, ?)", e.ID, route, e.Key, stored, e.Record))
	}
	_, err = s.exec(ctx, deliveries...)
	return inserted, err
}

// manyIDs is the length of a list for which a planner that lacks statistics may read a whole table.
const manyIDs = 16

// Load implements [store.Log].
func (s *Store) Load(ctx context.Context, ids ...string) (entries []store.Entry, err error) {
	if len(ids) < manyIDs {
		return s.load(ctx, ids)
	}
	err = s.indexed(ctx, func(ctx context.Context) (err error) {
		entries, err = s.load(ctx, ids)
		return err
	})
	return entries, err
}

func (s *Store) load(ctx context.Context, ids []string) ([]store.Entry, error) {
	// An event commits with its deliveries, so reading it first finds none without them.
	events, err := collect(ctx, s, eventFields, s.withNames("SELECT "+eventColumns+" FROM braid_events WHERE id "+list, ids)...)
	if err != nil || len(events) == 0 {
		return nil, err
	}
	entries, found, byID := make([]store.Entry, len(events)), make([]string, len(events)), map[string]*store.Entry{}
	for i, e := range events {
		entries[i].Event, found[i], byID[e.ID] = e, e.ID, &entries[i]
	}

	// An order by seq alone could be had by reading all of the primary key.
	const ofEvents = " {index by_event} WHERE event_id " + list + " ORDER BY event_id, seq"
	deliveries, err := collect(ctx, s, deliveryFields, s.withNames(selectDeliveries+ofEvents, found)...)
	if err != nil {
		return nil, err
	}
	for _, d := range deliveries {
		byID[d.EventID].Deliveries = append(byID[d.EventID].Deliveries, d)
	}
	steps, err := collect(ctx, s, stepFields, s.withNames("SELECT "+stepColumns+" FROM braid_history"+ofEvents, found)...)
	if err != nil {
		return nil, err
	}
	for _, step := range steps {
		byID[step.EventID].History = append(byID[step.EventID].History, step)
	}
	return entries, nil
}

// List implements [store.Log]. It walks the index of the clean-up, since one of types or keys would slow every Append.
func (s *Store) List(ctx context.Context, f store.Filter, limit int) ([]store.Position, error) {
	after := f.After.Stored.UnixMilli()
	query := "SELECT stored_at, id FROM braid_events {index by_age} WHERE stored_at >= ? AND (stored_at > ? OR id > ?)"
	args := []any{after, after, f.After.ID}
	and := func(wanted bool, test string, arg any) {
		if wanted {
			query, args = query+" AND "+test, append(args, arg)
		}
	}
	and(!f.Before.IsZero(), "stored_at < ?", f.Before.UnixMilli())
	and(f.Type != "", "event_type = ?", f.Type)
	and(f.Key != "", "event_key = ?", f.Key)
	fields := func(p *store.Position) []any { return []any{instant{&p.Stored}, &p.ID} }
	return collectIndexed(ctx, s, fields, s.sql(query+" ORDER BY stored_at, id LIMIT ?", append(args, limit)...))
}

// Versions implements [store.Log].
func (s *Store) Versions(ctx context.Context, key string, above int64, limit int) ([]store.Event, error) {
	return collect(ctx, s, eventFields, s.sql("SELECT "+eventColumns+` FROM braid_events {index by_version}
		WHERE event_key = ? AND version > ? AND version > 0 ORDER BY version LIMIT ?`, key, above, limit))
}

// stepsAtOnce is the most steps in one statement.
const stepsAtOnce = 64

// Note implements [store.Log].
func (s *Store) Note(ctx context.Context, steps ...store.Step) error {
	var inserts []statement
	for chunk := range slices.Chunk(steps, stepsAtOnce) {
		var args []any
		for _, step := range chunk {
			args = append(args, step.EventID, step.At.UnixMilli(), step.What, step.Route, step.Consumer, step.Err)
		}
		values := strings.Repeat(", (?, ?, ?, ?, ?, ?)", len(chunk))[1:]
		inserts = append(inserts, s.sql("INSERT INTO braid_history ("+stepColumns+") VALUES"+values, args...))
	}
	_, err := s.exec(ctx, inserts...)
	return err
}

// Mark implements [store.Store].
func (s *Store) Mark(ctx context.Context, handler, eventID string, at time.Time) (first bool, err error) {
	inserted, err := s.exec(ctx, s.sql(
		"INSERT {ignore} INTO braid_marks (handler_name, event_id, marked_at) VALUES (?, ?, ?) {orNothing}",
		handler, eventID, at.UnixMilli()))
	return inserted == 1, err
}
