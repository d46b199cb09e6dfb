// Fulfilment prices orders over HTTP, pairs them with their payments, writes them
// in batches, and counts them by the minute.
//
//	go run ./examples/fulfilment
//	go run ./examples/fulfilment --brokers localhost:9092
//
// The topology is in fulfilment.go. This file sends it sample traffic, and checks what comes out.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/examples/internal/demo"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

const (
	ordersTopic    = "fulfilment_orders"
	paymentsTopic  = "fulfilment_payments"
	manifestsTopic = "fulfilment_manifests"
	openTopic      = "fulfilment_open"
	countsTopic    = "fulfilment_counts"
	lateTopic      = "fulfilment_late"
	failedTopic    = "fulfilment_failed"
)

var topics = []string{ordersTopic, paymentsTopic, manifestsTopic, openTopic, countsTopic, lateTopic, failedTopic}

func main() { demo.Main(run, topics...) }

// Of the sample's orders, one names an unknown article and one is never paid.
const sampleOrders, unknownArticle, neverPaid = 120, 7, 42

// sample returns an order a second from two shops in turn, and the payments in reverse.
func sample() (orders, payments []*kgo.Record) {
	record := func(key string, v any, at time.Time) *kgo.Record {
		value, _ := json.Marshal(v)
		return &kgo.Record{Key: []byte(key), Value: value, Timestamp: at}
	}
	opening := time.Now().Add(-time.Hour).Truncate(time.Minute)
	for i := range sampleOrders {
		order := Order{ID: fmt.Sprint("order-", i), Lines: []Line{{"tea", 2}, {"cup", 1}, {"pot", 1}}}
		if i == unknownArticle {
			order.Lines[1].SKU = "saucer"
		}
		at := opening.Add(time.Duration(i) * time.Second)
		orders = append(orders, record([]string{"north", "south"}[i%2], order, at))
		if i != unknownArticle && i != neverPaid {
			payments = append([]*kgo.Record{record(order.ID, Payment{order.ID, 6000}, at)}, payments...)
		}
	}
	return orders, payments
}

func run(ctx context.Context, cluster *demo.Cluster) error {
	orders, payments := sample()
	if err := cmp.Or(cluster.Send(ctx, ordersTopic, orders...), cluster.Send(ctx, paymentsTopic, payments...)); err != nil {
		return err
	}
	log.Printf("Sent %d orders and %d payments.", len(orders), len(payments))

	service := servePrices()
	defer service.Close()
	t, err := fulfilment(system{
		source: func(topic string) connector.Source {
			return kafka.NewSource(kafka.SourceConfig{Brokers: cluster.Brokers, Topics: []string{topic}, Group: cluster.Group})
		},
		sink: func(topic string) connector.Sink {
			return kafka.NewSink(kafka.SinkConfig{Brokers: cluster.Brokers, Topic: topic})
		},
		price:    catalog{service.URL, service.Client()}.price,
		patience: 3 * time.Second,
	})
	if err != nil {
		return err
	}

	p := pipeline.Start(ctx, t, pipeline.Config{})
	err = demo.Await(ctx, func() (bool, error) {
		if health := p.Health(); !health.Live {
			return false, fmt.Errorf("the pipeline: %s", health.Reason)
		}
		ordersDone, err := cluster.Committed(ctx, orders[len(orders)-1])
		if err != nil || !ordersDone {
			return false, err
		}
		return cluster.Committed(ctx, payments[len(payments)-1])
	})
	p.Stop()
	if err := cmp.Or(p.Wait(), err); err != nil {
		return err
	}
	log.Print("All are committed.")
	return report(ctx, cluster, p.Stats())
}

// report reads the outputs back, and checks that they account for every order.
func report(ctx context.Context, cluster *demo.Cluster, stats pipeline.Stats) (err error) {
	// each decodes the records that a stage has written, and shows them.
	each := func(stage, topic string, into any, show func(*kgo.Record)) {
		records, readErr := cluster.Read(ctx, topic, int(stats.Stage(stage).Succeeded))
		err = cmp.Or(err, readErr)
		log.Printf("%s:", topic)
		for _, r := range records {
			err = cmp.Or(err, json.Unmarshal(r.Value, into))
			show(r)
		}
	}
	var (
		shipments                        []Shipment
		item                             openItem
		count                            orderCount
		order                            Order
		shipped, unpaid, failed, counted int
	)
	each("write manifests", manifestsTopic, &shipments, func(*kgo.Record) {
		shipped += len(shipments)
		log.Printf("  %d shipments, such as %+v", len(shipments), shipments[0])
	})
	each("write open items", openTopic, &item, func(*kgo.Record) {
		unpaid++
		log.Printf("  %s found no partner", item.Key)
	})
	each("dead-letter", failedTopic, &order, func(r *kgo.Record) {
		failed++
		for _, h := range r.Headers {
			if h.Key == topology.HeaderError {
				log.Printf("  %s: %s", order.ID, h.Value)
			}
		}
	})
	each("write counts", countsTopic, &count, func(*kgo.Record) {
		counted += count.Value
		log.Printf("  %s  %s  %d orders", count.Start.Format("15:04"), count.Key, count.Value)
	})
	if err == nil && (shipped != sampleOrders-2 || unpaid != 1 || failed != 1 || counted != sampleOrders) {
		err = fmt.Errorf("of %d orders, %d were shipped, %d unpaid, %d failed and %d counted", sampleOrders, shipped, unpaid, failed, counted)
	}
	return err
}
