// Package rx declares stages that are written with RxGo operators.
//
//	rx.Process("copy", in, out, func(s rx.Stream[string]) rx.Stream[string] {
//		return rx.FlatMap(s, parentAndChild).Delay(time.Second)
//	})
//
// Operators drop, delay and duplicate items, so an item cannot carry the duty to
// acknowledge. Instead each observable runs over one message, or one bounded
// batch. Its outputs descend from those inputs, its completion releases them, and
// an error, a panic or a cancellation fails them.
//
// The common operators are typed, and [Pipe] gives all the others.
package rx

import (
	"context"

	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

const defaultConcurrency = 256

// Process declares a stage that runs an observable over each message. build is
// called for every attempt, with a stream of that one message. The message is done
// when the stream that build returns has completed, and all its items are done.
//
// Unlike other stages it has a [topology.Stage.Concurrency] of 256 by default, so
// that one message's delay does not hold up the next. Messages with the same key
// still run one after the other.
func Process[I, O any](name string, in topology.Channel[I], out topology.Channel[O], build func(Stream[I]) Stream[O]) topology.Stage[I] {
	if build == nil {
		return topology.Process(name, in, out, nil)
	}
	return topology.Process(name, in, out, func(ctx context.Context, m message.Message[I], out message.Emitter[O]) error {
		return observe(ctx, m.Envelope, []message.Message[I]{m}, build, out.Emit)
	}).Concurrency(defaultConcurrency)
}

// ProcessBatch declares a stage that runs an observable over each batch, for
// operators that look at several messages, such as Distinct and Reduce. They see
// one batch at a time, and remember nothing of the last.
//
// Every output descends from the whole batch. One that is a message keeps its own
// metadata, and a plain value gets that of the batch, merged. A failure is handled
// as in [topology.Batch], which may run the observable again over parts of the batch.
func ProcessBatch[I, O any](name string, in topology.Channel[I], out topology.Channel[O], b topology.Batching, build func(Stream[I]) Stream[O]) topology.Stage[I] {
	if build == nil {
		return topology.ProcessBatch(name, in, out, b, nil)
	}
	return topology.ProcessBatch(name, in, out, b, func(ctx context.Context, b message.Batch[I], out message.Emitter[O]) error {
		return observe(ctx, b.Envelope, b.Messages, build, func(ctx context.Context, m message.Message[O]) error {
			return out.Emit(ctx, alsoOf(b.Envelope, m))
		})
	})
}
