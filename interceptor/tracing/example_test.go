package tracing_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor/tracing"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func Example() {
	// A program would give its provider an exporter.
	recorder := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))

	words, shouts := topology.NewChannel[string]("words"), topology.NewChannel[string]("shouts")
	t, err := topology.New(
		topology.Read("read", memory.Of("words", "tea").Source(), codec.String(), words),
		topology.Map("shout", words, shouts, func(ctx context.Context, word string) (string, error) {
			_, span := provider.Tracer("app").Start(ctx, "upper") // a child of the stage's span
			defer span.End()
			return strings.ToUpper(word), nil
		}),
		topology.Write("write", shouts, codec.String(), memory.NewTopic("shouts").Sink()),
	)
	if err == nil {
		err = pipeline.Run(context.Background(), t.Intercept(tracing.New(provider)))
	}
	if err != nil {
		log.Fatal(err)
	}

	for _, span := range recorder.Started() {
		fmt.Printf("%s (%v)\n", span.Name(), span.SpanKind())
	}
	// Output:
	// process words (consumer)
	// read (internal)
	// shout (internal)
	// upper (internal)
	// send shouts (producer)
}

// Work that outlives the handler's call continues the message's trace.
func ExampleSpanContext() {
	words := topology.NewChannel[string]("words")
	t, err := topology.New(
		topology.Read("read", memory.Of("words", "tea").Source(), codec.String(), words),
		topology.Consume("hand over", words, func(_ context.Context, m message.Message[string]) error {
			ctx := trace.ContextWithSpanContext(context.Background(), tracing.SpanContext(m))
			fmt.Println("traced:", trace.SpanContextFromContext(ctx).IsValid())
			return nil
		}),
	)
	if err == nil {
		err = pipeline.Run(context.Background(), t.Intercept(tracing.New(sdktrace.NewTracerProvider())))
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output: traced: true
}
