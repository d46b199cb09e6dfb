package tracing_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor/tracing"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// gather joins every n orders into a line.
func gather(n int) topology.AnyStage {
	var (
		parents []message.Envelope
		shares  []*ack.Staged
	)
	return topology.Process("gather", orders, lines, func(ctx context.Context, m message.Message[string], out message.Emitter[string]) error {
		if parents, shares = append(parents, m.Envelope), append(shares, m.StageAck()); len(parents) < n {
			return nil
		}
		err := out.Emit(ctx, message.Join("joined", parents...))
		for _, s := range shares {
			s.Ack()
		}
		parents, shares = nil, nil
		return err
	})
}

func linkedTraces(s sdktrace.ReadOnlySpan) (ids []int) {
	for _, link := range s.Links() {
		ids = append(ids, int(link.SpanContext.TraceID()[15]))
	}
	return ids
}

func TestAJoinStartsATraceWithLinksToItsParents(t *testing.T) {
	r, out := newRig(t), memory.NewTopic("out")
	r.run(read(
		headers("Traceparent", upstream(1), "tracestate", "vendor=1", "baggage", "tenant=a,region=eu"),
		headers("traceparent", upstream(2), "baggage", "tenant=b,region=eu"),
	), gather(2), write(lines, out))

	r.assertTree(`
process in
  read
  gather
process in
  read
  gather
join lines [process in] [process in]
  send out
`)
	join := r.span("join lines")
	assert.False(t, join.Parent().IsValid())
	assert.Equal(t, []int{1, 2}, linkedTraces(join))
	assert.ElementsMatch(t, headers("traceparent", traceparent(r.span("send out")), "baggage", "region=eu"), out.Records()[0].Headers)
}

func TestAJoinOfOneIsStillAJoin(t *testing.T) {
	r := newRig(t)
	r.run(read(nil), gather(1), topology.Consume("end", lines, discard))
	r.assertTree(`
process in
  read
  gather
join lines [process in]
  end
`)
}

func TestAJoinsLinksAreBounded(t *testing.T) {
	limits := sdktrace.NewSpanLimits()
	limits.LinkCountLimit = -1
	r := newRig(t, sdktrace.WithRawSpanLimits(limits))
	r.run(read(make([]message.Headers, 200)...), gather(200), topology.Consume("end", lines, discard))
	assert.Len(t, r.span("join lines").Links(), 128)
	assert.Equal(t, "200", attributes(r.span("join lines"))["messaging.batch.message_count"])
}

func TestAJoinFromUntracedStagesLinksToItsRecords(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.launch(tracing.New(r).On(topology.OfKind(topology.KindSink)),
		read(headers("traceparent", upstream(1)), nil, headers("traceparent", upstream(2))),
		gather(3), write(lines, memory.NewTopic("out")),
	).Wait())
	assert.False(t, r.span("join lines").Parent().IsValid())
	assert.Equal(t, []int{1, 2}, linkedTraces(r.span("join lines")))
}

func TestTracingDoesNotHideAJoinsDifferingHeaders(t *testing.T) {
	err := newRig(t).start(
		read(headers("Traceparent", upstream(1))),
		topology.Process("differ", orders, lines, func(ctx context.Context, m message.Message[string], out message.Emitter[string]) error {
			return out.Emit(ctx, message.Join("", m.WithHeader("h", []byte("a")).Envelope, m.WithHeader("h", []byte("b")).Envelope))
		}),
		write(lines, memory.NewTopic("out")),
	).Wait()
	assert.ErrorContains(t, err, "different headers")
}
