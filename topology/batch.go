package topology

import (
	"context"
	"time"

	"github.com/braid-go/braid/internal/engine"
	"github.com/braid-go/braid/message"
)

// KindBatch is the kind of [Batch], [ProcessBatch] and [ConsumeBatch].
const KindBatch = Kind(engine.KindBatch)

// Batching says when a batch is complete. The zero value is 100 messages or 100 ms.
//
// A batch also goes early when no more can come for now: the pipeline stops, a
// partition is revoked, or a source has ended or is at its in-flight limit.
type Batching struct {
	// Count is the most messages in a batch. The default is 100.
	Count int
	// Bytes is the most bytes in a batch of several messages: those of the payloads
	// if they are []byte or string, and else of their records. Zero means no limit.
	Bytes int
	// Wait is how long the first message waits for others, if the stage is free by
	// then. The default is 100 ms.
	Wait time.Duration
	// PerKey gives each key batches of its own. The key is that of [Stage.Key], or else the broker's.
	PerKey bool
}

func batchStage[I any](n engine.Node, b Batching, noHandler bool) Stage[I] {
	return Stage[I]{n}.faultIf(noHandler, nilHandler).faultIf(b.Count < 0 || b.Bytes < 0 || b.Wait < 0, "Batching has a negative setting")
}

// Batch declares a stage that joins batches of messages into one each, with the
// payload that fn returns and their merged metadata. They settle when it has.
//
// fn may fail single messages with [message.Batch.Fail], and the output then
// descends from the others. If fn fails as a whole and has no attempts left, the
// stage halves the batch until it has found the messages at fault, so that only those
// are dead-lettered or skipped. Under the default policy, it does so for a permanent error.
//
// Under [Stage.Concurrency], the messages of one key are in one batch at a time, and stay in order.
func Batch[I, O any](name string, in Channel[I], out Channel[O], b Batching, fn func(context.Context, message.Batch[I]) (O, error)) Stage[I] {
	return batchStage[I](engine.Batch(name, in.erased, out.erased, engine.Batching(b), fn), b, fn == nil)
}

// ProcessBatch is like [Batch] for a function that emits any number of messages,
// such as a child of each item after a bulk look-up. A bare message becomes a child
// of the whole batch. The outputs go on when fn has returned nil.
func ProcessBatch[I, O any](name string, in Channel[I], out Channel[O], b Batching, fn func(context.Context, message.Batch[I], message.Emitter[O]) error) Stage[I] {
	return batchStage[I](engine.ProcessBatch(name, in.erased, out.erased, engine.Batching(b), fn), b, fn == nil)
}

// ConsumeBatch is like [Batch] for a function with no output: a sink for a
// database or a bulk API. The messages are done when fn returns nil.
func ConsumeBatch[T any](name string, in Channel[T], b Batching, fn func(context.Context, message.Batch[T]) error) Stage[T] {
	return batchStage[T](engine.ConsumeBatch(name, in.erased, engine.Batching(b), fn), b, fn == nil)
}
