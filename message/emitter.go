package message

import (
	"context"
	"errors"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/envelope"
)

// ErrEmitterClosed reports an emit after the handler has returned, or after the
// staged acknowledgement given to [Emitter.Via] was completed.
var ErrEmitterClosed = errors.New("the emitter is closed: to emit after the handler returns, take s := m.StageAck() and use out.Via(s) until s is completed")

// Emitter sends a handler's outputs to a channel. It is valid, on any goroutine,
// until the handler returns.
type Emitter[T any] envelope.Emitter[T]

// Emit sends m on, and blocks while the stages after this one are full. The
// handler's input waits for m if m is that input, descends from it, or is bare.
// A message may be emitted more than once, and its parents wait for every emit. A
// child's own outcome may be known after the first, unless a staged
// acknowledgement holds it open. Do not wait for an output that is withheld
// until the attempt succeeds, as it is under a retry or a timeout.
//
// What happens to m downstream never shows here: it is recorded in the outcome.
// Emit fails only when the input has been abandoned or the emitter is misused,
// and then the input is not committed, whatever the handler returns.
func (e Emitter[T]) Emit(ctx context.Context, m Message[T]) error {
	port, permit := envelope.Emitter[T](e).Parts()
	if port == nil {
		return errors.New("the emitter belongs to no stage: run the handler with package pipelinetest")
	}
	return port.Emit(ctx, permit, m.inside(), m.Payload)
}

// Via returns an emitter that outlives the handler's call: it is valid until s is
// completed. A bare message emitted through it becomes a child of the message on
// which s was taken. Such outputs are released at once, whatever the stage's
// failure policy, and in the order in which they are emitted. So in a per-attempt
// scope of package di they are refused as a misuse.
func (e Emitter[T]) Via(s *ack.Staged) Emitter[T] {
	port, permit := envelope.Emitter[T](e).Parts()
	return Emitter[T](envelope.NewEmitter(port, envelope.Permit{Staged: (*acktree.Staged)(s), Finishes: permit.Finishes}))
}
