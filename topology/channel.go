package topology

import (
	"context"
	"fmt"

	"github.com/braid-go/braid/internal/engine"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/message"
)

// Channel names a stream of T between stages. It is only a declaration, and can
// be used in any number of topologies. Several stages may write to one channel,
// which is a fan-in; one reads it, unless it is a broadcast.
type Channel[T any] struct{ erased engine.Channel }

// NewChannel declares a channel that one stage reads.
func NewChannel[T any](name string) Channel[T] { return Channel[T]{engine.NewChannel[T](name, false)} }

// NewBroadcast declares a channel that any number of stages read. Each gets a
// child of every message, and the message waits for them all. The branches share
// the payload, so none may modify what it points to.
//
// The branches take turns on one goroutine. Give one a Buffer to run it beside the others.
func NewBroadcast[T any](name string) Channel[T] { return Channel[T]{engine.NewChannel[T](name, true)} }

// Name returns the channel's name.
func (c Channel[T]) Name() string { return c.erased.Name }

func (c Channel[T]) channel() engine.Channel { return c.erased }

// AnyChannel is a [Channel] of any type.
type AnyChannel interface {
	// Name returns the channel's name.
	Name() string
	channel() engine.Channel
}

// To returns an emitter for another channel of the stage that out belongs to,
// valid for as long as out is. The stage declares the channel with [Stage.AlsoTo].
func To[T, O any](ch Channel[T], out message.Emitter[O]) message.Emitter[T] {
	main, permit := envelope.Emitter[O](out).Parts()
	if main == nil {
		return message.Emitter[T]{}
	}
	port, ok := main.Sibling(ch.Name()).(envelope.Port[T])
	if !ok {
		port = undeclared[T, O]{main, ch.Name()}
	}
	return message.Emitter[T](envelope.NewEmitter(port, permit))
}

// undeclared is the port of a channel that its stage does not write to.
type undeclared[T, O any] struct {
	envelope.Port[O]
	channel string
}

func (u undeclared[T, O]) Emit(_ context.Context, permit envelope.Permit, _ envelope.Envelope, _ T) error {
	return u.Refuse(permit, fmt.Errorf("channel %q is not an output of this stage: declare it with AlsoTo", u.channel))
}
