// Package rabbitmqdi provides the RabbitMQ connector's metadata to wire injectors. It
// stands apart so that package rabbitmq links no wire, and package di no AMQP client.
package rabbitmqdi

import (
	"github.com/google/wire"

	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/di"
	"github.com/braid-go/braid/message"
)

// Providers is the wire set for [rabbitmq.Incoming].
var Providers = wire.NewSet(Incoming)

// Incoming provides the delivery that the message was read from, or for a join the
// first. It fails as [di.Metadata] does for a message from elsewhere.
func Incoming(e message.Envelope) (rabbitmq.Incoming, error) {
	return di.Metadata[rabbitmq.Incoming](e)
}
