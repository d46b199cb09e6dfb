// Package store is the contract between the event bus and a database.
//
// A store only holds rows: packages event and projection decide what becomes of
// them. Packages sqlstore and memstore implement the contract, and storetest
// checks any implementation.
//
// Every method is safe for concurrent use, and works in the transaction that its
// context carries, if there is one. An error that says that the database is out of
// reach, full or read-only is marked with ack.Unavailable. Times are kept to the millisecond. Names,
// IDs and keys are valid UTF-8 without NUL, have at most [MaxName] bytes, and are
// compared byte by byte: case and trailing spaces count.
package store

import (
	"context"
	"errors"
	"time"
)

// MaxName is the most bytes in a name, an ID or a key.
const MaxName = 255

// ErrExists reports an event whose ID is in the store already.
var ErrExists = errors.New("an event with that ID is stored already")

// Store keeps events, their deliveries and the subscriptions to them.
//
// It will gain no methods, and nor will the interfaces that it embeds. What a later version
// asks of a store will be an optional interface, so an implementation keeps working.
type Store interface {
	Log
	Outbox
	Subscriptions

	// Transact calls f with a context that carries a transaction, and commits that
	// if f returns nil. An error or a panic rolls it back. If ctx carries a
	// transaction already, f runs in that one, which its owner ends.
	Transact(ctx context.Context, f func(context.Context) error) error

	// Mark notes that a handler has dealt with an event, and reports whether that is
	// news. A second transaction that marks the same pair waits for the first to end.
	Mark(ctx context.Context, handler, eventID string, at time.Time) (first bool, err error)

	// Purge deletes rows from before a time that nothing awaits, at most limit of each
	// kind, and reports whether any kind may have more. The kinds are:
	//
	//   - events, with their history, that have no delivery and whose version is not
	//     above that of any subscription to their key;
	//   - marks whose event has no delivery;
	//   - keys whose version is 0, and that were last locked before that time.
	Purge(ctx context.Context, before time.Time, limit int) (more bool, err error)
}

// Wakeups tells other processes that there is work, so that they need not wait for
// their next poll. It is only a hint, and may lose any wake-up.
type Wakeups interface {
	// Notify wakes those who wait.
	Notify(ctx context.Context) error
	// Wait returns when some process has called Notify since the last Wait returned,
	// or may have. One goroutine calls it, in a loop, and again after an error.
	// When ctx is done it releases whatever it holds.
	Wait(ctx context.Context) error
}

type txKey struct{}

// WithTx returns a context that carries a store's transaction. It is for stores:
// programs use the typed function of theirs, such as sqlstore.WithTx.
func WithTx(ctx context.Context, tx any) context.Context { return context.WithValue(ctx, txKey{}, tx) }

// Tx returns the transaction that ctx carries, or nil.
func Tx(ctx context.Context) any { return ctx.Value(txKey{}) }
