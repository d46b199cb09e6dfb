// Shipping renames a warehouse, and then deletes it while the broker is out of reach.
// Its shipments follow, their pickups follow them, and Kafka hears of it afterwards.
//
//	go run ./examples/shipping
//	go run ./examples/shipping --brokers localhost:9092
//
// The service is in shipping.go and events.go. This file tells the story, and checks it.
package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/sqlstore/sqlite"
	"github.com/braid-go/braid/examples/internal/demo"
	"github.com/braid-go/braid/internal/linktest"
)

const topic = "shipping_events"

func main() { demo.Main(run, topic) }

func run(ctx context.Context, cluster *demo.Cluster) error {
	dir, err := os.MkdirTemp("", "shipping")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	db, err := sqlite.Open(filepath.Join(dir, "shipping.db"))
	if err != nil {
		return err
	}
	defer db.Close()

	network := new(linktest.Link) // It can be cut.
	s, err := newService(ctx, db, kafka.NewSink(kafka.SinkConfig{
		Brokers: cluster.Brokers, Topic: topic, Options: []kgo.Opt{kgo.Dialer(network.Dial)},
	}))
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.run(ctx) })
	group.Go(func() error {
		defer stop()
		return story{s, db, network, cluster}.tell(ctx)
	})
	return group.Wait()
}

type story struct {
	*service
	db      *sql.DB
	network *linktest.Link
	cluster *demo.Cluster
}

func (s story) tell(ctx context.Context) error {
	for _, chapter := range []func(context.Context) error{s.plan, s.rename, s.deleteInAnOutage, s.reconnect} {
		if err := chapter(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s story) plan(ctx context.Context) error {
	log.Print("Two shipments leave from the Docks, and one from the Airport.")
	if err := cmp.Or(
		s.openWarehouse(ctx, "warehouse-1", "Docks"),
		s.openWarehouse(ctx, "warehouse-2", "Airport"),
		s.planShipment(ctx, "tea", "warehouse-1"),
		s.planShipment(ctx, "wool", "warehouse-1"),
		s.planShipment(ctx, "roses", "warehouse-2"),
		s.bookPickup(ctx, "van", "tea"),
		s.bookPickup(ctx, "lorry", "wool"),
		s.bookPickup(ctx, "bicycle", "roses"),
	); err != nil {
		return err
	}
	return s.expect(ctx,
		"roses from Airport: planned, bicycle booked",
		"tea from Docks: planned, van booked",
		"wool from Docks: planned, lorry booked")
}

func (s story) rename(ctx context.Context) error {
	log.Print("The Docks are renamed twice, and their shipments end with the newer name.")
	if err := cmp.Or(s.renameWarehouse(ctx, "warehouse-1", "Quay"), s.renameWarehouse(ctx, "warehouse-1", "Harbour")); err != nil {
		return err
	}
	return s.expect(ctx,
		"roses from Airport: planned, bicycle booked",
		"tea from Harbour: planned, van booked",
		"wool from Harbour: planned, lorry booked")
}

func (s story) deleteInAnOutage(ctx context.Context) error {
	log.Print("Kafka goes out of reach, and the Harbour is deleted. That cascades to shipments, and on to pickups.")
	s.network.Cut()
	if err := s.deleteWarehouse(ctx, "warehouse-1"); err != nil {
		return err
	}
	return s.expect(ctx,
		"roses from Airport: planned, bicycle booked",
		"tea from Harbour: invalid, van cancelled",
		"wool from Harbour: invalid, lorry cancelled")
}

func (s story) reconnect(ctx context.Context) error {
	backlog, err := s.bus.Backlog(ctx)
	if err != nil {
		return err
	}
	counts := backlog["kafka"].Counts
	waiting := counts[event.Pending] + counts[event.Retrying]
	if waiting != 2 {
		return fmt.Errorf("%d events are in the outbox, and not one for each invalid shipment", waiting)
	}

	log.Printf("Kafka is back, and gets the %d events that have waited in the outbox.", waiting)
	s.network.Restore()
	records, err := s.cluster.Read(ctx, topic, waiting)
	for _, r := range records {
		log.Printf("  %s", r.Value)
	}
	return err
}

// expect waits until the shipments and their pickups are as described, and shows them.
func (s story) expect(ctx context.Context, want ...string) error {
	const describe = `
		SELECT group_concat(format('%s from %s: %s, %s %s', s.id, origin, s.state, p.id, p.state), char(10) ORDER BY s.id)
		FROM shipments s JOIN pickups p ON p.shipment = s.id`
	var got string
	if err := demo.Await(ctx, func() (bool, error) {
		err := s.db.QueryRowContext(ctx, describe).Scan(&got)
		return got == strings.Join(want, "\n"), err
	}); err != nil {
		return fmt.Errorf("the shipments are %q: %w", got, err)
	}
	for line := range strings.Lines(got) {
		log.Print("  ", line)
	}
	return nil
}
