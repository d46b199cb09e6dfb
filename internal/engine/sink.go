package engine

import (
	"cmp"
	"context"
	"reflect"
	"sync/atomic"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// Write declares a sink stage. Each of its workers opens the sink for itself.
func Write[T any](name string, in Channel, c codec.Codec[T], sink connector.Sink) Node {
	n := operator(name, KindSink, in, nil, func(w *worker) func(T) {
		wr, s, topic := newWriter(w), w.strand, w.stage.Info().Topic
		// The key's next message may go to another writer, which could overtake this one.
		takesTurns := w.stage.Concurrency > 1 && !w.stage.Unordered
		return attempts(w, func(ctx context.Context, payload T) (_ struct{}, err error) {
			if wr.awaitRoom(); s.node.Futile() {
				return struct{}{}, ack.ErrAbandoned
			}
			out := &wr.write
			out.Envelope, out.Topic, out.Value = w.envelope(), topic, nil
			tombstone := false
			if s.meta.Extended() {
				target, _ := metadata.Get[message.Target](s.meta)
				if err := target.Err(); err != nil {
					return struct{}{}, ack.Permanent(err)
				}
				out.Topic = cmp.Or(target.Topic, topic)
				tombstone = out.Envelope.Tombstone() && isZero(payload)
			}
			if !tombstone {
				if out.Value, err = c.Encode(ctx, out.Topic, payload); err != nil {
					return struct{}{}, codecError("encode", err)
				}
			}
			if err = wr.send(ctx, out); wr.latest.To != nil {
				// The write is asynchronous, so its ticket has the verdict, and the clock.
				if w.stopClock(); err != nil {
					wr.latest.Done(err)
				}
				return struct{}{}, nil
			}
			return struct{}{}, err
		}, func(struct{}) {
			if s.node.Release(); takesTurns {
				wr.awaitConfirmations()
			}
		})
	})
	n.Sink = sink
	return withCodec(n, c)
}

func isZero[T any](v T) bool { return reflect.ValueOf(&v).Elem().IsZero() }

// writer is the engine's side of a connector.Writer.
type writer struct {
	worker    *worker
	stage     *stage
	out       connector.Writer
	lock      *syncx.Lock // keeps the worker's writes and the repairs apart
	pipelined bool        // it has written asynchronously, so there may be repairs
	write     connector.Write
	latest    connector.Confirmation // of the attempt in progress, if it is asynchronous
	blocked   atomic.Bool            // it was on the same message the last two times that it was looked at
	ledger
}

func newWriter(w *worker) *writer {
	wr := &writer{worker: w, stage: w.stage, lock: syncx.NewLock()}
	wr.write.Later = wr.later
	wr.repairs = syncx.NewSerial(&w.stage.run.group, func(struct{}) { wr.repair() })
	w.gate, w.discard = wr.awaitRoom, wr.void
	w.stage.holders = append(w.stage.holders, wr)
	w.stage.run.writers = append(w.stage.run.writers, wr)
	return wr
}

func (wr *writer) open() error {
	return wr.stage.persist(func() error {
		out, err := wr.stage.Sink.Open(wr.stage.run.intake, wr.stage)
		if err == nil {
			wr.out = out
		}
		return err
	})
}

func (wr *writer) send(ctx context.Context, w *connector.Write) error {
	if wr.pipelined {
		wr.lock.Lock()
	}
	defer func() {
		if wr.pipelined {
			wr.lock.Unlock()
		}
	}()
	return wr.out.Write(ctx, w)
}

// void takes back the ticket of an attempt that panicked after it had asked for one.
func (wr *writer) void() {
	if wr.latest.To != nil {
		wr.latest.Done(nil)
	}
}
