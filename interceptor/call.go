package interceptor

import (
	"context"
	"fmt"
	"time"

	"github.com/braid-go/braid/internal/engine"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// Result is what the failure policy has made of an attempt.
type Result uint8

// The results. Each but the first two has a cause.
const (
	// Succeeded is an attempt that returned nil.
	Succeeded = Result(engine.Passed)
	// Filtered is a message that a filter has dropped.
	Filtered = Result(engine.Filtered)
	// Retried is a failure that gets another attempt.
	Retried = Result(engine.Retried)
	// Skipped is a failure after which the message is committed.
	Skipped = Result(engine.Skipped)
	// DeadLettered is a failure for which a dead letter is about to be sent.
	DeadLettered = Result(engine.DeadLettered)
	// Redelivered is a failure after which the message returns to its source.
	Redelivered = Result(engine.Redelivered)
	// Abandoned is a failure on a message that could no longer be committed.
	Abandoned = Result(engine.Abandoned)
	// Failed is a failure that stops the pipeline, or goes to an inlet's sender.
	Failed = Result(engine.Failed)
)

// String returns the result in lower case.
func (r Result) String() string {
	if r > Failed {
		return fmt.Sprintf("result(%d)", uint8(r))
	}
	return [...]string{"succeeded", "filtered", "retried", "skipped", "dead-lettered", "redelivered", "abandoned", "failed"}[r]
}

// Call is one attempt of one stage on one message. It is reused, so it is valid
// only during a hook, and costs nothing but what is asked of it.
type Call engine.Call

func (c *Call) inside() *engine.Call { return (*engine.Call)(c) }

// Context returns the context that the handler gets.
func (c *Call) Context() context.Context { return c.inside().Context() }

// SetContext (in Before) gives the handler and the later hooks a context derived
// from [Call.Context]. The stages downstream do not inherit it.
func (c *Call) SetContext(ctx context.Context) { c.inside().SetContext(ctx) }

// Caller returns the context of the code that sent the message, if the stage is an inlet.
func (c *Call) Caller() (context.Context, bool) { return c.inside().Caller() }

// Envelope returns the envelope of the stage's input. Its OnSettled gives the
// outcome of the whole message.
func (c *Call) Envelope() message.Envelope { return c.inside().Envelope() }

// Metadata returns the input's metadata, which makes a Call a [metadata.Carrier].
func (c *Call) Metadata() metadata.Set { return c.Envelope().Metadata() }

// SetMetadata (in Before) replaces the input's metadata: for the handler, for later
// attempts, and for the stages downstream.
func (c *Call) SetMetadata(s metadata.Set) { c.inside().SetMetadata(s) }

// Payload returns the stage's input, which for a source is the record's bytes. It may allocate.
func (c *Call) Payload() any { return c.inside().Payload() }

// Keep stores a value of this interceptor's from its Before to its After.
func (c *Call) Keep(value any) { c.inside().Keep(value) }

// Kept returns what [Call.Keep] has stored, or nil.
func (c *Call) Kept() any { return c.inside().Kept() }

// Attempt counts the attempts on this message at this stage, from 1.
func (c *Call) Attempt() int { return c.inside().Attempt() }

// Number counts the messages of this one of the stage's workers, from 1. It lets a
// hook sample without a shared counter.
func (c *Call) Number() int { return c.inside().Number() }

// StartClock (in Before) has the attempt timed, and returns when it began.
func (c *Call) StartClock() time.Time { return c.inside().StartClock() }

// Duration (in After) returns how long the attempt took, without the time of the stages
// that it emitted to. It reports false unless an interceptor has called [Call.StartClock].
func (c *Call) Duration() (time.Duration, bool) { return c.inside().Duration() }

// Result (in After) returns what became of the attempt.
func (c *Call) Result() Result {
	v, _ := c.inside().Result()
	return Result(v)
}

// Err (in After) returns the cause of a failure.
func (c *Call) Err() error {
	_, err := c.inside().Result()
	return err
}

// Pending (in After) reports whether the attempt has only queued a write, as that of
// a pipelined sink does. The envelope then settles with the write's own outcome, when
// the destination has answered and the failure policy is through.
func (c *Call) Pending() (message.Envelope, bool) { return c.inside().Pending() }
