package worker

import (
	"context"
	"database/sql"
	"encoding/json"

	_ "github.com/jackc/pgx/v5/stdlib" // The driver "pgx".
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/sqlstore"
	"github.com/braid-go/braid/internal/faults/client"
)

const (
	eventName  = "order.placed"
	eventRoute = "kafka"
)

// withOutbox calls use with the bus of the publishing service, and its database.
func (c Config) withOutbox(ctx context.Context, use func(*event.Bus, *sql.DB) error) error {
	db, err := sql.Open("pgx", c.Postgres)
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxIdleConns(2 * transactionsAtOnce)
	store, err := sqlstore.Open(ctx, db, sqlstore.Config{Dialect: sqlstore.PostgreSQL})
	if err != nil {
		return err
	}
	bus, err := event.NewBus(event.Config{
		Service: "orders",
		Types: []event.AnyType{event.Type[item]{
			Name: eventName, Guarantee: event.Sent, Routes: []string{eventRoute}, Key: func(it item) string { return it.Key },
		}},
		Routes: map[string]connector.Sink{eventRoute: c.topicSink(client.Input)},
		Store:  store,
		Outbox: event.Outbox{Lease: SessionTimeout},
	})
	if err != nil {
		return err
	}
	return use(bus, db)
}

// relay sends what other processes have published.
func (c Config) relay(ctx context.Context) error {
	return c.withOutbox(ctx, func(bus *event.Bus, _ *sql.DB) error { return bus.Run(ctx) })
}

// consume writes each event that its handler sees to the output topic, with a client of its own.
func (c Config) consume(ctx context.Context) error {
	recorder, err := kgo.NewClient(kgo.SeedBrokers(c.Kafka), c.throughProxy(), kgo.ProducerLinger(0), kgo.UnknownTopicRetries(-1))
	if err != nil {
		return err
	}
	defer recorder.Close()
	bus, err := event.NewBus(event.Config{
		Service:     "shipping",
		Types:       []event.AnyType{event.Type[item]{Name: eventName}},
		Inputs:      map[string]connector.Source{"orders": kafka.NewSource(c.kafkaInput())},
		Concurrency: 16,
	})
	if err != nil {
		return err
	}
	_, err = bus.Subscribe(event.On("record", func(ctx context.Context, it item) error {
		it.straggle()
		it.Worker = c.ID
		value, err := json.Marshal(it)
		if err != nil {
			return err
		}
		// The client would fail a whole batch for the context of one of its records.
		record := &kgo.Record{Topic: client.Output, Key: []byte(it.Key), Value: value}
		return recorder.ProduceSync(context.WithoutCancel(ctx), record).FirstErr()
	}))
	if err != nil {
		return err
	}
	return bus.Run(ctx)
}
