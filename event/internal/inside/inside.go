// Package inside is what package projection needs of a bus, and programs do not.
package inside

import (
	"context"
	"reflect"
	"sync/atomic"

	"github.com/braid-go/braid/event/store"
)

// Bus is the inside of an event.Bus. E is event.Event[any].
type Bus[E any] struct {
	// Store is nil if the bus has none.
	Store store.Store
	// Woken returns a channel that the next wake-up closes, also one from another instance.
	Woken func() <-chan struct{}
	// Open returns the event that a store holds, whose payload is nil if its type is not
	// registered. The context continues the event's trace and its process.
	Open func(context.Context, store.Event) (context.Context, E, error)
	// Type describes a registered type. The name of any other is empty.
	Type func(reflect.Type) (name string, versioned bool)
}

// Of returns the [Bus] of an *event.Bus. Package event sets it.
var Of func(bus any) any

type workKey struct{}

// WatchWork returns a context for a transaction, and the flag that [NoteWork] sets.
func WatchWork(ctx context.Context) (context.Context, *atomic.Bool) {
	made := new(atomic.Bool)
	return context.WithValue(ctx, workKey{}, made), made
}

// NoteWork says that ctx's transaction has made work for a relay or a projection. If a bus
// began it, that wakes them after the commit.
func NoteWork(ctx context.Context) {
	if made, ok := ctx.Value(workKey{}).(*atomic.Bool); ok {
		made.Store(true)
	}
}
