package store

import (
	"context"
	"time"
)

// Event is an event as it was published. It never changes.
type Event struct {
	ID, Type string
	// Key is empty if the event has none.
	Key string
	// Version is the event's place among those of its key, or 0 if it has none.
	Version int64
	// Stored is when it was appended.
	Stored time.Time
	// Routes are those that it has, or had, a delivery for. Consumers are the services
	// that owe a receipt. Their names contain no comma.
	Routes, Consumers []string
	// Record is the event in the bus's own encoding.
	Record []byte
}

// Step is one line of an event's history.
type Step struct {
	EventID string
	At      time.Time
	// What is a short word for what happened.
	What string
	// Route, Consumer and Err may be empty. Err has at most 1,024 bytes.
	Route, Consumer, Err string
}

// Entry is all that is stored about an event.
type Entry struct {
	Event
	// Deliveries are those that have not finished, in the order of their Seq.
	Deliveries []Delivery
	// History is in the order in which it was noted.
	History []Step
}

// Position is an event's place in the order of [Log.List]: by Stored, and then by ID.
type Position struct {
	Stored time.Time
	ID     string
}

// Filter selects events. A field that is zero selects all.
type Filter struct {
	Type, Key string
	// After selects the events at later positions.
	After Position
	// Before selects the events that were stored in an earlier millisecond.
	Before time.Time
}

// Log is the events and their history.
type Log interface {
	// LockKey locks a key until the transaction ends, adds step to its version, and returns
	// that. A new key is at version 0. The step is 0, 1, or -1 to give back a version that the
	// transaction has just taken. After a 1 the subscriptions to the key become due, once the
	// transaction has committed.
	LockKey(ctx context.Context, key string, step int64, at time.Time) (version int64, err error)
	// Latest returns a key's version, as [Log.Versions] would see it. It takes no lock.
	Latest(ctx context.Context, key string) (version int64, err error)
	// Append stores an event, and a pending delivery for each of its routes. It is
	// called in a transaction, which [ErrExists] leaves usable. If the event has a key and
	// routes but no version, Append first locks the key, as LockKey does with a step of 0.
	Append(ctx context.Context, e Event) error
	// Load returns the entries of those events that exist, in any order.
	Load(ctx context.Context, ids ...string) ([]Entry, error)
	// List returns the positions of the first limit events that a filter selects, in order.
	List(ctx context.Context, f Filter, limit int) ([]Position, error)
	// Versions returns up to limit events of a key above a version, lowest first.
	Versions(ctx context.Context, key string, above int64, limit int) ([]Event, error)
	// Note adds to the history of events.
	Note(ctx context.Context, steps ...Step) error
}
