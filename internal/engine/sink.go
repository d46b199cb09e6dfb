package engine

import (
	"cmp"
	"context"
	"reflect"
	"sync/atomic"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
)

// Write declares a sink stage. Each of its workers opens the sink for itself.
func Write[T any](name string, in Channel, c codec.Codec[T], sink connector.Sink) Node {
	n := operator(name, KindSink, in, nil, func(w *worker) func(T) {
		wr, s, info := newWriter(w), w.strand, w.stage.Info()
		var topic string
		encode := func(ctx context.Context, payload T) (value []byte, err error) {
			if s.node.Futile() {
				return nil, ack.ErrAbandoned
			}
			topic = info.Topic
			if table, _ := s.meta.Row(); table == nil { // a stage has added to it
				env := w.envelope()
				target := env.Target()
				if err := target.Err(); err != nil {
					return nil, ack.Permanent(err)
				}
				if topic = cmp.Or(target.Topic, topic); env.Tombstone() && isZero(payload) {
					return nil, nil
				}
			}
			if value, err = c.Encode(ctx, topic, payload); err != nil {
				err = codecError("encode", err)
			}
			return value, err
		}

		// In a concurrent stage a key's next message may go to another writer, so
		// this one must be confirmed by then.
		if info.MaxBatch > 1 && w.stage.Concurrency <= 1 {
			f := startFlights(wr, info)
			return attempts(w, encode, func(value []byte) { f.board(topic, value) })
		}
		one := make([]connector.Write, 1)
		return attempts(w, func(ctx context.Context, payload T) (struct{}, error) {
			value, err := encode(ctx, payload)
			if err != nil {
				return struct{}{}, err
			}
			out := &one[0]
			out.Topic, out.Value, out.Envelope, out.Err = topic, value, w.envelope(), nil
			if err := wr.out.Write(ctx, one); err != nil {
				return struct{}{}, err
			}
			if out.Err == nil && w.cancel != nil { // A record that is confirmed late has still been written.
				w.cancel()
				w.cancel = nil
			}
			return struct{}{}, out.Err
		}, func(struct{}) { s.node.Release() })
	})
	n.Sink, n.payloadOnly = sink, true
	return withCodec(n, c)
}

func isZero[T any](v T) bool { return reflect.ValueOf(&v).Elem().IsZero() }

// writer is the engine's side of a connector.Writer.
type writer struct {
	worker  *worker
	stage   *stage
	out     connector.Writer
	blocked atomic.Bool // it was on the same message the last two times that it was looked at
}

func newWriter(w *worker) *writer {
	wr := &writer{worker: w, stage: w.stage}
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
