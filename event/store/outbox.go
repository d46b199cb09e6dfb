package store

import (
	"context"
	"time"
)

// State is where a delivery stands. One that has finished is deleted. The values are stored.
type State uint8

// The states.
const (
	// Pending is to be sent.
	Pending State = iota
	// Retrying has failed, and holds back the pending deliveries of its key and route.
	Retrying
	// Awaiting has been sent, and lacks a receipt.
	Awaiting
	// Parked has run out of attempts.
	Parked
)

// Progress is the part of a delivery that changes. A new delivery has the zero value.
type Progress struct {
	State    State
	Attempts int
	// Due is when a retrying or awaiting delivery is to be looked at again.
	Due time.Time
	// Err is the last failure, in at most 1,024 bytes.
	Err string
}

// Delivery is an event on its way along one route.
type Delivery struct {
	// Seq identifies the delivery, and is never used again. It is higher than that of
	// any delivery that was committed before this one was appended.
	Seq            int64
	EventID, Route string
	Progress
}

// Parcel is what it takes to send a pending delivery.
type Parcel struct {
	Seq      int64
	Attempts int
	// Record is the event's. The receiver may keep it.
	Record []byte
}

// Tally counts the deliveries of one route in one state.
type Tally struct {
	Route string
	State State
	Count int
	// Oldest is when the event of the oldest was stored.
	Oldest time.Time
}

// Outbox is the deliveries.
type Outbox interface {
	// Lease gives a route to holder until a time, unless at now another holder has it.
	// It reports whether holder has the route.
	Lease(ctx context.Context, route, holder string, now, until time.Time) (bool, error)
	// Pending yields a route's first limit pending deliveries in the order of their Seq,
	// all as of one moment, until yield returns false. It leaves out those whose key
	// is not empty and has a retrying delivery on the route. yield does not call the store.
	Pending(ctx context.Context, route string, limit int, yield func(Parcel) bool) error
	// Due returns up to limit retrying or awaiting deliveries of a route that are due at now.
	Due(ctx context.Context, route string, now time.Time, limit int) ([]Delivery, error)
	// Deliveries returns the first limit deliveries in a state above a Seq, in the order of their Seq.
	Deliveries(ctx context.Context, state State, above int64, limit int) ([]Delivery, error)
	// Move sets the progress of those deliveries that still have the State and the
	// Attempts of from, and returns how many that is.
	Move(ctx context.Context, from, to Progress, seqs ...int64) (int, error)
	// Finish deletes those deliveries that exist. There may be tens of thousands.
	Finish(ctx context.Context, seqs ...int64) error
	// Backlog counts the deliveries. It leaves out the tallies that are empty.
	Backlog(ctx context.Context) ([]Tally, error)
}
