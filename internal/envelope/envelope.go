// Package envelope holds the insides of message.Envelope and message.Emitter.
// Those are defined on the types here, so that the engine reaches by a conversion
// what users cannot reach at all.
package envelope

import (
	"context"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/metadata"
)

// Envelope is all of a message but its payload.
type Envelope struct {
	node *acktree.Node
	meta metadata.Set
	site *acktree.Site
}

// New returns an envelope. node is nil for a message that is in no pipeline yet.
func New(node *acktree.Node, meta metadata.Set, site *acktree.Site) Envelope {
	return Envelope{node, meta, site}
}

// Node returns the acknowledgement.
func (e Envelope) Node() *acktree.Node { return e.node }

// Meta returns the metadata.
func (e Envelope) Meta() metadata.Set { return e.meta }

// Site returns the stage that handed the message to user code.
func (e Envelope) Site() *acktree.Site { return e.site }

// Tombstone is the metadata of a message whose record had a null value.
type Tombstone struct{}

// Trace is the metadata that places a message in a trace. A letter to a dead-letter
// sink inherits it, and nothing else.
type Trace interface {
	metadata.Inheritor
	FollowsDeadLetters()
}

// Port is where an emitter's messages go.
type Port[T any] interface {
	Emit(ctx context.Context, permit Permit, env Envelope, payload T) error
	// Sibling returns the port of the same stage for another channel, or nil.
	Sibling(channel string) any
	// Withhold keeps the later outputs of the permit's call back until it has succeeded.
	Withhold(permit Permit)
	// Refuse fails the permit's message because of a misuse, and returns the error.
	Refuse(permit Permit, err error) error
}

// Permit is an emitter's right to emit: the number of a handler's call that is
// still running, or a staged acknowledgement that is still open.
type Permit struct {
	Call   uint64
	Staged *acktree.Staged
	// Finishes says that the call has a finisher, for which all its outputs must wait.
	Finishes bool
}

// Emitter is a port with a permit.
type Emitter[T any] struct {
	port   Port[T]
	permit Permit
}

// NewEmitter returns an emitter.
func NewEmitter[T any](port Port[T], permit Permit) Emitter[T] { return Emitter[T]{port, permit} }

// Parts returns what the emitter was made of.
func (e Emitter[T]) Parts() (Port[T], Permit) { return e.port, e.permit }

// Public converts the tree's outcome to the users'.
func Public(o acktree.Outcome) ack.Outcome {
	return ack.Outcome{Status: ack.Status(o.Status), Err: o.Err}
}
