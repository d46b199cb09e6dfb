package di_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/di"
	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Tenant and Region are metadata.
type (
	Tenant string
	Region string
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func runToEnd(t *topology.Topology) {
	if err := pipeline.Start(context.Background(), t, pipeline.Config{Logger: slog.New(slog.DiscardHandler)}).Wait(); err != nil {
		fmt.Println(err)
	}
}

func ExampleMap2() {
	addTenant := func(_ context.Context, r message.Record, m message.Message[string]) (message.Message[string], error) {
		return m.With(Tenant("tenant of " + r.Origin.Topic)), nil
	}
	label := func(_ context.Context, r message.Record, tenant Tenant, order string) (string, error) {
		return fmt.Sprintf("%s at offset %d for the %s", order, r.Origin.Offset, tenant), nil
	}

	orders, labels := topology.NewChannel[string]("orders"), topology.NewChannel[string]("labels")
	written := memory.NewTopic("labels")
	runToEnd(must(topology.New(
		topology.Read("read", memory.Of("shop", "tea").Source(), codec.String(), orders),
		topology.MapMessage("label", orders, labels, di.Map2(label)),
		topology.Write("write", labels, codec.String(), written.Sink()),
	)).Intercept(interceptor.Initializer(di.MapMessage1(addTenant))))
	fmt.Println(written.Values())
	// Output: [tea at offset 0 for the tenant of shop]
}

func ExampleMetadata() {
	m := message.New("tea").With(Tenant("acme"))
	fmt.Println(di.Metadata[Tenant](m.Envelope))
	_, err := di.Metadata[Region](m.Envelope)
	fmt.Println(err)
	// Output:
	// acme <nil>
	// the message has no metadata of type di_test.Region
}

// Audit collects what the stages do to one message.
type Audit struct{ steps []string }

func newAudit(service string, e message.Envelope) (*Audit, func(), error) {
	a := new(Audit)
	return a, func() {
		outcome, _ := e.Outcome()
		fmt.Println(service, a.steps, outcome)
	}, nil
}

func (a *Audit) Price(_ context.Context, order string) (int, error) {
	a.steps = append(a.steps, "priced "+order)
	return len(order), nil
}

func (a *Audit) Charge(_ context.Context, m message.Message[int]) error {
	a.steps = append(a.steps, fmt.Sprint("charged ", m.Payload))
	return nil
}

func ExamplePerMessage() {
	audit := di.PerMessage("till", newAudit)

	orders, prices := topology.NewChannel[string]("orders"), topology.NewChannel[int]("prices")
	runToEnd(must(topology.New(
		topology.Read("read", memory.Of("shop", "tea", "coffee").Source(), codec.String(), orders),
		topology.MapWith("price", orders, prices, audit.Get, (*Audit).Price),
		topology.Consume("charge", prices, di.Consume(audit, (*Audit).Charge)),
	)))
	// Output:
	// till [priced tea charged 3] succeeded
	// till [priced coffee charged 6] succeeded
}
