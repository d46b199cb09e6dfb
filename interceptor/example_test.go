package interceptor_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"go.opentelemetry.io/otel"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/logging"
	"github.com/braid-go/braid/interceptor/metrics"
	"github.com/braid-go/braid/interceptor/tracing"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// greet runs a topology that greets Ada and a guest without a name, and skips failures.
func greet(interceptors ...topology.Interceptor) {
	names := topology.NewChannel[string]("names")
	t, err := topology.New(
		topology.Read("read", memory.Of("guests", "Ada", "?").Source(), codec.String(), names),
		topology.Consume("greet", names, func(_ context.Context, m message.Message[string]) error {
			fmt.Println("hello,", m.Payload)
			return nil
		}).Skip(),
	)
	if err == nil {
		quiet := pipeline.Config{Logger: slog.New(slog.DiscardHandler)}
		err = pipeline.Start(context.Background(), t.Intercept(interceptors...), quiet).Wait()
	}
	if err != nil {
		fmt.Println(err)
	}
}

func requireName(_ context.Context, m message.Message[string]) error {
	if m.Payload == "?" {
		return errors.New("no name")
	}
	return nil
}

func ExampleBefore() {
	greet(interceptor.Before(requireName))
	// Output: hello, Ada
}

func ExampleAfter() {
	audit := interceptor.After(func(_ context.Context, m message.Message[string], result interceptor.Result, cause error) {
		fmt.Println(m.Payload, result, cause)
	})
	greet(audit, interceptor.Before(requireName))
	// Output:
	// hello, Ada
	// Ada succeeded <nil>
	// ? skipped no name
}

func ExampleInitializer() {
	type Ticket int64
	greet(
		interceptor.Initializer(func(_ context.Context, m message.Message[string]) (message.Message[string], error) {
			return m.With(Ticket(100 + m.Origin().Offset)), nil
		}),
		interceptor.Before(func(_ context.Context, m message.Message[string]) error {
			ticket, _ := metadata.Get[Ticket](m)
			fmt.Print("ticket ", ticket, ": ")
			return nil
		}),
	)
	// Output:
	// ticket 100: hello, Ada
	// ticket 101: hello, ?
}

func ExampleNew() {
	report := interceptor.New(func(n topology.Node) interceptor.Hooks {
		return interceptor.Hooks{
			After: func(c *interceptor.Call) { fmt.Println(n.Name(), c.Result(), "on", c.Envelope().Origin()) },
			Start: func(stats func() pipeline.StageStats) (stop func()) {
				return func() { fmt.Println(n.Name(), "took", stats().Received, "messages") }
			},
		}
	})
	greet(report.On(topology.OfKind(topology.KindConsume)))
	// Output:
	// hello, Ada
	// greet succeeded on memory guests[0]@0
	// hello, ?
	// greet succeeded on memory guests[0]@1
	// greet took 2 messages
}

func Example() {
	audit := interceptor.After(func(_ context.Context, m message.Message[string], result interceptor.Result, _ error) {
		fmt.Println("audit:", m.Payload, result)
	})
	greet(
		tracing.New(otel.GetTracerProvider()),
		metrics.New(otel.GetMeterProvider()),
		logging.New(slog.Default()),
		audit.On(topology.OfKind(topology.KindConsume)),
	)
	// Output:
	// hello, Ada
	// audit: Ada succeeded
	// hello, ?
	// audit: ? succeeded
}
