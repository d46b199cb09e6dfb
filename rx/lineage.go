package rx

import (
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// adopt returns m, as a child of parent if it is bare. What metadata it has is
// laid over the parent's, as an emitter would do, but in time for the next operator to see both.
func adopt[T any](parent message.Envelope, m message.Message[T]) message.Message[T] {
	if envelope.Envelope(m.Envelope).Node() != nil {
		return m
	}
	child := message.Child(message.Message[T]{Envelope: parent}, m.Payload)
	for entry := range m.Metadata().All() {
		if t, ok := entry.(message.Target); ok {
			child = child.WithTarget(t)
		} else {
			child = child.Replace(entry)
		}
	}
	return child
}

// alsoOf returns a message like m, with the same metadata, that parent waits for too.
func alsoOf[T any](parent message.Envelope, m message.Message[T]) message.Message[T] {
	var none metadata.Set
	joined := message.Join(m.Payload, m.Envelope.WithMetadata(none), parent.WithMetadata(none))
	return joined.WithMetadata(m.Metadata())
}
