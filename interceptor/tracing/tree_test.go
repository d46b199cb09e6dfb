package tracing_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/trace"

	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor/tracing"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

func TestAForkMakesChildSpans(t *testing.T) {
	r, both := newRig(t), topology.NewBroadcast[string]("both")
	r.run(
		read(nil),
		topology.Process("split", orders, lines, func(ctx context.Context, m message.Message[string], out message.Emitter[string]) error {
			never := message.Child(m, "never emitted")
			assert.Equal(t, tracing.SpanContext(m), tracing.SpanContext(never))
			assert.NoError(t, out.Emit(ctx, message.Child(m, "child")))
			return out.Emit(ctx, message.New("bare"))
		}),
		topology.Filter("keep", lines, both, func(m message.Message[string]) bool { return m.Payload == "child" }),
		topology.Consume("audit", both, discard),
		write(both, memory.NewTopic("out")),
	)
	r.assertTree(`
process in
  read
  split
  message lines
    keep
    message both
      audit
    message both
      send out
  message lines
    keep (filtered)
`)
}

func TestTheHandlersContextCarriesItsStagesSpanAndTheBaggage(t *testing.T) {
	r := newRig(t)
	var ofMessage trace.SpanContext
	r.run(read(headers("baggage", "tenant=a")), topology.Consume("store", orders, func(ctx context.Context, m message.Message[string]) error {
		_, span := r.Tracer("app").Start(ctx, "INSERT")
		span.End()
		ofMessage = tracing.SpanContext(m)
		assert.Equal(t, "a", baggage.FromContext(ctx).Member("tenant").Value())
		return nil
	}))
	r.assertTree(`
process in
  read
  store
    INSERT
`)
	assert.Equal(t, r.span("process in").SpanContext(), ofMessage)
	assert.False(t, tracing.SpanContext(message.New(1)).IsValid())
}

func (r *rig) length(name string) time.Duration {
	s := r.span(name)
	return s.EndTime().Sub(s.StartTime())
}

func TestAStagesSpanLeavesOutDownstreamWorkAndTheMessagesDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.run(
			read(nil),
			topology.Process("pass", orders, lines, func(ctx context.Context, m message.Message[string], out message.Emitter[string]) error {
				time.Sleep(time.Second)
				return out.Emit(ctx, m)
			}),
			topology.Consume("slow", lines, func(_ context.Context, m message.Message[string]) error {
				time.Sleep(2 * time.Second)
				time.AfterFunc(4*time.Second, m.StageAck().Ack)
				return nil
			}),
		)
		assert.Equal(t, time.Second, r.length("pass"))
		assert.Equal(t, 2*time.Second, r.length("slow"))
		assert.Equal(t, 7*time.Second, r.length("process in"))
	})
}

func TestAnInletContinuesItsSendersTrace(t *testing.T) {
	r, out, inlet := newRig(t), memory.NewTopic("out"), topology.NewInlet("accept", orders)
	p := r.start(inlet, write(orders, out))
	bag, err := baggage.Parse("tenant=a")
	require.NoError(t, err)
	ctx, request := r.Tracer("app").Start(baggage.ContextWithBaggage(t.Context(), bag), "POST /orders")
	_, err = inlet.Send(ctx, message.New("tea"))
	require.NoError(t, err)
	request.End()
	p.Stop()
	require.NoError(t, p.Wait())

	r.assertTree(`
POST /orders
  message orders
    accept
    send out
`)
	assert.ElementsMatch(t, headers("traceparent", traceparent(r.span("send out")), "baggage", "tenant=a"), out.Records()[0].Headers)
}
