package event

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/braid-go/braid/event/store"
)

// ErrNotFound reports an event that is not in the store: it never was, or has been cleaned up.
var ErrNotFound = errors.New("the store has no such event")

// State is where an event stands on one route.
type State string

// The states.
const (
	// Pending is in the outbox, and is about to be sent.
	Pending State = "pending"
	// Retrying has failed, and will be tried again. Later events of its key wait for it.
	Retrying State = "retrying"
	// Awaiting has reached the broker, and lacks a receipt.
	Awaiting State = "awaiting"
	// Parked has run out of attempts, and waits for [Bus.Retry] or [Bus.Discard].
	Parked State = "parked"
	// Finished has met its guarantee.
	Finished State = "finished"
	// Discarded was given up by [Bus.Discard].
	Discarded State = "discarded"
)

var states = map[store.State]State{store.Pending: Pending, store.Retrying: Retrying, store.Awaiting: Awaiting, store.Parked: Parked}

// Delivery is a stored event on one route.
type Delivery struct {
	EventID, Route string
	State          State
	// Attempts counts the sends so far. It is 0 once the delivery has ended.
	Attempts int
	// Due is when it will be tried again, if it is retrying or awaiting.
	Due time.Time
	// Err is why it last failed. It also names each consumer whose last receipt was of a failure, with the cause.
	Err string
}

// Step is a line of an event's history. What is "stored", "sent", "failed", "handled",
// "parked", "retried" or "discarded". A send that finishes its delivery leaves no line.
type Step = store.Step

// Status says whether an event was saved, delivered and handled.
type Status struct {
	// Event has no payload if its type is not registered, or it cannot be decoded.
	Event Event[any]
	// Deliveries has an element for each route, unless the event was sent directly.
	Deliveries []Delivery
	// Owing are the consumers that have not reported success.
	Owing []string
	// History is oldest first.
	History []Step
}

// Finished reports whether the event has met its guarantee on every route.
func (s Status) Finished() bool {
	return !slices.ContainsFunc(s.Deliveries, func(d Delivery) bool { return d.State != Finished })
}

func (b *Bus) load(ctx context.Context, id string) (store.Entry, error) {
	if b.config.Store == nil {
		return store.Entry{}, errNoStore
	}
	if store.CheckName("", id) == nil {
		entries, err := b.config.Store.Load(ctx, id)
		if err != nil {
			return store.Entry{}, err
		}
		if len(entries) > 0 {
			return entries[0], nil
		}
	}
	return store.Entry{}, fmt.Errorf("%w: %q", ErrNotFound, id)
}

// Status returns the state and the history of a stored event, or [ErrNotFound].
func (b *Bus) Status(ctx context.Context, id string) (Status, error) {
	e, err := b.load(ctx, id)
	if err != nil {
		return Status{}, err
	}
	return b.status(ctx, e), nil
}

func (b *Bus) status(ctx context.Context, e store.Entry) Status {
	s := Status{Deliveries: deliveries(e), Owing: owing(e), History: append([]Step{{EventID: e.ID, At: e.Stored, What: stepStored}}, e.History...)}
	if _, s.Event, _ = b.open(ctx, e.Event); s.Event.ID == "" { // The status of an event that is damaged matters most.
		s.Event.Attributes = Attributes{ID: e.ID, Type: e.Type, Key: e.Key, Version: e.Version}
	}
	return s
}

func deliveries(e store.Entry) (all []Delivery) {
	for _, route := range e.Routes {
		d := Delivery{EventID: e.ID, Route: route, State: Finished}
		if i := slices.IndexFunc(e.Deliveries, func(d store.Delivery) bool { return d.Route == route }); i >= 0 {
			row := e.Deliveries[i]
			d.State, d.Attempts, d.Due, d.Err = states[row.State], row.Attempts, row.Due, withRefusals(row.Err, route, e)
		} else if slices.ContainsFunc(e.History, func(s Step) bool { return s.What == stepDiscarded && s.Route == route }) {
			d.State = Discarded
		}
		all = append(all, d)
	}
	return all
}

// Retry sends an event now along each route on which it has not finished, with all its attempts anew.
func (b *Bus) Retry(ctx context.Context, id string) error {
	defer b.Wake()
	return b.intervene(ctx, id, stepRetried, func(ctx context.Context, d store.Delivery) error {
		_, err := b.config.Store.Move(ctx, d.Progress, store.Progress{}, d.Seq)
		return err
	})
}

// Discard gives up an event on each route on which it has not finished, so that the later
// events of its key go on. A send that is under way may still arrive.
func (b *Bus) Discard(ctx context.Context, id string) error {
	defer b.Wake()
	return b.intervene(ctx, id, stepDiscarded, func(ctx context.Context, d store.Delivery) error {
		return b.config.Store.Finish(ctx, d.Seq)
	})
}

func (b *Bus) intervene(ctx context.Context, id, what string, change func(context.Context, store.Delivery) error) error {
	return b.Transact(ctx, func(ctx context.Context) error {
		e, err := b.load(ctx, id)
		for _, d := range e.Deliveries {
			if err == nil {
				err = change(ctx, d)
			}
			if err == nil {
				err = b.config.Store.Note(ctx, Step{EventID: id, At: time.Now(), What: what, Route: d.Route})
			}
		}
		return err
	})
}

// Backlog is the deliveries of one route that have not finished.
type Backlog struct {
	// Counts has their number in each state.
	Counts map[State]int
	// Age is that of the oldest that is pending or retrying, or zero if none is.
	Age time.Duration
}

// Backlog returns the backlog of each route that has one, also of a route that this bus lacks.
func (b *Bus) Backlog(ctx context.Context) (map[string]Backlog, error) {
	if b.config.Store == nil {
		return nil, errNoStore
	}
	tallies, err := b.config.Store.Backlog(ctx)
	routes := map[string]Backlog{}
	for _, t := range tallies {
		route := routes[t.Route]
		if route.Counts == nil {
			route.Counts = map[State]int{}
		}
		if route.Counts[states[t.State]] = t.Count; t.State <= store.Retrying {
			route.Age = max(route.Age, time.Since(t.Oldest))
		}
		routes[t.Route] = route
	}
	return routes, err
}
