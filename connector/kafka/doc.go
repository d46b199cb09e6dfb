// Package kafka connects a pipeline to Apache Kafka, through franz-go.
//
// A [Source] reads as a member of a consumer group, and commits an offset only
// when every record before it is finished. A [Sink] writes idempotently, and
// counts a record as written only when all in-sync replicas have it. Together
// they deliver at least once, and keep each partition in order. With
// [SourceConfig.ExactlyOnce] and [Source.Sink] they share transactions, and
// deliver exactly once.
//
// Both take the client's own options, so TLS, SASL and tuning need no wrapper.
// An option that would defeat a guarantee is a fault that topology.New reports.
//
// Each message from a source carries [Incoming] metadata. Its key, headers and
// timestamp carry over to a sink, unless a message.Target changes them.
package kafka

// system is the connector's name in origins and descriptions.
const system = "kafka"
