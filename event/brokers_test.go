package event_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/rabbittest"
	"github.com/braid-go/braid/internal/sqltest"
)

func TestReceiptsOverKafka(t *testing.T) {
	cluster := kafkatest.New(t)
	checkReceipts(t, func() (connector.Sink, connector.Source) {
		topic := cluster.Topic(3)
		return kafka.NewSink(kafka.SinkConfig{Brokers: cluster.Brokers, Topic: topic}),
			kafka.NewSource(kafka.SourceConfig{Brokers: cluster.Brokers, Topics: []string{topic}, Group: kafkatest.Name("group")})
	})
}

func TestReceiptsOverRabbitMQ(t *testing.T) {
	b := rabbittest.New(t)
	checkReceipts(t, func() (connector.Sink, connector.Source) {
		queue := b.Queue(nil)
		return rabbitmq.NewSink(rabbitmq.SinkConfig{URL: b.URL, RoutingKey: queue}), rabbitmq.NewSource(rabbitmq.SourceConfig{URL: b.URL, Queue: queue})
	})
}

// checkReceipts sends Handled events from one service to another, which fails one of them at first.
func checkReceipts(t *testing.T, channel func() (connector.Sink, connector.Source)) {
	eventsOut, eventsIn := channel()
	receiptsOut, receiptsIn := channel()
	var got sync.Map
	var failed sync.Once
	c := consuming(eventsIn, receiptsOut)
	c.Retry.Attempts, c.Concurrency, c.Store, c.Deduplicate.InStore = 1, 4, memstore.New(), true
	newRig(t, c, event.OnEvent("h", func(_ context.Context, e event.Event[placed]) (err error) {
		if e.Payload.N == 0 {
			failed.Do(func() { err = errBoom })
		}
		if err == nil {
			_, again := got.Swap(e.ID, e)
			assert.False(t, again)
		}
		return err
	})).run()

	c = publishing(sqltest.SQLite(t).Store(t), eventsOut, receiptsIn, "billing")
	kind := c.Types[0].(event.Type[placed])
	kind.Format = event.MessagePack
	c.Types, c.Outbox.Retry.Attempts = types(kind), 100
	r := newRig(t, c).run()
	var ids []string
	for n := range 20 {
		ids = append(ids, r.publish(placed{Key: fmt.Sprint(n % 5), N: n}, event.WithProcessID("p"), event.WithExtensions(map[string]string{"Tenant": "é"})))
	}
	eventually(t, r.drained)
	for _, id := range ids {
		e, ok := got.Load(id)
		require.True(t, ok)
		stored := r.status(id).Event
		assert.Equal(t, event.Event[placed]{Attributes: stored.Attributes, Payload: stored.Payload.(placed)}, e)
		assert.Contains(t, r.history(id), "handled billing")
	}
}
