package di

import (
	"context"
	"errors"
	"fmt"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/message"
)

var errPanicked = errors.New("the handler panicked")

// AttemptScope gives each attempt of a stage a T of its own, and finishes it
// before the attempt's outputs go on. It is safe for concurrent use.
type AttemptScope[T any] struct {
	build  func(context.Context, message.Envelope) (T, func(), error)
	finish func(T, context.Context, error) error
}

// PerAttempt returns the scope whose values build makes for one call of a handler,
// such as a SQL transaction. build has the shape of a wire injector, and gets the
// attempt's context. Its clean-up may be nil, and runs after finish.
//
// finish runs once for each value built, and has the shape of a method of T. Its
// cause is nil if the attempt has succeeded so far: then finish commits, and its
// error fails the attempt as the handler's would. Otherwise it rolls back, and the
// attempt has failed whatever it returns: the handler has returned an error or
// panicked, the time is up, or the message can no longer be committed.
//
// A message can still fail after finish has committed, and is then delivered
// again, so the work must be idempotent.
func PerAttempt[A, T any](
	app A,
	build func(context.Context, A, message.Envelope) (T, func(), error),
	finish func(value T, ctx context.Context, cause error) error,
) *AttemptScope[T] {
	return &AttemptScope[T]{
		build:  func(ctx context.Context, e message.Envelope) (T, func(), error) { return build(ctx, app, e) },
		finish: finish,
	}
}

func (s *AttemptScope[T]) use(ctx context.Context, e message.Envelope, call func(T) error) (err error) {
	v, cleanup, err := s.build(ctx, e)
	if err != nil {
		return err
	}
	if cleanup != nil {
		defer cleanup()
	}
	// A panic is not recovered, so that the stage reports it with its own stack.
	cause := errPanicked
	defer func() { err = bothErrors(cause, s.finish(v, ctx, cause)) }()
	if cause = call(v); cause == nil {
		cause = interruption(ctx, e)
	}
	return nil
}

// interruption says why an attempt whose handler has returned nil is in vain, if it is.
func interruption(ctx context.Context, e message.Envelope) error {
	if node := envelope.Envelope(e).Node(); node != nil && node.Futile() {
		return ack.ErrAbandoned
	}
	return ctx.Err()
}

// bothErrors returns the error of an attempt, given its cause and what its finisher returned.
func bothErrors(cause, finished error) error {
	switch {
	case finished == nil:
		return cause
	case cause == nil:
		return fmt.Errorf("finish the attempt: %w", finished)
	case errors.Is(finished, cause):
		return finished
	}
	return fmt.Errorf("%w; finish the attempt: %w", cause, finished)
}
