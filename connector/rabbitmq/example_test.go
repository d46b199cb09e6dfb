package rabbitmq_test

import (
	"context"
	"fmt"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/topology"
)

// Orders move from a quorum queue to a topic exchange, routed by their country.
// Nothing connects until the topology is given to pipeline.Run.
func Example() {
	type Order struct{ ID, Country string }
	const url = "amqp://guest:guest@127.0.0.1:5672/"

	source := rabbitmq.NewSource(rabbitmq.SourceConfig{
		URL: url, Queue: "orders",
		Declare: rabbitmq.Declarations{Queues: []rabbitmq.Queue{{Name: "orders", Quorum: true}}},
	})
	sink := rabbitmq.NewSink(rabbitmq.SinkConfig{
		URL: url, Exchange: "shipping",
		Declare: rabbitmq.Declarations{Exchanges: []rabbitmq.Exchange{{Name: "shipping", Kind: "topic"}}},
	})
	route := func(_ context.Context, m message.Message[Order]) (message.Message[Order], error) {
		return m.Replace(rabbitmq.Target{RoutingKey: "order." + m.Payload.Country}), nil
	}

	orders, routed := topology.NewChannel[Order]("orders"), topology.NewChannel[Order]("routed")
	_, err := topology.New(
		topology.Read("read", source, codec.JSON[Order](), orders),
		topology.MapMessage("route", orders, routed, route),
		topology.Write("write", routed, codec.JSON[Order](), sink).Redeliver(),
	)
	fmt.Println(err)
	// Output: <nil>
}

func ExampleTarget() {
	m := message.New("order")
	m = m.Replace(rabbitmq.Target{Exchange: "audit", RoutingKey: "order.refused", Properties: rabbitmq.Properties{Priority: 5}})

	target, _ := metadata.Get[rabbitmq.Target](m)
	fmt.Println(target)
	// Output: exchange="audit" routing-key="order.refused"
}
