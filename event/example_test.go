package event_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

type OrderPlaced struct{ OrderID string }

type InvoiceSent struct{ OrderID string }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// start runs a bus until stop is called.
func start(bus *event.Bus) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- bus.Run(ctx) }()
	return func() {
		cancel()
		check(<-done)
	}
}

// await returns an event's status once its first delivery is in a state.
func await(bus *event.Bus, id string, state event.State) event.Status {
	for ; ; <-time.After(time.Millisecond) {
		if status := must(bus.Status(context.Background(), id)); status.Deliveries[0].State == state {
			return status
		}
	}
}

func Example() {
	bus := must(event.NewBus(event.Config{
		Service: "orders",
		Types:   []event.AnyType{event.Type[OrderPlaced]{Name: "order.placed"}},
	}))
	must(bus.Subscribe(event.On("greet", func(_ context.Context, e OrderPlaced) error {
		fmt.Println("thank you for", e.OrderID)
		return nil
	})))
	defer start(bus)()

	must(bus.Publish(context.Background(), OrderPlaced{"A1"}))
	// Output: thank you for A1
}

// An event goes to the handlers of this service and to a broker.
func ExampleNewBus() {
	orders, payments := memory.NewTopic("orders"), memory.NewTopic("payments")
	sink, source := orders.Sink(), payments.Source()
	reserve := func(context.Context, OrderPlaced) error { return nil }
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)

	bus, err := event.NewBus(event.Config{
		Service: "orders",
		Types: []event.AnyType{event.Type[OrderPlaced]{
			Name:   "order.placed",
			Routes: []string{event.Internal, "kafka"},
			Key:    func(e OrderPlaced) string { return e.OrderID },
		}},
		Routes: map[string]connector.Sink{"kafka": sink},
		Inputs: map[string]connector.Source{"payments": source},
	})
	check(err)
	_, err = bus.Subscribe(event.On("reserve", reserve))
	check(err)
	go func() { done <- bus.Run(ctx) }()

	_, err = bus.Publish(ctx, OrderPlaced{OrderID: "A1"})
	check(err)

	stop()
	check(<-done)
	fmt.Println(orders.Values())
	// Output: [{"OrderID":"A1"}]
}

// Billing is a set of handlers.
type Billing struct{ bus *event.Bus }

func (b Billing) Handlers() []event.Handler {
	return []event.Handler{event.On("invoice", b.invoice), event.OnEvent("archive", b.archive)}
}

func (b Billing) invoice(ctx context.Context, e OrderPlaced) error {
	_, err := b.bus.Publish(ctx, InvoiceSent(e))
	return err
}

func (Billing) archive(_ context.Context, e event.Event[InvoiceSent]) error {
	fmt.Println(e.Type, e.Payload.OrderID, "in process", e.ProcessID)
	return nil
}

// An event that a handler publishes inherits the process ID, and the first event waits for it.
func ExampleHandlerSet() {
	bus := must(event.NewBus(event.Config{
		Service: "orders",
		Types:   []event.AnyType{event.Type[OrderPlaced]{Name: "order.placed"}, event.Type[InvoiceSent]{Name: "invoice.sent"}},
	}))
	defer start(bus)()
	unsubscribe := must(bus.Subscribe(Billing{bus}))
	must(bus.Publish(context.Background(), OrderPlaced{"A1"}, event.WithProcessID("checkout-7")))

	unsubscribe()
	_, err := bus.Publish(context.Background(), OrderPlaced{"A2"})
	fmt.Println(errors.Is(err, event.ErrNoHandler))
	// Output:
	// invoice.sent A1 in process checkout-7
	// true
}

func ExampleWithRoutes() {
	topic := memory.NewTopic("orders")
	bus := must(event.NewBus(event.Config{
		Service: "orders",
		Types:   []event.AnyType{event.Type[OrderPlaced]{Name: "order.placed", Format: event.MessagePack}},
		Routes:  map[string]connector.Sink{"broker": topic.Sink()},
	}))
	defer start(bus)()

	result, _ := bus.Publish(context.Background(), OrderPlaced{"A1"}, event.WithRoutes("broker", event.Internal))
	for _, r := range result.Routes {
		fmt.Println(r.Route, "succeeded:", r.Err == nil)
	}
	format, _ := topic.Records()[0].Headers.Get("content-type")
	fmt.Println(string(format))
	// Output:
	// broker succeeded: true
	// internal succeeded: false
	// application/msgpack
}

func ExampleBus_Submit() {
	bus := must(event.NewBus(event.Config{
		Service:     "orders",
		Types:       []event.AnyType{event.Type[OrderPlaced]{Name: "order.placed", Key: func(e OrderPlaced) string { return e.OrderID }}},
		Concurrency: 8,
	}))
	must(bus.Subscribe(event.OnEvent("print", func(_ context.Context, e event.Event[OrderPlaced]) error {
		fmt.Println(e.Key, e.Extensions["step"])
		return nil
	})))
	defer start(bus)() // Stopping drains.

	for _, step := range []string{"first", "second"} {
		must(bus.Submit(context.Background(), OrderPlaced{"A1"}, event.WithExtensions(map[string]string{"step": step})))
	}
	// Output:
	// A1 first
	// A1 second
}

func ExampleDeduplication() {
	bus := must(event.NewBus(event.Config{
		Service:     "orders",
		Types:       []event.AnyType{event.Type[OrderPlaced]{Name: "order.placed"}},
		Deduplicate: event.Deduplication{InMemory: topology.Deduplication{TTL: time.Hour}},
	}))
	must(bus.Subscribe(event.On("charge", func(_ context.Context, e OrderPlaced) error {
		fmt.Println("charged", e.OrderID)
		return nil
	})))
	defer start(bus)()

	for range 2 {
		must(bus.Publish(context.Background(), OrderPlaced{"A1"}, event.WithID("placed-A1")))
	}
	// Output: charged A1
}

// BeforePublish intercepts publishing, and Interceptors the stages that send and handle.
func ExampleDispatch() {
	bus := must(event.NewBus(event.Config{
		Service: "orders",
		Types:   []event.AnyType{event.Type[OrderPlaced]{Name: "order.placed"}},
		BeforePublish: []func(context.Context, *event.Event[any]) error{func(_ context.Context, e *event.Event[any]) error {
			e.Extensions = map[string]string{"tenant": "acme"}
			return nil
		}},
		Interceptors: []topology.Interceptor{interceptor.Before(func(_ context.Context, m message.Message[event.Dispatch]) error {
			fmt.Println(m.Payload.Handler(), "gets", m.Payload.Type, "of", m.Payload.Extensions["tenant"])
			return nil
		}).On(topology.Named("handle:internal"))},
	}))
	must(bus.Subscribe(event.On("charge", func(context.Context, OrderPlaced) error { return nil })))
	defer start(bus)()

	must(bus.Publish(context.Background(), OrderPlaced{"A1"}))
	// Output: charge gets order.placed of acme
}

func ExampleBus_Transact() {
	ctx, topic := context.Background(), memory.NewTopic("orders")
	bus := must(event.NewBus(event.Config{
		Service: "orders",
		Types:   []event.AnyType{event.Type[OrderPlaced]{Name: "order.placed", Routes: []string{"broker"}}},
		Routes:  map[string]connector.Sink{"broker": topic.Sink()},
		Store:   memstore.New(),
	}))
	place := func(id string, outcome error) error {
		return bus.Transact(ctx, func(ctx context.Context) error {
			must(bus.Publish(ctx, OrderPlaced{id}))
			return outcome
		})
	}
	fmt.Println(place("A1", errors.New("out of stock")))
	check(place("A2", nil))
	fmt.Println(must(bus.Backlog(ctx))["broker"].Counts)

	defer start(bus)()
	check(topic.WaitFor(ctx, 1))
	fmt.Println(topic.Values())
	// Output:
	// out of stock
	// map[pending:1]
	// [{"OrderID":"A2"}]
}

// An event that is Handled finishes when its consumers have returned their receipts.
func ExampleBus_Status() {
	events, receipts := memory.NewTopic("events"), memory.NewTopic("receipts")
	orders := must(event.NewBus(event.Config{
		Service: "orders",
		Types: []event.AnyType{event.Type[OrderPlaced]{
			Name: "order.placed", Guarantee: event.Handled, Routes: []string{"events"}, Consumers: []string{"billing"},
		}},
		Routes: map[string]connector.Sink{"events": events.Sink()},
		Inputs: map[string]connector.Source{"receipts": receipts.Source()},
		Store:  memstore.New(),
	}))
	billing := must(event.NewBus(event.Config{
		Service:  "billing",
		Types:    []event.AnyType{event.Type[OrderPlaced]{Name: "order.placed"}},
		Inputs:   map[string]connector.Source{"events": events.Source()},
		Routes:   map[string]connector.Sink{"receipts": receipts.Sink()},
		Receipts: "receipts",
	}))
	must(billing.Subscribe(event.On("charge", func(context.Context, OrderPlaced) error { return nil })))

	defer start(orders)()
	id := must(orders.Publish(context.Background(), OrderPlaced{"A1"})).ID
	fmt.Println("owing:", await(orders, id, event.Awaiting).Owing)
	defer start(billing)()
	for _, step := range await(orders, id, event.Finished).History {
		fmt.Printf("%s %q\n", step.What, step.Consumer)
	}
	// Output:
	// owing: [billing]
	// stored ""
	// sent ""
	// handled "billing"
}

func ExampleBus_Retry() {
	ctx := context.Background()
	bus := must(event.NewBus(event.Config{
		Service: "orders",
		Types:   []event.AnyType{event.Type[OrderPlaced]{Name: "order.placed", Guarantee: event.Handled}},
		Store:   memstore.New(),
		Outbox:  event.Outbox{Retry: topology.Backoff{Attempts: 1}},
	}))
	unsubscribe := must(bus.Subscribe(event.On("charge", func(context.Context, OrderPlaced) error {
		return ack.Permanent(errors.New("card declined"))
	})))
	defer start(bus)()
	id := must(bus.Publish(ctx, OrderPlaced{"A1"}, event.WithID("1"))).ID
	await(bus, id, event.Parked)

	unsubscribe()
	must(bus.Subscribe(event.On("charge", func(context.Context, OrderPlaced) error { return nil })))
	for parked, err := range bus.Events(ctx, event.Query{State: event.Parked}) {
		check(err)
		fmt.Println(parked.Deliveries[0].Err)
		check(bus.Retry(ctx, parked.Event.ID))
	}
	fmt.Println(await(bus, id, event.Finished).Finished())
	// Output:
	// handler "charge" of event "order.placed" 1: card declined
	// true
}

func ExampleBus_Events() {
	ctx := context.Background()
	bus := must(event.NewBus(event.Config{
		Service: "orders",
		Types:   []event.AnyType{event.Type[OrderPlaced]{Name: "order.placed", Guarantee: event.Sent, Key: func(e OrderPlaced) string { return e.OrderID }}},
		Store:   memstore.New(),
	}))
	must(bus.Publish(ctx, OrderPlaced{"A1"}))
	must(bus.Publish(ctx, OrderPlaced{"A2"}))

	for status, err := range bus.Events(ctx, event.Query{Type: "order.placed", Key: "A2", From: time.Now().Add(-time.Hour)}) {
		check(err)
		fmt.Println(status.Event.Payload, status.Deliveries[0].State)
	}
	// Output: {A2} pending
}

func ExampleBus_Handlers() {
	bus := must(event.NewBus(event.Config{
		Service: "orders",
		Types:   []event.AnyType{event.Type[OrderPlaced]{Name: "order.placed"}, event.Type[InvoiceSent]{Name: "invoice.sent"}},
	}))
	must(bus.Subscribe(event.On("reserve", func(context.Context, OrderPlaced) error { return nil })))
	unsubscribe := must(bus.Subscribe(Billing{bus}))
	fmt.Println(bus.Handlers())
	unsubscribe()
	fmt.Println(bus.Handlers())
	// Output:
	// map[invoice.sent:[archive] order.placed:[reserve invoice]]
	// map[invoice.sent:[] order.placed:[reserve]]
}

// An operator pauses and resumes the bus over HTTP. Serve this where only operators reach it.
func ExampleBus_Pause() {
	ctx, topic := context.Background(), memory.NewTopic("orders")
	bus := must(event.NewBus(event.Config{
		Service: "orders",
		Types:   []event.AnyType{event.Type[OrderPlaced]{Name: "order.placed", Guarantee: event.Sent, Routes: []string{"broker"}}},
		Routes:  map[string]connector.Sink{"broker": topic.Sink()},
		Store:   memstore.New(),
	}))
	admin := http.NewServeMux()
	admin.HandleFunc("POST /events/pause", func(http.ResponseWriter, *http.Request) { bus.Pause() })
	admin.HandleFunc("POST /events/resume", func(http.ResponseWriter, *http.Request) { bus.Resume() })
	post := func(path string) {
		admin.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path, nil))
	}

	post("/events/pause")
	defer start(bus)()
	must(bus.Publish(ctx, OrderPlaced{"A1"}))
	fmt.Println(bus.Health().Paused, topic.Values())

	post("/events/resume")
	check(topic.WaitFor(ctx, 1))
	fmt.Println(bus.Health().Paused, topic.Values())
	// Output:
	// true []
	// false [{"OrderID":"A1"}]
}
