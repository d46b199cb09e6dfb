// Package kafka compares ways to copy one Kafka topic to another, at least once and
// with acks=all, keeping each record's key, partition and timestamp.
//
// The broker is the cluster in BRAID_KAFKA_BROKERS, or else an embedded one in a child
// process, so its CPU time is never counted. Each case is one whole experiment: run it
// with -benchtime 1x. Kafka Streams needs a JDK, and Maven for the first download.
package kafka
