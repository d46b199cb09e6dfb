package projection_test

import (
	"context"
	"fmt"
	"log"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/event/projection"
)

type WarehouseRenamed struct{ Warehouse, Name string }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func warehouses() *event.Bus {
	return must(event.NewBus(event.Config{Service: "shipping", Store: memstore.New(), Types: []event.AnyType{
		event.Type[WarehouseRenamed]{Name: "warehouse.renamed", Versioned: true, Key: func(e WarehouseRenamed) string { return e.Warehouse }},
	}}))
}

func Example() {
	ctx, bus := context.Background(), warehouses()
	shipments := must(projection.New(bus, projection.Config{Name: "shipments", Handlers: []projection.Handler{
		projection.On(func(_ context.Context, shipment string, e event.Event[WarehouseRenamed]) error {
			fmt.Println(shipment, "leaves from", e.Payload.Name)
			return nil
		}),
	}}))

	// The shipment has copied the warehouse's first name.
	copied := must(bus.Publish(ctx, WarehouseRenamed{"w1", "Docks"}))
	if err := shipments.Subscribe(ctx, projection.Subscription{Subscriber: "s1", Key: "w1", Above: copied.Version}); err != nil {
		log.Fatal(err)
	}
	must(bus.Publish(ctx, WarehouseRenamed{"w1", "Harbour"}))
	must(bus.Publish(ctx, WarehouseRenamed{"w1", "North Harbour"}))

	fmt.Println(must(shipments.Step(ctx)), "applied, then", must(shipments.Step(ctx)))
	// Output:
	// s1 leaves from Harbour
	// s1 leaves from North Harbour
	// 2 applied, then 0
}

func ExampleProjection_Status() {
	ctx, bus := context.Background(), warehouses()
	shipments := must(projection.New(bus, projection.Config{Name: "shipments", Handlers: []projection.Handler{
		projection.On(func(context.Context, string, event.Event[WarehouseRenamed]) error {
			return fmt.Errorf("in a saga: %w", projection.ErrNotNow)
		}),
	}}))
	if err := shipments.Subscribe(ctx, projection.Subscription{Subscriber: "s1", Key: "w1"}); err != nil {
		log.Fatal(err)
	}
	must(bus.Publish(ctx, WarehouseRenamed{"w1", "Harbour"}))
	must(shipments.Step(ctx))

	status := must(shipments.Status(ctx, "s1", "w1"))
	fmt.Println(status.Above, status.Err)
	// Output: 0 event "warehouse.renamed", version 1: in a saga: not now
}
