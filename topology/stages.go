package topology

import (
	"context"
	"slices"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/engine"
	"github.com/braid-go/braid/message"
)

const nilHandler = "its function is nil"

// Read declares a source: it decodes the records of src into messages on out, and
// commits each once all the work derived from it is done. A record that cannot be
// decoded is a failure of this stage.
func Read[T any](name string, src connector.Source, c codec.Codec[T], out Channel[T]) Stage[[]byte] {
	return Stage[[]byte]{engine.Read(name, src, c, out.erased)}.faultIf(src == nil || c == nil, "its source or its codec is nil")
}

// Write declares a sink: it encodes the messages of in, and is done with each
// when the destination has confirmed it. The record's key, headers and time carry
// over unless the message's [message.Target] changes them.
func Write[T any](name string, in Channel[T], c codec.Codec[T], sink connector.Sink) Stage[T] {
	return Stage[T]{engine.Write(name, in.erased, c, sink)}.faultIf(sink == nil || c == nil, "its sink or its codec is nil")
}

// Map declares a stage that replaces each message's payload. The message keeps
// its identity and its metadata.
func Map[I, O any](name string, in Channel[I], out Channel[O], fn func(context.Context, I) (O, error)) Stage[I] {
	return Stage[I]{engine.Map(name, in.erased, out.erased, fn)}.faultIf(fn == nil, nilHandler)
}

// MapWith is like [Map] for a method of a value that get finds for each message,
// such as that of a message scope:
//
//	topology.MapWith("price", in, out, scope.Get, (*Checkout).Price)
func MapWith[V, I, O any](name string, in Channel[I], out Channel[O], get func(message.Envelope) (V, error), method func(V, context.Context, I) (O, error)) Stage[I] {
	return Stage[I]{engine.MapWith(name, in.erased, out.erased, get, method)}.faultIf(get == nil || method == nil, nilHandler)
}

// MapMessage is like [Map] for a function that needs the whole message, to read
// or add metadata or to take a staged acknowledgement. It returns its input, changed
// or not (see [message.WithPayload]), or a child of it.
func MapMessage[I, O any](name string, in Channel[I], out Channel[O], fn func(context.Context, message.Message[I]) (message.Message[O], error)) Stage[I] {
	return Stage[I]{engine.MapMessage(name, in.erased, out.erased, fn)}.faultIf(fn == nil, nilHandler)
}

// Filter declares a stage that passes on the messages for which keep is true.
// The others have succeeded.
func Filter[T any](name string, in, out Channel[T], keep func(message.Message[T]) bool) Stage[T] {
	return Stage[T]{engine.Filter(name, in.erased, out.erased, keep)}.faultIf(keep == nil, nilHandler)
}

// Process declares a stage that emits any number of messages for each input: to
// out, and to the channels given to [Stage.AlsoTo]. The input is done when fn has
// returned nil and all that it emitted is done.
//
// Outputs go on as they are emitted. Under [Stage.Retry] or [Stage.Timeout] they
// wait until the attempt has succeeded, so that a failed one leaves none behind.
func Process[I, O any](name string, in Channel[I], out Channel[O], fn func(context.Context, message.Message[I], message.Emitter[O]) error) Stage[I] {
	return Stage[I]{engine.Process(name, in.erased, out.erased, fn)}.faultIf(fn == nil, nilHandler)
}

// Consume declares a stage with no output, such as one that updates a database.
// A message is done when fn returns nil.
func Consume[T any](name string, in Channel[T], fn func(context.Context, message.Message[T]) error) Stage[T] {
	return Stage[T]{engine.Consume(name, in.erased, fn)}.faultIf(fn == nil, nilHandler)
}

// Case is one way out of a [Route].
type Case[T any] struct {
	match func(message.Message[T]) bool
	out   Channel[T]
}

// When is the case of the messages for which match is true.
func When[T any](match func(message.Message[T]) bool, out Channel[T]) Case[T] {
	return Case[T]{match, out}
}

// Otherwise is the case of every message. It comes last.
func Otherwise[T any](out Channel[T]) Case[T] {
	return When(func(message.Message[T]) bool { return true }, out)
}

// Route declares a stage that sends each message to the channel of the first case
// that matches it. A message that matches none is a permanent failure.
func Route[T any](name string, in Channel[T], cases ...Case[T]) Stage[T] {
	var (
		outs    []engine.Channel
		matches = make([]func(message.Message[T]) bool, len(cases))
		to      = make([]int, len(cases))
	)
	for i, c := range cases {
		outs, to[i] = withChannel(outs, c.out.erased)
		matches[i] = c.match
	}
	return Stage[T]{engine.Route(name, in.erased, outs, matches, to)}.
		faultIf(len(cases) == 0, "it has no cases: add some with When").
		faultIf(slices.ContainsFunc(cases, func(c Case[T]) bool { return c.match == nil }), nilHandler)
}

// withChannel returns a list that has ch once, and where. It does not modify channels.
func withChannel(channels []engine.Channel, ch engine.Channel) ([]engine.Channel, int) {
	if i := slices.IndexFunc(channels, func(c engine.Channel) bool { return c.Name == ch.Name && c.Type == ch.Type }); i >= 0 {
		return channels, i
	}
	return append(slices.Clip(channels), ch), len(channels)
}
