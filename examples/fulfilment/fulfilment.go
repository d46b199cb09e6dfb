package main

import (
	"context"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// Order is a record of the orders topic, whose key is the shop.
type Order struct {
	ID    string `json:"id"`
	Lines []Line `json:"lines"`
}

// Line is a part of an order.
type Line struct {
	SKU      string `json:"sku"`
	Quantity int    `json:"quantity"`
}

// Payment is a record of the payments topic.
type Payment struct {
	Order string `json:"order"`
	Cents int    `json:"cents"`
}

// Shipment is an order that is priced and paid.
type Shipment struct {
	Order string `json:"order"`
	Due   int    `json:"due"`
	Paid  int    `json:"paid"`
}

type (
	pricedOrder = topology.Gathered[Order, int] // with the price of each line
	paidOrder   = topology.Paired[pricedOrder, Payment]
	openItem    = topology.Unpaired[pricedOrder, Payment]
	orderCount  = topology.Windowed[int]
)

var (
	orders   = topology.NewBroadcast[Order]("orders")
	payments = topology.NewChannel[Payment]("payments")
	priced   = topology.NewChannel[pricedOrder]("priced")
	paid     = topology.NewChannel[paidOrder]("paid")
	open     = topology.NewChannel[openItem]("open")
	manifest = topology.NewChannel[[]Shipment]("manifest")
	counts   = topology.NewChannel[orderCount]("counts")
	late     = topology.NewChannel[Order]("late")
)

// system is what the topology works with.
type system struct {
	source func(topic string) connector.Source
	sink   func(topic string) connector.Sink
	price  func(context.Context, Line) (cents int, err error)
	// patience is how long to wait for a payment, and for more orders of a minute.
	patience time.Duration
}

// fulfilment ships the orders that are paid, and counts the orders of each shop and minute.
// An order and its payment are committed only when their manifest is written.
func fulfilment(s system) (*topology.Topology, error) {
	return topology.New(
		topology.Defaults().Retry(topology.Backoff{}).DeadLetter(s.sink(failedTopic)),
		topology.Read("read orders", s.source(ordersTopic), codec.JSON[Order](), orders),
		topology.Read("read payments", s.source(paymentsTopic), codec.JSON[Payment](), payments),

		topology.Scatter("price", orders, priced, 32, func(o Order) []Line { return o.Lines }, s.price).
			Concurrency(32).Key(func(o Order) string { return o.ID }).Timeout(5*time.Second),
		topology.Pair("await payment", priced, payments, paid, topology.Pairing[pricedOrder, Payment]{
			Left:     func(o pricedOrder) string { return o.Parent.ID },
			Right:    func(p Payment) string { return p.Order },
			Within:   s.patience,
			Unpaired: open,
		}),
		topology.Batch("pack", paid, manifest, topology.Batching{Count: 25}, pack),
		topology.Write("write manifests", manifest, codec.JSON[[]Shipment](), s.sink(manifestsTopic)),
		topology.Write("write open items", open, codec.JSON[openItem](), s.sink(openTopic)),

		topology.Aggregate("count", orders, counts, topology.Windows[Order]{Size: time.Minute, Idle: s.patience, Late: late},
			func(n int, _ Order) int { return n + 1 }),
		topology.Write("write counts", counts, codec.JSON[orderCount](), s.sink(countsTopic)),
		topology.Write("write late orders", late, codec.JSON[Order](), s.sink(lateTopic)),
	)
}

// pack makes one manifest of a batch of orders.
func pack(_ context.Context, b message.Batch[paidOrder]) (shipments []Shipment, _ error) {
	for _, order := range b.Payloads() {
		s := Shipment{Order: order.Key, Paid: order.Right.Cents}
		for _, cents := range order.Left.Results {
			s.Due += cents
		}
		shipments = append(shipments, s)
	}
	return shipments, nil
}
