package kafka_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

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

// The results, the dead letters and the offsets are committed together, or not at all.
func ExampleSource_Sink() {
	cluster := kfake.MustCluster(kfake.SeedTopics(1, "amounts", "doubled", "dead"))
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("amounts"),
		kgo.ConsumeTopics("doubled", "dead"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		panic(err)
	}
	defer client.Close()
	ctx := context.Background()
	client.ProduceSync(ctx, kgo.StringRecord("21"), kgo.StringRecord("twelve"))

	source := kafka.NewSource(kafka.SourceConfig{
		Brokers:       cluster.ListenAddrs(),
		Topics:        []string{"amounts"},
		Group:         "doubling",
		ExactlyOnce:   true,
		UntilCaughtUp: true,
	})
	amounts, doubled := topology.NewChannel[int]("amounts"), topology.NewChannel[int]("doubled")
	t, err := topology.New(
		topology.Read("read", source, codec.JSON[int](), amounts).DeadLetter(source.Sink(kafka.SinkConfig{Topic: "dead"})),
		topology.Map("double", amounts, doubled, func(_ context.Context, n int) (int, error) { return 2 * n, nil }),
		topology.Write("write", doubled, codec.JSON[int](), source.Sink(kafka.SinkConfig{Topic: "doubled"})),
	)
	if err == nil {
		err = pipeline.Run(ctx, t)
	}
	if err != nil {
		panic(err)
	}

	for range 2 {
		r := client.PollRecords(ctx, 1).Records()[0]
		fmt.Printf("%s: %s\n", r.Topic, r.Value)
	}
	// Unordered output:
	// doubled: 42
	// dead: twelve
}

// Orders become invoices, and those that cannot be decoded become dead letters.
// Nothing connects until the topology is given to pipeline.Run.
func ExampleNewSink() {
	type Order struct{ Cents int }
	type Invoice struct{ Due int }
	bill := func(_ context.Context, o Order) (Invoice, error) { return Invoice{o.Cents}, nil }
	orders, invoices := topology.NewChannel[Order]("orders"), topology.NewChannel[Invoice]("invoices")
	brokers := []string{"localhost:9092"}

	source := kafka.NewSource(kafka.SourceConfig{Brokers: brokers, Topics: []string{"orders"}, Group: "billing"})
	sink := kafka.NewSink(kafka.SinkConfig{Brokers: brokers, Topic: "invoices"})
	letters := kafka.NewSink(kafka.SinkConfig{Brokers: brokers, Topic: "orders-dead"})

	t, err := topology.New(
		topology.Read("read", source, codec.JSON[Order](), orders).DeadLetter(letters),
		topology.Map("bill", orders, invoices, bill),
		topology.Write("write", invoices, codec.JSON[Invoice](), sink),
	)
	fmt.Println(t != nil, err)
	// Output: true <nil>
}

func ExamplePartition() {
	m := message.New("order").With(kafka.Incoming{Topic: "orders", Partition: 3})

	from, _ := metadata.Get[kafka.Incoming](m)
	m = m.WithTarget(message.Target{Topic: "audit"}).Replace(kafka.Partition(from.Partition))

	partition, _ := metadata.Get[kafka.Partition](m)
	fmt.Println(m.Target().Topic, partition)
	// Output: audit 3
}

func ExampleSinkConfig() {
	user, password := "billing", os.Getenv("KAFKA_PASSWORD")
	options := []kgo.Opt{
		kgo.DialTLS(),
		kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha512Mechanism()),
		kgo.ProducerBatchCompression(kgo.ZstdCompression()),
	}
	sink := kafka.NewSink(kafka.SinkConfig{Brokers: []string{"localhost:9093"}, Topic: "invoices", Options: options})
	fmt.Println(sink.Info().Err)
	// Output: <nil>
}
