package main

import (
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// replicator copies records from Kafka to Kafka, and drops those older than maxAge.
// An offset is committed once its record is dropped, or confirmed by the destination.
func replicator(from kafka.SourceConfig, to kafka.SinkConfig, maxAge time.Duration) (*topology.Topology, error) {
	all := topology.NewChannel[[]byte]("all")
	recent := topology.NewChannel[[]byte]("recent")

	return topology.New(
		topology.Read("read", kafka.NewSource(from), codec.Bytes(), all),
		topology.Filter("drop-old", all, recent, func(m message.Message[[]byte]) bool {
			return time.Since(m.Time()) <= maxAge
		}),
		topology.Write("write", recent, codec.Bytes(), kafka.NewSink(to)),
	)
}
