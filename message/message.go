// Package message defines what flows through a pipeline: a typed payload in an
// [Envelope] that carries its metadata and its acknowledgement.
//
// A [Message] is a small value. Its methods return changed copies that are still
// the same message: they share one acknowledgement. [Child] and [Join] make new
// messages, which their parents wait for once they are emitted.
//
// Payloads are never copied. Where a message forks, the branches share whatever
// the payload points to, so treat it as read-only.
package message

import (
	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/metadata"
)

// Message is a payload and its envelope. One with only a payload is valid: it
// becomes a child of the input of the stage that emits it.
type Message[T any] struct {
	Payload T
	Envelope
}

// New returns a message that is in no pipeline yet, for an inlet, an emitter or a test.
func New[T any](payload T) Message[T] { return Message[T]{Payload: payload} }

// WithPayload returns the same message with another payload.
func WithPayload[T, P any](m Message[P], payload T) Message[T] {
	return Message[T]{payload, m.Envelope}
}

// Child returns a new message that inherits the parent's metadata. Once it is
// emitted the parent waits for it, and fails if it fails. A child that is never
// emitted holds nothing back.
func Child[T, P any](parent Message[P], payload T) Message[T] {
	p := parent.inside()
	node := p.Node()
	if node != nil {
		node = node.Child()
	}
	return Message[T]{payload, Envelope(envelope.New(node, p.Meta().Child(), p.Site()))}
}

// Join returns a new message that is a child of all the parents, with their
// metadata merged by [metadata.Join]. A parent that was kept from an earlier call
// must still have a staged acknowledgement open when the join is emitted.
func Join[T any](payload T, parents ...Envelope) Message[T] {
	var (
		nodes = make([]*acktree.Node, 0, len(parents))
		sets  = make([]metadata.Set, len(parents))
		node  *acktree.Node
		site  *acktree.Site
	)
	for i, parent := range parents {
		p := parent.inside()
		sets[i] = p.Meta()
		if p.Node() != nil {
			nodes, site = append(nodes, p.Node()), p.Site()
		}
	}
	if len(nodes) > 0 {
		node = acktree.Join(nodes)
	}
	return Message[T]{payload, Envelope(envelope.New(node, metadata.Join(sets...), site))}
}

// StageAck takes a share of the message's acknowledgement, which keeps it from
// settling until the share is completed. Take one before the handler returns to
// keep the message, or to work on it, beyond the call.
//
// Taking one on a message that has settled is a fault in the program, since the
// message may be committed already: the share's Err is [ack.ErrSettled], and the
// pipeline stops.
func (m Message[T]) StageAck() *ack.Staged {
	return (*ack.Staged)(acktree.Stage(m.inside().Node(), m.inside().Site(), m.Metadata(), m.Payload))
}

// With returns the message with one more metadata entry. An entry that it has
// already is merged, not replaced: see [metadata.Set.Add].
func (m Message[T]) With(entry any) Message[T] {
	return m.WithMetadata(m.Metadata().Add(entry))
}

// Replace returns the message with a metadata entry in place of the one it had.
func (m Message[T]) Replace(entry any) Message[T] {
	return m.WithMetadata(m.Metadata().Replace(entry))
}

// WithMetadata returns the message with s in place of all its metadata.
func (m Message[T]) WithMetadata(s metadata.Set) Message[T] {
	m.Envelope = m.Envelope.WithMetadata(s)
	return m
}

// WithTarget returns the message with the fields that t sets laid over its target.
func (m Message[T]) WithTarget(t Target) Message[T] { return m.Replace(t.over(m.Target())) }

// WithTopic returns the message, bound for a topic other than the sink's own.
func (m Message[T]) WithTopic(topic string) Message[T] { return m.WithTarget(Target{Topic: topic}) }

// WithKey returns the message with another key, or with none if key is nil.
func (m Message[T]) WithKey(key []byte) Message[T] {
	return m.WithTarget(Target{Key: key, NoKey: key == nil})
}

// WithHeader returns the message with a header in place of all those of that name.
func (m Message[T]) WithHeader(name string, value []byte) Message[T] {
	return m.WithTarget(Target{Headers: Headers{{name, value}}})
}
