package engine

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// Batch declares a stage that joins each batch into one message.
func Batch[I, O any](name string, in, out Channel, b Batching, fn func(context.Context, message.Batch[I]) (O, error)) Node {
	return batchOperator(name, in, []Channel{out}, b, func(w *batchWorker[I]) func(message.Batch[I]) {
		next := output[O](w.worker, 0)
		return attempts(w.worker, fresh(w, fn), func(payload O) {
			if w.sift() {
				next(payload)
			}
		})
	})
}

// ProcessBatch declares a stage that emits any number of messages for each batch.
func ProcessBatch[I, O any](name string, in, out Channel, b Batching, fn func(context.Context, message.Batch[I], message.Emitter[O]) error) Node {
	n := batchOperator(name, in, []Channel{out}, b, func(w *batchWorker[I]) func(message.Batch[I]) {
		e := newEmitter(w.worker)
		e.withhold = true // a batch that fails is tried again in halves
		var main envelope.Port[O] = e.ports[out.Name].(*port[O])
		return attempts(w.worker, fresh(w, func(ctx context.Context, b message.Batch[I]) (struct{}, error) {
			return struct{}{}, fn(ctx, b, message.Emitter[O](envelope.NewEmitter(main, envelope.Permit{Call: e.call})))
		}), func(struct{}) {
			left := w.sift()
			if e.release(); left {
				w.strand.node.Release()
			}
		})
	})
	n.Emits = true
	return n
}

// ConsumeBatch declares a stage that ends the way of each batch.
func ConsumeBatch[T any](name string, in Channel, b Batching, fn func(context.Context, message.Batch[T]) error) Node {
	return batchOperator(name, in, nil, b, func(w *batchWorker[T]) func(message.Batch[T]) {
		return attempts(w.worker, fresh(w, func(ctx context.Context, b message.Batch[T]) (struct{}, error) {
			return struct{}{}, fn(ctx, b)
		}), func(struct{}) {
			if w.sift() {
				w.strand.node.Release()
			}
		})
	})
}

func batchOperator[T any](name string, in Channel, out []Channel, b Batching, build func(*batchWorker[T]) func(message.Batch[T])) Node {
	n := Node{Name: name, Kind: KindBatch, In: []Channel{in}, Out: out, Payload: reflect.TypeFor[message.Batch[T]]()}
	n.bind = func(st *stage) func(*strand, int) any {
		c := newCollector[T](st, b)
		for range max(st.Concurrency, 1) {
			w := &batchWorker[T]{worker: st.newWorker(st.run.newStrand()), collector: c}
			w.giveUp = w.narrow
			step := build(w)
			st.run.tasks = append(st.run.tasks, func() { w.serve(step) })
		}
		return func(s *strand, _ int) any { return func(payload T) { c.push(s.node, s.meta, payload) } }
	}
	return n
}

// batchWorker takes a batch through its attempts as one joined message, and
// splits it where only some of it fails.
type batchWorker[T any] struct {
	*worker
	collector *collector[T]
	current   message.Batch[T]
	sets      []metadata.Set // scratch
	todo      []part[T]      // the last is the next
}

// part is messages of a batch, each with a hold, that are still to be handled.
type part[T any] struct {
	messages []message.Message[T]
	tries    tries
}

// fresh gives each attempt a batch with no failures, and with what interceptors have added.
func fresh[T, O any](w *batchWorker[T], fn func(context.Context, message.Batch[T]) (O, error)) func(context.Context, message.Batch[T]) (O, error) {
	return func(ctx context.Context, b message.Batch[T]) (O, error) {
		w.current = message.NewBatch(w.envelope(), b.Messages...)
		return fn(ctx, w.current)
	}
}

func (w *batchWorker[T]) serve(step func(message.Batch[T])) {
	for g := w.collector.next(nil); g != nil; g = w.collector.next(g) {
		for w.todo = append(w.todo, part[T]{messages: g.messages}); len(w.todo) > 0; {
			p := w.todo[len(w.todo)-1]
			w.todo = slices.Delete(w.todo, len(w.todo)-1, len(w.todo))
			if p.tries.wait > 0 {
				w.stage.pause(nodeOf(p.messages[0].Envelope), p.tries.wait)
			}
			w.run(p, step)
		}
		w.current = message.Batch[T]{}
		w.stage.reportFor(w, nil)
	}
}

func (w *batchWorker[T]) run(p part[T], step func(message.Batch[T])) {
	st := w.stage
	messages := withoutFutile(st, p.messages)
	if len(messages) == 0 {
		return
	}
	node, meta, err := w.adopt(messages)
	w.current = message.NewBatch(st.envelope(node, meta), messages...)
	if w.tries = p.tries; err != nil {
		w.strand.node, w.strand.meta = node, meta
		w.failed(ack.Permanent(err))
		return
	}
	deliver(w.strand, step, node, meta, w.current)
}

// withoutFutile abandons the messages that can no longer be committed, and returns the others.
func withoutFutile[T any](st *stage, messages []message.Message[T]) []message.Message[T] {
	for i := range messages { // by index, since a message is dear to copy
		if nodeOf(messages[i].Envelope).Futile() || st.run.aborted() {
			return slices.DeleteFunc(messages, func(m message.Message[T]) bool { return st.abandonIfFutile(nodeOf(m.Envelope)) })
		}
	}
	return messages
}

// adopt joins messages, and takes over their holds. The error is the panic of a merge rule.
func (w *batchWorker[T]) adopt(messages []message.Message[T]) (node *acktree.Node, meta metadata.Set, err error) {
	w.sets = slices.Grow(w.sets[:0], len(messages))
	nodes, sets := make([]*acktree.Node, len(messages)), w.sets[:len(messages)]
	for i := range messages {
		nodes[i], sets[i] = nodeOf(messages[i].Envelope), messages[i].Metadata()
	}
	err = safely(func() error {
		meta = metadata.Join(sets...)
		return nil
	})
	return acktree.Adopt(nodes), meta, err
}

// unjoin trades the hold on the batch in hand for one on each of its messages.
func (w *batchWorker[T]) unjoin() {
	for i := range w.current.Messages {
		nodeOf(w.current.Messages[i].Envelope).Retain()
	}
	w.strand.node.Release()
}

// narrow takes over a batch on which the policy has given up, unless it is to fail as a whole.
func (w *batchWorker[T]) narrow(v Verdict, f failure) bool {
	messages := w.current.Messages
	_, misused := errors.AsType[misuseError](f.cause)
	if len(messages) > 1 && v == Failed && (misused || !ack.IsPermanent(f.cause)) {
		return false
	}
	w.unjoin()
	if half := len(messages) / 2; half > 0 && v != Abandoned {
		last := tries{failures: f.attempts - 1} // so each half has one attempt
		w.todo = append(w.todo, part[T]{slices.Clone(messages[half:]), last}, part[T]{slices.Clone(messages[:half]), last})
		return true
	}
	for _, m := range messages {
		w.stage.dispose(v, failure{m.Envelope, m.Payload, f.attempts, f.cause})
	}
	return true
}

// sift deals with the messages that a successful attempt has failed. It reports
// whether any others are left, and leaves the join of those in hand.
func (w *batchWorker[T]) sift() bool {
	b, st := w.current, w.stage
	if b.Errs() == nil {
		w.collector.succeeded.Add(int64(len(b.Messages)))
		return true
	}
	w.unjoin()
	var good []message.Message[T]
	var again part[T]
	for i, m := range b.Messages {
		t, err := w.spent, b.Errs()[i]
		if err == nil {
			good = append(good, m)
		} else if v := st.judge(nodeOf(m.Envelope), &t, err); v != Retried {
			st.dispose(v, failure{m.Envelope, m.Payload, t.failures, err})
		} else {
			if st.counts[Retried].Add(1); unavailable(err) {
				st.reportFor(w, err)
			}
			again.messages = append(again.messages, m)
			again.tries = tries{max(again.tries.failures, t.failures), max(again.tries.outages, t.outages), max(again.tries.wait, t.wait)}
		}
	}
	if len(again.messages) > 0 {
		w.todo = append(w.todo, again)
	}
	if len(good) == 0 {
		return false
	}
	w.collector.succeeded.Add(int64(len(good)))
	w.strand.node, w.strand.meta, _ = w.adopt(good) // the rules have merged them all before
	return true
}
