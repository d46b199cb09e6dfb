package event_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/tracing"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

func TestInterceptorsSeeCalls(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var seen list[string]
		var c counter
		guard := interceptor.Before(func(_ context.Context, m message.Message[event.Dispatch]) error {
			call := m.Payload
			for _, attr := range call.LogAttrs() {
				seen.add(attr.String())
			}
			if call.Handler() == "h" && call.LogPayload() == (placed{N: 1}) {
				return ack.Permanent(errBoom)
			}
			return nil
		}).On(topology.Named("handle:internal", "send:out"))
		r := newRig(t, event.Config{Interceptors: []topology.Interceptor{guard}, Routes: routes{"out": new(broker)}}, c.as("h")).run()
		r.publish(placed{}, event.WithID("1"), event.WithRoutes("out"))
		_, err := r.Publish(t.Context(), placed{N: 1}, event.WithID("2"), event.WithProcessID("p"))
		assert.ErrorIs(t, err, errBoom)
		assert.Zero(t, c.count())
		assert.Equal(t, []string{"event=placed", "event_id=1", "event=placed", "event_id=2", "process_id=p", "handler=h"}, seen.all())
	})
}

// A request publishes placed, whose handler opens a span and publishes shipped.
func TestOneConnectedTrace(t *testing.T) {
	for name, kind := range map[string]event.Type[shipped]{
		"internal":        {},
		"internal outbox": {Guarantee: event.Sent},
		"broker":          {Routes: []string{"out"}},
		"broker outbox":   {Guarantee: event.Sent, Routes: []string{"out"}},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				recorder := tracetest.NewSpanRecorder()
				provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
				tracer, topic := provider.Tracer("test"), topicOf()
				kind.Name = "shipped"
				c := event.Config{
					Store: memstore.New(), Types: types(placedType(event.None), kind), Routes: routes{"out": topic.Sink()},
					Interceptors: []topology.Interceptor{tracing.New(provider)},
				}
				var arrived list[trace.SpanContext]
				last := event.On("last", func(ctx context.Context, _ shipped) error {
					return arrived.take(ctx, trace.SpanContextFromContext(ctx))
				})
				r := newRig(t, c, last)
				c.Inputs = inputs{"in": topic.Source()}
				relay := newRig(t, c, last).run()
				pass(time.Second) // The other process has the leases.
				r.on(event.On("first", func(ctx context.Context, _ placed) error {
					ctx, span := tracer.Start(ctx, "work")
					defer span.End()
					_, err := r.Publish(ctx, shipped{})
					return err
				}))
				ctx, request := tracer.Start(t.Context(), "request")
				_, err := r.run().Publish(ctx, placed{})
				require.NoError(t, err)
				request.End()
				pass(time.Second)
				require.NoError(t, relay.stop())

				spans := map[trace.SpanID]sdktrace.ReadOnlySpan{}
				for _, span := range recorder.Ended() {
					assert.Equal(t, request.SpanContext().TraceID(), span.SpanContext().TraceID(), span.Name())
					spans[span.SpanContext().SpanID()] = span
				}
				require.Len(t, arrived.all(), 1)
				var ancestors []string
				for span := spans[arrived.all()[0].SpanID()]; span != nil; span = spans[span.Parent().SpanID()] {
					ancestors = append(ancestors, span.Name())
				}
				assert.Subset(t, ancestors, []string{"work", "request"})
			})
		})
	}
}
