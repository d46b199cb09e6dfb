package rabbitmq

import (
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Properties are the AMQP properties that carry over from a delivery to what is
// published because of it.
type Properties struct {
	ContentType     string
	ContentEncoding string
	CorrelationID   string
	ReplyTo         string
	MessageID       string
	Type            string
	AppID           string
	// Expiration is the time to live, in milliseconds. A dead letter does not expire.
	Expiration string
	Priority   uint8
}

// Incoming is metadata that describes the delivery a message was read from. In a
// join, the first parent's stands. Do not modify its headers.
type Incoming struct {
	Queue      string
	Exchange   string
	RoutingKey string
	// DeliveryTag counts the deliveries of one channel, from 1.
	DeliveryTag uint64
	// Redelivered says that the broker may have delivered the message before.
	Redelivered bool
	// DeliveryCount is 1 for the first delivery. A quorum queue counts the later
	// ones. A classic queue does not, so there it is 2 for them all.
	DeliveryCount int
	Properties
	// UserID is the publisher's login, if it chose to give it. It does not carry over.
	UserID string
	// Timestamp is zero if the publisher gave none.
	Timestamp time.Time
	// Headers are the headers as they arrived, with their AMQP types.
	Headers amqp.Table
}

// String returns the delivery's place in the form "orders@17", and none of its content.
func (in Incoming) String() string { return fmt.Sprintf("%s@%d", in.Queue, in.DeliveryTag) }

func incoming(queue string, d *amqp.Delivery) Incoming {
	count := 1
	if d.Redelivered {
		failed, _ := d.Headers[headerDeliveryCount].(int64)
		acquired, _ := d.Headers[headerAcquiredCount].(int64)
		count += int(max(failed, acquired, 1))
	}
	return Incoming{
		Queue: queue, Exchange: d.Exchange, RoutingKey: d.RoutingKey,
		DeliveryTag: d.DeliveryTag, Redelivered: d.Redelivered, DeliveryCount: count,
		Properties: Properties{
			ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, CorrelationID: d.CorrelationId, ReplyTo: d.ReplyTo,
			MessageID: d.MessageId, Type: d.Type, AppID: d.AppId, Expiration: d.Expiration, Priority: d.Priority,
		},
		UserID: d.UserId, Timestamp: d.Timestamp, Headers: d.Headers,
	}
}

// Target is metadata that steers a [Sink]:
//
//	m = m.Replace(rabbitmq.Target{Exchange: "events", RoutingKey: "order.paid"})
//
// What it leaves zero is the sink's own, or carries over from the record that was
// read. The key, headers and time are set as for any sink, with a message.Target.
//
// Children inherit it, and dead letters do not. Where the parents of a join have
// different targets, the sink fails the joined message unless a stage has replaced it.
type Target struct {
	// Exchange replaces the sink's exchange.
	Exchange string
	// DefaultExchange publishes straight to the queue that the routing key names.
	DefaultExchange bool
	// RoutingKey replaces the sink's routing key, and the topic of a message.Target.
	RoutingKey string
	// Properties replace those that carry over.
	Properties Properties

	differs bool
}

var errTargetsDiffer = errors.New("the message has several rabbitmq.Targets that differ: choose one with Replace")

// Merge is the rule for joins: the first target stands, and a disagreement is
// remembered for the sink.
func (t Target) Merge(others ...any) any {
	for _, other := range others {
		t.differs = t.differs || other != t
	}
	return t
}

// SteersSink marks the type as a target, which dead letters do not inherit.
func (Target) SteersSink() {}

// String describes the target without its properties.
func (t Target) String() string {
	return fmt.Sprintf("exchange=%q routing-key=%q", t.Exchange, t.RoutingKey)
}
