package cloudevents_test

import (
	"context"
	"fmt"

	"github.com/braid-go/braid/cloudevents"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// An event from Kafka causes a new one for AMQP, which has none of its attributes.
func Example() {
	from, to := memory.NewTopic("orders"), memory.NewTopic("bills")
	from.Append(message.Record{Value: []byte("tea"), Headers: message.Headers{
		{Key: "ce_specversion", Value: []byte("1.0")},
		{Key: "ce_id", Value: []byte("17")},
		{Key: "ce_source", Value: []byte("/shop")},
		{Key: "ce_type", Value: []byte("order.placed")},
		{Key: "ce_subject", Value: []byte("basket")},
	}})
	from.Close()

	bill := func(_ context.Context, m message.Message[string]) (message.Message[string], error) {
		cause, _ := metadata.Get[cloudevents.Event](m)
		return cloudevents.Write(m, cloudevents.AMQP, cloudevents.Event{
			ID: "bill-" + cause.ID, Source: "/billing", Type: "order.billed",
		})
	}
	orders, bills := topology.NewChannel[string]("orders"), topology.NewChannel[string]("bills")
	t, err := topology.New(
		topology.Read("read", from.Source(), codec.String(), orders),
		topology.MapMessage("bill", orders, bills, bill),
		topology.Write("write", bills, codec.String(), to.Sink()),
	)
	if err != nil {
		panic(err)
	}
	if err := pipeline.Run(context.Background(), t.Intercept(interceptor.Initializer(cloudevents.Read[string]))); err != nil {
		panic(err)
	}
	for _, h := range to.Records()[0].Headers {
		fmt.Printf("%s: %s\n", h.Key, h.Value)
	}
	// Output:
	// cloudEvents_specversion: 1.0
	// cloudEvents_id: bill-17
	// cloudEvents_source: /billing
	// cloudEvents_type: order.billed
}

func ExampleStrip() {
	m := message.New("tea").WithHeader("ce_id", []byte("17")).WithHeader("tenant", []byte("acme"))
	fmt.Printf("%s\n", cloudevents.Strip(m).Headers())
	// Output: [{tenant acme}]
}

// A structured event is decoded, and goes on in binary mode.
func ExampleDecode() {
	type order struct{ Item string }
	from, to := memory.NewTopic("orders"), memory.NewTopic("copies")
	from.Append(message.Record{
		Headers: message.Headers{{Key: "content-type", Value: []byte("application/cloudevents+json")}},
		Value:   []byte(`{"specversion": "1.0", "id": "17", "source": "/shop", "type": "order.placed", "data": {"Item": "tea"}}`),
	})
	from.Close()

	records, orders := topology.NewChannel[[]byte]("records"), topology.NewChannel[order]("orders")
	t, err := topology.New(
		topology.Read("read", from.Source(), codec.Bytes(), records),
		topology.MapMessage("decode", records, orders, cloudevents.Decode(codec.JSON[order]())),
		topology.Write("write", orders, codec.JSON[order](), to.Sink()),
	)
	if err != nil {
		panic(err)
	}
	if err := pipeline.Run(context.Background(), t); err != nil {
		panic(err)
	}
	fmt.Printf("%s\n%s\n", to.Records()[0].Headers, to.Records()[0].Value)
	// Output:
	// [{ce_id 17} {ce_source /shop} {ce_specversion 1.0} {ce_type order.placed} {content-type application/json}]
	// {"Item":"tea"}
}
