// Package worker is the program that the fault suite tries to break, and the only
// part of the suite that uses Braid.
package worker

import (
	"context"
	"slices"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Route is the connectors that a worker uses.
type Route string

// The routes.
const (
	Kafka       Route = "kafka"
	ExactlyOnce Route = "kafka-exactly-once"
	RabbitMQ    Route = "rabbitmq"
	Bridge      Route = "bridge"
	CommitEarly Route = "commit-early"
	Outbox      Route = "outbox"
)

// Role is the part of a route that a worker runs.
type Role string

// The roles. [Outbox] has the last three, and every other route the first.
const (
	Whole     Role = "worker"
	Publisher Role = "publisher"
	Relay     Role = "relay"
	Consumer  Role = "consumer"
)

// Config is what the suite tells a worker.
type Config struct {
	// ID marks the worker's outputs.
	ID int
	// Route selects the connectors.
	Route Route
	// Role selects the part of the route.
	Role Role
	// Kafka is the address of one of the worker's proxies, and the others are URLs.
	Kafka, RabbitMQ, Postgres string
}

// Run runs the worker until ctx is done.
func Run(ctx context.Context, c Config) error {
	switch c.Role {
	case Publisher:
		return c.publish(ctx)
	case Relay:
		return c.relay(ctx)
	case Consumer:
		return c.consume(ctx)
	}
	stages, err := c.stages()
	if err != nil {
		return err
	}
	t, err := topology.New(stages...)
	if err != nil {
		return err
	}
	return pipeline.Run(ctx, t)
}

type item struct {
	N      int    `json:"n"`
	Key    string `json:"key"`
	Branch int    `json:"branch"`
	Worker int    `json:"worker"`
	// Transaction is the one that published the item, if it is an event.
	Transaction string `json:"transaction,omitempty"`
}

// One message in stragglerEvery outlasts several commits while later ones finish.
// A worker therefore nearly always has a hole that a commit must not pass.
const (
	stragglerEvery = 499
	stragglerDelay = 3 * commitInterval
)

func (it item) straggle() {
	if it.N%stragglerEvery == 0 {
		time.Sleep(stragglerDelay)
	}
}

// fork sends every message through two branches, each with a sink of its own.
func (c Config) fork(source connector.Source, sink func() connector.Sink) []topology.AnyStage {
	var (
		json   = codec.JSON[item]()
		items  = topology.NewBroadcast[item]("items")
		keyed  = topology.NewChannel[item]("keyed")
		direct = topology.NewChannel[item]("direct")
	)
	straggle := func(_ context.Context, it item) (item, error) {
		it.straggle()
		it.Branch, it.Worker = 0, c.ID
		return it, nil
	}
	pass := func(_ context.Context, it item) (item, error) {
		it.Branch, it.Worker = 1, c.ID
		return it, nil
	}
	return []topology.AnyStage{
		topology.Read("read", source, json, items),
		topology.Map("straggle", items, keyed, straggle).Concurrency(16).Key(func(it item) string { return it.Key }),
		topology.Write("write-keyed", keyed, json, sink()),
		topology.Map("pass", items, direct, pass),
		topology.Write("write-direct", direct, json, sink()),
	}
}

// withRelay adds stages that copy source to sink.
func withRelay(stages []topology.AnyStage, source connector.Source, sink connector.Sink) []topology.AnyStage {
	relayed := topology.NewChannel[[]byte]("relayed")
	return slices.Concat(stages, []topology.AnyStage{
		topology.Read("read-back", source, codec.Bytes(), relayed),
		topology.Write("write-back", relayed, codec.Bytes(), sink),
	})
}
