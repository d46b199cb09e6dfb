package engine

import (
	"context"
	"errors"
	"reflect"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// operator declares a stage with one input. build makes the step of one worker.
func operator[I any](name string, kind Kind, in Channel, out []Channel, build func(*worker) func(I)) Node {
	return Node{Name: name, Kind: kind, In: []Channel{in}, Out: out, Payload: reflect.TypeFor[I](), bind: withInput(build)}
}

// inHand returns the message that w has in hand.
func inHand[T any](w *worker, payload T) message.Message[T] {
	return message.Message[T]{Payload: payload, Envelope: w.envelope()}
}

// output returns the function that sends the message in w's hand to the stage's i'th channel.
func output[T any](w *worker, i int) func(T) { return connect[T](w.strand, w.stage.Out[i]) }

// Map declares a stage that changes the payload.
func Map[I, O any](name string, in, out Channel, fn func(context.Context, I) (O, error)) Node {
	n := operator(name, KindMap, in, []Channel{out}, func(w *worker) func(I) {
		return attempts(w, fn, output[O](w, 0))
	})
	n.payloadOnly = true
	return n
}

// MapWith declares a map whose function also takes a value that get finds for the message.
func MapWith[V, I, O any](name string, in, out Channel, get func(message.Envelope) (V, error), fn func(V, context.Context, I) (O, error)) Node {
	return operator(name, KindMap, in, []Channel{out}, func(w *worker) func(I) {
		return attempts(w, func(ctx context.Context, payload I) (out O, err error) {
			v, err := get(w.envelope())
			if err != nil {
				return out, err
			}
			return fn(v, ctx, payload)
		}, output[O](w, 0))
	})
}

// MapMessage declares a stage that returns one message for each.
func MapMessage[I, O any](name string, in, out Channel, fn func(context.Context, message.Message[I]) (message.Message[O], error)) Node {
	return operator(name, KindMap, in, []Channel{out}, func(w *worker) func(I) {
		s, next := w.strand, output[O](w, 0)
		var (
			node *acktree.Node // nil if the envelope is unchanged; held, if it is not the input's
			meta metadata.Set
		)
		w.discard = func() {
			if node != nil && node != s.node {
				withdraw(node, map[*acktree.Node]bool{s.node: true})
			}
			node = nil
		}
		return attempts(w, func(ctx context.Context, payload I) (O, error) {
			m, err := fn(ctx, message.Message[I]{Payload: payload, Envelope: w.envelope()})
			if err != nil {
				return m.Payload, err
			}
			if env := envelope.Envelope(m.Envelope); env.Node() != s.node {
				node, meta, err = holdOutput(s.node, s.meta, env)
			} else if env.Meta() != s.meta {
				node, meta = s.node, env.Meta()
			}
			return m.Payload, err
		}, func(payload O) {
			if node != nil {
				if node != s.node {
					s.node.Release()
				}
				s.node, s.meta, node = node, meta, nil
			}
			next(payload)
		})
	})
}

// Filter declares a stage that passes some messages on.
func Filter[T any](name string, in, out Channel, keep func(message.Message[T]) bool) Node {
	return operator(name, KindFilter, in, []Channel{out}, func(w *worker) func(T) {
		return attempts(w, func(_ context.Context, payload T) (T, error) {
			if keep(inHand(w, payload)) {
				return payload, nil
			}
			return payload, errFiltered
		}, output[T](w, 0))
	})
}

var errNoRoute = ack.Permanent(errors.New("no route matches: add one with Otherwise"))

// Route declares a stage that sends each message to the channel of the first match.
// to has the index in out of each match.
func Route[T any](name string, in Channel, out []Channel, matches []func(message.Message[T]) bool, to []int) Node {
	return operator(name, KindRoute, in, out, func(w *worker) func(T) {
		next := make([]func(T), len(out))
		for i := range out {
			next[i] = output[T](w, i)
		}
		chosen := 0
		return attempts(w, func(_ context.Context, payload T) (T, error) {
			for i, match := range matches {
				if match(inHand(w, payload)) {
					chosen = to[i]
					return payload, nil
				}
			}
			return payload, errNoRoute
		}, func(payload T) { next[chosen](payload) })
	})
}

// Consume declares a stage that ends a message's way.
func Consume[T any](name string, in Channel, fn func(context.Context, message.Message[T]) error) Node {
	return operator(name, KindConsume, in, nil, func(w *worker) func(T) {
		return attempts(w, func(ctx context.Context, payload T) (struct{}, error) {
			return struct{}{}, fn(ctx, inHand(w, payload))
		}, func(struct{}) { w.strand.node.Release() })
	})
}
