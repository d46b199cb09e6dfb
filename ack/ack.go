// Package ack describes how a message ends.
//
// A message's acknowledgement is a future. It settles, once, when every share of
// it is complete: that of the stage that is running, a queue that it waits in, a
// sink's write, each of its children, and any staged acknowledgement, which is a
// share that user code has taken (see [Staged]). A source commits a
// message only if its [Outcome] is OK.
//
// Most handlers need nothing from this package but [Permanent] and
// [Unavailable]: returning nil completes the stage's share, and returning an
// error hands the message to the failure policy.
package ack

import (
	"fmt"

	"github.com/braid-go/braid/internal/acktree"
)

// Status says how a message ended. Where the work derived from a message ended
// in several ways, the one listed last here stands.
type Status uint8

const (
	// Succeeded means that all the work is done. A filtered message has succeeded.
	Succeeded = Status(acktree.Succeeded)
	// Skipped means that a stage failed, and its policy is to go on without the message.
	Skipped = Status(acktree.Skipped)
	// DeadLettered means that a stage failed, and the dead letter has been confirmed.
	DeadLettered = Status(acktree.DeadLettered)
	// Abandoned means that the work was cut short by a stop, a rebalance or a
	// lost connection. The message is not committed, so it will be delivered again.
	Abandoned = Status(acktree.Abandoned)
	// Failed means that a stage failed. The message is not committed.
	Failed = Status(acktree.Failed)
)

// String returns the status in lower case.
func (s Status) String() string {
	if s > Failed {
		return fmt.Sprintf("status(%d)", uint8(s))
	}
	return [...]string{"succeeded", "skipped", "dead-lettered", "abandoned", "failed"}[s]
}

// Outcome is how a message ended, and why.
type Outcome struct {
	Status Status
	// Err is nil if the message succeeded. If a stage failed it is a
	// [*StageError], also on the message's ancestors.
	Err error
}

// OK reports whether the message may be committed: it succeeded, or was skipped
// or dead-lettered on purpose.
func (o Outcome) OK() bool { return o.Status <= DeadLettered }

// String returns the status and its cause.
func (o Outcome) String() string {
	if o.Err == nil {
		return o.Status.String()
	}
	return fmt.Sprintf("%v: %v", o.Status, o.Err)
}

// Staged is a staged acknowledgement: a share of a message's acknowledgement, taken
// with its StageAck method. The message cannot settle until it is complete.
//
// Its methods may be called from any goroutine. They never block, do no I/O and
// run no callback. Only the first call of Ack or Nack counts.
type Staged acktree.Staged

// Ack completes the share with success.
func (s *Staged) Ack() { (*acktree.Staged)(s).Complete(acktree.Outcome{}) }

// Nack completes the share with a failure, which the stage that took it
// dead-letters, skips, redelivers or stops on, as its policy says. The call that
// took it has returned, so it is not retried; and an [Unavailable] cause is
// never dead-lettered or skipped.
func (s *Staged) Nack(cause error) { (*acktree.Staged)(s).Nack(cause) }

// Err returns [ErrSettled] if the share was taken too late to hold the message,
// and otherwise nil.
func (s *Staged) Err() error { return (*acktree.Staged)(s).Err() }
