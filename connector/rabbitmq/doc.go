// Package rabbitmq reads queues and publishes to exchanges over AMQP 0-9-1.
//
// A [Source] acknowledges a delivery when all the work derived from it is done. A
// [Sink] counts a message as written when the broker has routed and confirmed it.
// Each has a connection of its own, so a broker that blocks publishers does not
// hold back acknowledgements. Each connects again after a loss, and repeats its
// [Declarations] when it does.
//
// A message's key travels in the header braid-key. Its AMQP properties and the
// types of its headers are part of the broker-neutral headers, so they survive
// stages, dead letters and a stay in Kafka. docs/rabbitmq.md has the form.
package rabbitmq

const system = "rabbitmq"
