package kafka_test

import (
	"context"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// One pipeline writes two records to a topic, and another reads them back.
func Example() {
	cluster := kfake.MustCluster(kfake.SeedTopics(1, "orders"))
	defer cluster.Close()
	orders := topology.NewChannel[string]("orders")
	run := func(stages ...topology.AnyStage) {
		t, err := topology.New(stages...)
		if err == nil {
			err = pipeline.Run(context.Background(), t)
		}
		if err != nil {
			log.Fatal(err)
		}
	}

	sink := kafka.NewSink(kafka.SinkConfig{Brokers: cluster.ListenAddrs(), Topic: "orders"})
	run(
		topology.Read("read", memory.Of("menu", "tea", "cake").Source(), codec.String(), orders),
		topology.Write("write", orders, codec.String(), sink),
	)

	source := kafka.NewSource(kafka.SourceConfig{
		Brokers:       cluster.ListenAddrs(),
		Topics:        []string{"orders"},
		Group:         "kitchen",
		UntilCaughtUp: true,
	})
	run(
		topology.Read("read", source, codec.String(), orders),
		topology.Consume("print", orders, func(_ context.Context, m message.Message[string]) error {
			from, _ := metadata.Get[kafka.Incoming](m)
			fmt.Println(from, m.Payload)
			return nil
		}),
	)
	// Output:
	// orders[0]@0 tea
	// orders[0]@1 cake
}

func ExampleMultiIncoming() {
	order := message.New("order").With(kafka.Incoming{Topic: "orders", Partition: 3, Offset: 17})
	payment := message.New("payment").With(kafka.Incoming{Topic: "payments", Offset: 4})

	paid := message.Join("paid order", order.Envelope, payment.Envelope)

	from, _ := metadata.Get[kafka.MultiIncoming](paid)
	fmt.Println(from)
	// Output: orders[3]@17 payments[0]@4
}

func ExampleNewSource() {
	source := kafka.NewSource(kafka.SourceConfig{Brokers: []string{"localhost:9092"}, Topics: []string{"orders"}})
	fmt.Println(source.Info().Err)
	// Output: kafka.SourceConfig.Group is empty: name the consumer group that keeps the offsets
}
