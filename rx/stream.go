package rx

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/reactivex/rxgo/v2"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/message"
)

// Stream is an RxGo observable of messages with payloads of type T. It belongs to
// the call that it was given to. Its operators run on goroutines of their own, and
// the first error or panic in any of them fails the stage's attempt.
type Stream[T any] struct {
	run   *run
	items rxgo.Observable
}

// Context returns the context of the attempt, which is done once the stream has completed or failed.
func (s Stream[T]) Context() context.Context { return s.run.ctx }

// Pipe applies RxGo's own operators. The items that they get are of type
// message.Message[I]. Each item that they yield is a message.Message[O], or a plain
// O, which becomes a child of the stage's input; any other is a permanent failure.
//
// An error fails the attempt where it arises, so RxGo's Retry and OnError operators
// never see one: set the stage's failure policy instead. The stream's context
// takes the place of any rxgo.WithContext.
//
//	rx.Pipe[Order](s, func(o rxgo.Observable) rxgo.Iterable { return o.Skip(1).Take(2) })
func Pipe[O, I any](s Stream[I], operators func(rxgo.Observable) rxgo.Iterable) Stream[O] {
	items := operators(guarded{s.items, s.run})
	if items == nil {
		s.run.fail(errNoStream)
		items = rxgo.Empty()
	}
	return transform(s.run, s.run.watch(items), func(m message.Message[O], send func(message.Message[O])) error {
		send(m)
		return nil
	})
}

// Map replaces each message's payload. The message keeps its identity and its metadata.
func Map[I, O any](s Stream[I], fn func(context.Context, I) (O, error)) Stream[O] {
	return transform(s.run, s.items, func(m message.Message[I], send func(message.Message[O])) error {
		payload, err := fn(s.run.ctx, m.Payload)
		if err == nil {
			send(message.WithPayload(m, payload))
		}
		return err
	})
}

// FlatMap replaces each message with any number: itself, its children or bare
// ones, which become its children.
func FlatMap[I, O any](s Stream[I], fn func(context.Context, message.Message[I]) ([]message.Message[O], error)) Stream[O] {
	return transform(s.run, s.items, func(m message.Message[I], send func(message.Message[O])) error {
		outputs, err := fn(s.run.ctx, m)
		if err != nil {
			return err
		}
		for _, out := range outputs {
			send(adopt(m.Envelope, out))
		}
		return nil
	})
}

// Filter passes on the messages for which keep is true.
func (s Stream[T]) Filter(keep func(message.Message[T]) bool) Stream[T] {
	return transform(s.run, s.items, func(m message.Message[T], send func(message.Message[T])) error {
		if keep(m) {
			send(m)
		}
		return nil
	})
}

// Buffer joins every n messages, and at the end those that are left, into one
// whose metadata is merged as by [message.Join].
func Buffer[T any](s Stream[T], n int) Stream[[]T] {
	return Pipe[[]T](s, func(o rxgo.Observable) rxgo.Iterable {
		return o.BufferWithCount(n).Map(func(_ context.Context, buffer any) (any, error) {
			var (
				payloads []T
				parents  []message.Envelope
			)
			for _, item := range buffer.([]any) {
				m := item.(message.Message[T])
				payloads, parents = append(payloads, m.Payload), append(parents, m.Envelope)
			}
			return message.Join(payloads, parents...), nil
		})
	})
}

// maxDelayed bounds the items that wait in one Delay.
const maxDelayed = 1024

// Delay passes each message on d after it came, in order, so messages that come
// together leave together. About 1,024 wait at a time. Cancellation ends the wait.
func (s Stream[T]) Delay(d time.Duration) Stream[T] {
	type delayed struct {
		item any
		due  time.Time
	}
	r := s.run
	return Stream[T]{r, r.produce(func(send func(any) bool) {
		// A pointer for each item keeps the queue small, which most runs hardly use.
		queue := make(chan *delayed, maxDelayed)
		r.busy.Go(func() {
			defer close(queue)
			r.each(s.items, func(v any) { queue <- &delayed{v, time.Now().Add(d)} })
		})
		for next := range queue {
			if syncx.Sleep(r.ctx, time.Until(next.due)) {
				send(next.item)
			}
		}
	})}
}

// transform returns the stream of what step sends for each message in items.
func transform[I, O any](r *run, items rxgo.Iterable, step func(m message.Message[I], send func(message.Message[O])) error) Stream[O] {
	return Stream[O]{r, r.produce(func(send func(any) bool) {
		r.each(items, func(v any) {
			r.call(func() error {
				m, err := messageOf[I](r, v)
				if err != nil {
					return err
				}
				return step(m, func(out message.Message[O]) { send(out) })
			})
		})
	})}
}

// anyMessage is a message.Message of any type.
type anyMessage interface{ StageAck() *ack.Staged }

// messageOf returns the message that an item stands for.
func messageOf[T any](r *run, item any) (message.Message[T], error) {
	switch v := item.(type) {
	case message.Message[T]:
		return adopt(r.parent, v), nil
	case anyMessage: // not a payload, even where T is an interface
	case T:
		return adopt(r.parent, message.New(v)), nil
	}
	return message.Message[T]{}, ack.Permanent(fmt.Errorf("the observable yielded an item of type %T: it must be %v, or a message of that", item, reflect.TypeFor[T]()))
}
