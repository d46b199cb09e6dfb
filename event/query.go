package event

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/braid-go/braid/event/store"
)

// loadPage is how many entries are read at a time. Each may be as large as Config.MaxBytes.
const loadPage = 100

// Query selects stored events. A field that is zero selects all.
type Query struct {
	// Type is the name of their type, and Key their key.
	Type, Key string
	// From and To select the events that were stored at From or later, and before To. Both are cut to the millisecond.
	From, To time.Time
	// State selects the events that are in it on some route, or if it is [Finished], on every route.
	State State
}

// Events yields the status of each stored event that q selects, oldest first, and ends at an error.
// It reads a page at a time and holds no lock, so the loop may call [Bus.Retry] or [Bus.Discard].
// An event that is stored or changes its state meanwhile may be left out.
//
// With a State that is neither Finished nor Discarded it looks through the deliveries that have
// not ended. Otherwise it looks through the events between From and To, so narrow those in a large store.
func (b *Bus) Events(ctx context.Context, q Query) iter.Seq2[Status, error] {
	return func(yield func(Status, error) bool) {
		if err := b.search(ctx, q, func(e store.Entry) bool { return !q.selects(e) || yield(b.status(ctx, e), nil) }); err != nil {
			yield(Status{}, fmt.Errorf("list events: %w", err))
		}
	}
}

func (q Query) selects(e store.Entry) bool {
	from, to := q.From.Truncate(time.Millisecond), q.To.Truncate(time.Millisecond)
	switch {
	case q.Type != "" && e.Type != q.Type, q.Key != "" && e.Key != q.Key, e.Stored.Before(from), !to.IsZero() && !e.Stored.Before(to):
		return false
	case q.State == Finished:
		return Status{Deliveries: deliveries(e)}.Finished()
	}
	return q.State == "" || slices.ContainsFunc(deliveries(e), func(d Delivery) bool { return d.State == q.State })
}

// search visits the entries that q may select, until visit returns false.
func (b *Bus) search(ctx context.Context, q Query, visit func(store.Entry) bool) error {
	if b.config.Store == nil {
		return errNoStore
	}
	for stored, state := range states {
		if state == q.State {
			return searchOutbox(ctx, b.config.Store, stored, visit)
		}
	}
	if q.State != "" && q.State != Finished && q.State != Discarded {
		return fmt.Errorf("%q is not a state", q.State)
	}
	if store.CheckName("", q.Type) != nil || store.CheckName("", q.Key) != nil {
		return nil // No event has it.
	}
	return searchLog(ctx, b.config.Store, store.Filter{Type: q.Type, Key: q.Key, After: store.Position{Stored: q.From}, Before: q.To}, visit)
}

func searchLog(ctx context.Context, s store.Store, f store.Filter, visit func(store.Entry) bool) error {
	for {
		page, err := s.List(ctx, f, loadPage)
		if err != nil {
			return err
		}
		entries, err := entriesOf(ctx, s, page, func(p store.Position) string { return p.ID })
		if err != nil {
			return err
		}
		for _, f.After = range page {
			if e, ok := entries[f.After.ID]; ok && !visit(e) {
				return nil
			}
		}
		if len(page) < loadPage {
			return nil
		}
	}
}

func searchOutbox(ctx context.Context, s store.Store, state store.State, visit func(store.Entry) bool) error {
	visited := map[string]bool{} // the events that will come up again, for another route
	for above := int64(0); ; {
		page, err := s.Deliveries(ctx, state, above, loadPage)
		if err != nil {
			return err
		}
		entries, err := entriesOf(ctx, s, page, eventOf)
		if err != nil {
			return err
		}
		for _, d := range page {
			e, ok := entries[d.EventID]
			if above = d.Seq; ok && !visited[e.ID] && !visit(e) {
				return nil
			}
			delete(visited, d.EventID)
			if slices.ContainsFunc(e.Deliveries, func(other store.Delivery) bool { return other.Seq > d.Seq && other.State == state }) {
				visited[e.ID] = true
			}
		}
		if len(page) < loadPage {
			return nil
		}
	}
}

func eventOf(d store.Delivery) string { return d.EventID }

// entriesOf loads the events that rows refer to, by their IDs. It leaves out those that are gone.
func entriesOf[Row any](ctx context.Context, s store.Store, rows []Row, id func(Row) string) (map[string]store.Entry, error) {
	ids, byID := make([]string, len(rows)), map[string]store.Entry{}
	for i, row := range rows {
		ids[i] = id(row)
	}
	entries, err := s.Load(ctx, ids...)
	for _, e := range entries {
		byID[e.ID] = e
	}
	return byID, err
}
