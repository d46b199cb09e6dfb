// Package kafkadi provides the Kafka connector's metadata to wire injectors. It
// stands apart so that package kafka links no wire, and package di no Kafka client.
package kafkadi

import (
	"github.com/google/wire"

	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/di"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// Providers is the wire set for [kafka.Incoming] and [kafka.MultiIncoming].
var Providers = wire.NewSet(Incoming, MultiIncoming)

// Incoming provides the record that the message was read from. It fails as
// [di.Metadata] does for a message from elsewhere, or a join of several records.
func Incoming(e message.Envelope) (kafka.Incoming, error) { return di.Metadata[kafka.Incoming](e) }

// MultiIncoming provides the records behind the message, be they one or several.
func MultiIncoming(e message.Envelope) (kafka.MultiIncoming, error) {
	if in, ok := metadata.Get[kafka.Incoming](e); ok {
		return kafka.MultiIncoming{in}, nil
	}
	return di.Metadata[kafka.MultiIncoming](e)
}
