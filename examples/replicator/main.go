// Replicator copies one Kafka topic to another, and drops the records that are
// more than an hour old.
//
//	go run ./examples/replicator
//	go run ./examples/replicator --brokers localhost:9092
//
// The topology is in replicator.go. For your own topics, there is "braid replicate".
package main

import (
	"context"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/examples/internal/demo"
	"github.com/braid-go/braid/pipeline"
)

const original, replica = "replicator_source", "replicator_target"

func main() { demo.Main(run, original, replica) }

func run(ctx context.Context, cluster *demo.Cluster) error {
	now := time.Now()
	sent := []*kgo.Record{
		{Value: []byte("from yesterday"), Timestamp: now.Add(-24 * time.Hour)},
		{Value: []byte("from a minute ago"), Timestamp: now.Add(-time.Minute)},
		{Value: []byte("from two hours ago"), Timestamp: now.Add(-2 * time.Hour)},
		{Value: []byte("from just now"), Timestamp: now},
	}
	if err := cluster.Send(ctx, original, sent...); err != nil {
		return err
	}
	show(original, sent)

	t, err := replicator(
		kafka.SourceConfig{Brokers: cluster.Brokers, Topics: []string{original}, Group: cluster.Group, UntilCaughtUp: true},
		kafka.SinkConfig{Brokers: cluster.Brokers, Topic: replica, KeepPartition: true},
		time.Hour,
	)
	if err != nil {
		return err
	}
	if err := pipeline.Run(ctx, t); err != nil {
		return err
	}

	copied, err := cluster.Read(ctx, replica, 2)
	if err != nil {
		return err
	}
	show(replica, copied)
	return nil
}

func show(topic string, records []*kgo.Record) {
	log.Printf("%s:", topic)
	for _, r := range records {
		log.Printf("  %s  %s", r.Timestamp.Format(time.DateTime), r.Value)
	}
}
