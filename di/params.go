package di

import (
	"context"

	"github.com/braid-go/braid/message"
)

// Map1 adapts a function of one metadata entry and a payload to topology.MapMessage.
// The message keeps its identity and its metadata. If the entry is missing, fn is
// not called, and the error is that of [Metadata].
func Map1[A, I, O any](fn func(context.Context, A, I) (O, error)) func(context.Context, message.Message[I]) (message.Message[O], error) {
	return MapMessage1(func(ctx context.Context, a A, m message.Message[I]) (message.Message[O], error) {
		out, err := fn(ctx, a, m.Payload)
		return message.WithPayload(m, out), err
	})
}

// Map2 is like [Map1], with two entries.
func Map2[A, B, I, O any](fn func(context.Context, A, B, I) (O, error)) func(context.Context, message.Message[I]) (message.Message[O], error) {
	return MapMessage2(func(ctx context.Context, a A, b B, m message.Message[I]) (message.Message[O], error) {
		out, err := fn(ctx, a, b, m.Payload)
		return message.WithPayload(m, out), err
	})
}

// MapMessage1 is like [Map1] for a function of the whole message. It also suits
// interceptor.Initializer.
func MapMessage1[A, I, O any](fn func(context.Context, A, message.Message[I]) (message.Message[O], error)) func(context.Context, message.Message[I]) (message.Message[O], error) {
	return func(ctx context.Context, m message.Message[I]) (message.Message[O], error) {
		a, err := Metadata[A](m.Envelope)
		if err != nil {
			return message.Message[O]{}, err
		}
		return fn(ctx, a, m)
	}
}

// MapMessage2 is like [MapMessage1], with two entries.
func MapMessage2[A, B, I, O any](fn func(context.Context, A, B, message.Message[I]) (message.Message[O], error)) func(context.Context, message.Message[I]) (message.Message[O], error) {
	return MapMessage1(func(ctx context.Context, a A, m message.Message[I]) (message.Message[O], error) {
		b, err := Metadata[B](m.Envelope)
		if err != nil {
			return message.Message[O]{}, err
		}
		return fn(ctx, a, b, m)
	})
}

// Process1 is like [Map1], for topology.Process.
func Process1[A, I, O any](fn func(context.Context, A, message.Message[I], message.Emitter[O]) error) func(context.Context, message.Message[I], message.Emitter[O]) error {
	return func(ctx context.Context, m message.Message[I], out message.Emitter[O]) error {
		a, err := Metadata[A](m.Envelope)
		if err != nil {
			return err
		}
		return fn(ctx, a, m, out)
	}
}

// Process2 is like [Process1], with two entries.
func Process2[A, B, I, O any](fn func(context.Context, A, B, message.Message[I], message.Emitter[O]) error) func(context.Context, message.Message[I], message.Emitter[O]) error {
	return Process1(func(ctx context.Context, a A, m message.Message[I], out message.Emitter[O]) error {
		b, err := Metadata[B](m.Envelope)
		if err != nil {
			return err
		}
		return fn(ctx, a, b, m, out)
	})
}

// Consume1 is like [Map1], for topology.Consume and interceptor.Before.
func Consume1[A, T any](fn func(context.Context, A, message.Message[T]) error) func(context.Context, message.Message[T]) error {
	return func(ctx context.Context, m message.Message[T]) error {
		a, err := Metadata[A](m.Envelope)
		if err != nil {
			return err
		}
		return fn(ctx, a, m)
	}
}

// Consume2 is like [Consume1], with two entries.
func Consume2[A, B, T any](fn func(context.Context, A, B, message.Message[T]) error) func(context.Context, message.Message[T]) error {
	return Consume1(func(ctx context.Context, a A, m message.Message[T]) error {
		b, err := Metadata[B](m.Envelope)
		if err != nil {
			return err
		}
		return fn(ctx, a, b, m)
	})
}
