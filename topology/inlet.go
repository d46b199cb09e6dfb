package topology

import (
	"context"
	"fmt"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/engine"
	"github.com/braid-go/braid/message"
)

// Inlet is a stage through which code outside the topology, such as an HTTP
// handler, sends messages in. It is safe for concurrent use.
//
// A message that fails is its sender's to deal with, and does not stop the
// pipeline. A pipeline that has an inlet runs until it is stopped.
type Inlet[T any] struct{ Stage[T] }

// NewInlet declares an inlet that writes to out. Pass it to [New], as it is or
// with options, and keep it to send with. It can be in one running pipeline at a time.
func NewInlet[T any](name string, out Channel[T]) Inlet[T] {
	return Inlet[T]{Stage[T]{engine.NewInlet[T](name, out.erased)}}
}

// Send sends a new message with m's payload and metadata, and waits for its
// outcome. The error is nil if the outcome is OK, as it also is if a stage has
// skipped or dead-lettered the message.
//
// It also waits while the pipeline is starting, paused or full; once that has
// stopped, the error is pipeline.ErrStopped. If ctx is done after the message has
// gone in, its work goes on.
func (in Inlet[T]) Send(ctx context.Context, m message.Message[T]) (ack.Outcome, error) {
	sent, err := in.Submit(ctx, m)
	if err != nil {
		return ack.Outcome{Status: ack.Abandoned, Err: err}, err
	}
	outcome, err := sent.Wait(ctx)
	switch {
	case err != nil:
		err = fmt.Errorf("the message was sent, but its outcome is unknown: %w", err)
		return ack.Outcome{Status: ack.Abandoned, Err: err}, err
	case !outcome.OK():
		return outcome, outcome.Err
	}
	return outcome, nil
}

// Submit is like [Inlet.Send], but returns as soon as the message has gone in. The
// envelope's Wait and OnSettled give its outcome. The messages that one goroutine
// submits stay in order.
func (in Inlet[T]) Submit(ctx context.Context, m message.Message[T]) (message.Envelope, error) {
	return engine.Submit(ctx, in.n.Inlet, m)
}
