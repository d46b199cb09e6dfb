package di

import (
	"context"

	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/message"
)

// Scope is a [*MessageScope] or an [*AttemptScope].
type Scope[T any] interface {
	// use runs call with the message's value.
	use(ctx context.Context, e message.Envelope, call func(T) error) error
}

// Map adapts a method of the scope's value, such as (*Checkout).Price, to
// topology.MapMessage. The message keeps its identity and its metadata. If the
// value cannot be built, the attempt fails with that error.
func Map[T, I, O any](scope Scope[T], method func(T, context.Context, I) (O, error)) func(context.Context, message.Message[I]) (message.Message[O], error) {
	if s, ok := scope.(*MessageScope[T]); ok {
		// Each layer of functions copies the message twice, which costs more than the scope.
		return func(ctx context.Context, m message.Message[I]) (out message.Message[O], err error) {
			v, err := s.Get(m.Envelope)
			if err == nil {
				out.Envelope = m.Envelope
				out.Payload, err = method(v, ctx, m.Payload)
			}
			return out, err
		}
	}
	return MapMessage(scope, func(v T, ctx context.Context, m message.Message[I]) (message.Message[O], error) {
		out, err := method(v, ctx, m.Payload)
		return message.WithPayload(m, out), err
	})
}

// MapMessage is like [Map] for a method that takes the whole message. It also
// suits interceptor.Initializer.
func MapMessage[T, I, O any](scope Scope[T], method func(T, context.Context, message.Message[I]) (message.Message[O], error)) func(context.Context, message.Message[I]) (message.Message[O], error) {
	return func(ctx context.Context, m message.Message[I]) (out message.Message[O], err error) {
		err = within(ctx, scope, m.Envelope, func(v T) (err error) {
			out, err = method(v, ctx, m)
			return err
		})
		return out, err
	}
}

// Process is like [Map], for topology.Process. In an [AttemptScope] the outputs
// wait for the finisher, except those emitted through [message.Emitter.Via].
func Process[T, I, O any](scope Scope[T], method func(T, context.Context, message.Message[I], message.Emitter[O]) error) func(context.Context, message.Message[I], message.Emitter[O]) error {
	_, finishes := scope.(*AttemptScope[T])
	return func(ctx context.Context, m message.Message[I], out message.Emitter[O]) error {
		if port, permit := envelope.Emitter[O](out).Parts(); finishes && port != nil {
			port.Withhold(permit)
		}
		return within(ctx, scope, m.Envelope, func(v T) error { return method(v, ctx, m, out) })
	}
}

// Consume is like [Map], for topology.Consume and interceptor.Before.
func Consume[T, I any](scope Scope[T], method func(T, context.Context, message.Message[I]) error) func(context.Context, message.Message[I]) error {
	return func(ctx context.Context, m message.Message[I]) error {
		return within(ctx, scope, m.Envelope, func(v T) error { return method(v, ctx, m) })
	}
}

// within is scope.use. A call through the interface would move call, and all that
// it captures, to the heap.
func within[T any](ctx context.Context, scope Scope[T], e message.Envelope, call func(T) error) error {
	if s, ok := scope.(*MessageScope[T]); ok {
		return s.use(ctx, e, call)
	}
	return scope.(*AttemptScope[T]).use(ctx, e, call)
}
