package di

import (
	"context"

	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/message"
)

// Scope is a [*MessageScope], an [*AttemptScope], or a struct that embeds one.
type Scope[T any] interface{ concrete() either[T] }

// either is one of the two kinds of scope. A call through an interface would move
// the handler's closure, and all that it captures, to the heap.
type either[T any] struct {
	message *MessageScope[T]
	attempt *AttemptScope[T]
}

func (s *MessageScope[T]) concrete() either[T] { return either[T]{message: s} }

func (s *AttemptScope[T]) concrete() either[T] { return either[T]{attempt: s} }

// use runs call with the message's value.
func (s either[T]) use(ctx context.Context, e message.Envelope, call func(T) error) error {
	if s.attempt != nil {
		return s.attempt.use(ctx, e, call)
	}
	v, err := s.message.Get(e)
	if err != nil {
		return err
	}
	return call(v)
}

// Map adapts a method of the scope's value, such as (*Checkout).Price, to
// topology.MapMessage. The message keeps its identity and its metadata. If the
// value cannot be built, the attempt fails with that error.
//
// For a [MessageScope], topology.MapWith with [MessageScope.Get] does the same at less cost.
func Map[T, I, O any](scope Scope[T], method func(T, context.Context, I) (O, error)) func(context.Context, message.Message[I]) (message.Message[O], error) {
	return MapMessage(scope, func(v T, ctx context.Context, m message.Message[I]) (message.Message[O], error) {
		out, err := method(v, ctx, m.Payload)
		return message.WithPayload(m, out), err
	})
}

// MapMessage is like [Map] for a method that takes the whole message. It also
// suits interceptor.Initializer.
func MapMessage[T, I, O any](scope Scope[T], method func(T, context.Context, message.Message[I]) (message.Message[O], error)) func(context.Context, message.Message[I]) (message.Message[O], error) {
	s := scope.concrete()
	return func(ctx context.Context, m message.Message[I]) (out message.Message[O], err error) {
		err = s.use(ctx, m.Envelope, func(v T) (err error) {
			out, err = method(v, ctx, m)
			return err
		})
		return out, err
	}
}

// Process is like [Map], for topology.Process. In an [AttemptScope] the outputs
// wait for the finisher. Those of [message.Emitter.Via] could not, so it is a misuse there.
func Process[T, I, O any](scope Scope[T], method func(T, context.Context, message.Message[I], message.Emitter[O]) error) func(context.Context, message.Message[I], message.Emitter[O]) error {
	s := scope.concrete()
	return func(ctx context.Context, m message.Message[I], out message.Emitter[O]) error {
		if port, permit := envelope.Emitter[O](out).Parts(); s.attempt != nil && port != nil {
			port.Withhold(permit)
			permit.Finishes = true
			out = message.Emitter[O](envelope.NewEmitter(port, permit))
		}
		return s.use(ctx, m.Envelope, func(v T) error { return method(v, ctx, m, out) })
	}
}

// Consume is like [Map], for topology.Consume and interceptor.Before.
func Consume[T, I any](scope Scope[T], method func(T, context.Context, message.Message[I]) error) func(context.Context, message.Message[I]) error {
	s := scope.concrete()
	return func(ctx context.Context, m message.Message[I]) error {
		return s.use(ctx, m.Envelope, func(v T) error { return method(v, ctx, m) })
	}
}
