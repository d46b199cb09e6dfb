package archive

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/message"
)

var (
	eventTable   = table{"braid_archive_events", eventColumns + ", status", "text, text, text, bigint, boolean, bigint, text, text"}
	payloadTable = table{name: "braid_archive_payloads", columns: "id, payload, metadata"}
	// documentTable is payloadTable on PostgreSQL.
	documentTable = table{payloadTable.name, payloadTable.columns + ", document", "text, bytea, bytea, jsonb"}

	errExpired = ack.Unavailable(errors.New("an event has expired while it was being updated"))
)

func (e *event) row() []any {
	return []any{e.id, e.typ, e.source, e.at, e.original, e.size, e.outcomes.text(), string(e.status())}
}

// store writes a batch in one transaction. Writing it again changes nothing.
//
// Instances cannot deadlock, since each takes its locks in the same order: the new events
// by ID, the existing events by ID, and the counts by their key. A payload or a dead letter
// is written only under the lock of its event.
func (a *Archive) store(ctx context.Context, r *routes, batch iter.Seq[message.Record]) (err error) {
	events, contents := map[string]*event{}, map[string]content{}
	var letters [][]any
	fresh := false
	for record := range batch {
		if !fresh && needsRoutes(record) { // Its pipeline may have been deployed since the routes were read.
			if r, err = a.routes(ctx); err != nil {
				return err
			}
			fresh = true
		}
		if record, err = a.restore(ctx, r, record); err != nil {
			return err
		}
		s := r.interpret(record)
		e := events[s.id]
		if s.original && (e == nil || !e.original) {
			contents[s.id] = s.content
		}
		if e != nil {
			e.merge(&s.event)
		} else {
			events[s.id] = &s.event
		}
		if s.letter != nil {
			letters = append(letters, s.letter.row())
		}
	}
	into, payloads := a.payloadRows(contents)
	return a.db.Transact(ctx, func(ctx context.Context) error {
		counts := tally{}
		if err := a.addEvents(ctx, events, counts); err != nil {
			return err
		}
		if err := a.updateEvents(ctx, events, counts); err != nil {
			return err
		}
		if _, err := a.insert(ctx, into, payloads, "ON CONFLICT DO NOTHING"); err != nil {
			return err
		}
		if _, err := a.insert(ctx, letterTable, letters, "ON CONFLICT DO NOTHING"); err != nil {
			return err
		}
		return a.addCounts(ctx, counts)
	})
}

// addEvents inserts the events that are new, and takes them out of the map.
func (a *Archive) addEvents(ctx context.Context, events map[string]*event, counts tally) error {
	rows := make([][]any, 0, len(events))
	for _, id := range slices.Sorted(maps.Keys(events)) {
		rows = append(rows, events[id].row())
	}
	added, err := a.insert(ctx, eventTable, rows, "ON CONFLICT DO NOTHING RETURNING id")
	for _, id := range added {
		counts[events[id].kind()]++
		delete(events, id)
	}
	return err
}

// updateEvents merges events into those that are stored.
func (a *Archive) updateEvents(ctx context.Context, events map[string]*event, counts tally) error {
	if len(events) == 0 {
		return nil
	}
	stored, err := a.events(ctx, where(among(a.db, slices.Collect(maps.Keys(events)))), "ORDER BY id"+a.locking(waiting))
	if err != nil {
		return err
	}
	if len(stored) < len(events) {
		return errExpired
	}
	var rows [][]any
	for _, e := range stored {
		if before := e.kind(); e.merge(events[e.id]) {
			counts[before]--
			counts[e.kind()]++
			rows = append(rows, e.row())
		}
	}
	_, err = a.insert(ctx, eventTable, rows, `ON CONFLICT (id) DO UPDATE SET
		type = excluded.type, source = excluded.source, occurred_at = excluded.occurred_at, original = excluded.original,
		size = excluded.size, outcomes = excluded.outcomes, status = excluded.status`)
	return err
}

func (a *Archive) events(ctx context.Context, f filter, ending string) ([]event, error) {
	return database.List(ctx, a.db, (*event).columns, selectEvents(f, ending), f.args...)
}

func selectEvents(f filter, ending string) string {
	return "SELECT " + eventColumns + " FROM braid_archive_events" + f.String() + ending
}

func (a *Archive) payloadRows(contents map[string]content) (into table, rows [][]any) {
	into = payloadTable
	for _, id := range slices.Sorted(maps.Keys(contents)) {
		c := contents[id]
		row := []any{id, c.payload, c.metadata}
		if a.db.IsPostgres() {
			var document []byte
			if fitsJSONB(c.payload) {
				document = c.payload
			}
			into, row = documentTable, append(row, document)
		}
		rows = append(rows, row)
	}
	return into, rows
}
