package tracing_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// linkedOnly samples a root only if it has links.
type linkedOnly struct{}

func (linkedOnly) ShouldSample(p sdktrace.SamplingParameters) sdktrace.SamplingResult {
	if len(p.Links) > 0 {
		return sdktrace.SamplingResult{Decision: sdktrace.RecordAndSample}
	}
	return sdktrace.SamplingResult{Decision: sdktrace.Drop}
}

func (linkedOnly) Description() string { return "linked only" }

func threeTracedAndOneNot() topology.AnyStage {
	traced := func(n int) message.Headers { return headers("traceparent", upstream(n), "baggage", "tenant=a") }
	return read(traced(1), traced(2), traced(3), nil)
}

func TestABatchLinksToItsTracedMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, out := newRig(t, sdktrace.WithSampler(sdktrace.ParentBased(linkedOnly{}))), memory.NewTopic("out")
		r.run(
			threeTracedAndOneNot(),
			topology.Batch("sum", orders, lines, topology.Batching{Count: 4}, func(context.Context, message.Batch[string]) (string, error) {
				return "sum", nil
			}),
			write(lines, out),
		)
		r.assertTree(`
process in
  read
process in
  read
process in
  read
join orders [process in] [process in] [process in]
  sum
  send out
`)
		assert.Equal(t, []int{1, 2, 3}, linkedTraces(r.span("join orders")))
		assert.Equal(t, "4", attributes(r.span("join orders"))["messaging.batch.message_count"])
		assert.Equal(t, headers("traceparent", traceparent(r.span("send out"))), out.Records()[0].Headers)
	})
}

func TestTheChildOfABatchedMessageStaysInItsOwnTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, out := newRig(t, sdktrace.WithSampler(sdktrace.ParentBased(linkedOnly{}))), memory.NewTopic("out")
		each := func(ctx context.Context, b message.Batch[string], out message.Emitter[string]) error {
			for _, m := range b.Messages {
				assert.NoError(t, out.Emit(ctx, message.Child(m, "")))
			}
			return nil
		}
		r.run(threeTracedAndOneNot(), topology.ProcessBatch("each", orders, lines, topology.Batching{Count: 4}, each), write(lines, out))

		records := out.Records()
		require.Len(t, records, 4)
		for i, record := range records[:3] {
			got, _ := record.Headers.Get("traceparent")
			assert.Contains(t, string(got), upstream(i + 1)[:36])
		}
		require.Len(t, records[3].Headers, 1, "the untraced message has no baggage")
		assert.Regexp(t, "-00$", string(records[3].Headers[0].Value))
	})
}

func TestABatchThatFailsOneMessageGoesOnAsAJoinOfTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.run(
			read(nil, nil),
			topology.Batch("sum", orders, lines, topology.Batching{Count: 2}, func(_ context.Context, b message.Batch[string]) (string, error) {
				b.Fail(0, errRefused)
				return "sum", nil
			}).Skip(),
			topology.Consume("end", lines, discard),
		)
		r.assertTree(`
process in (skipped)
  read
process in
  read
join orders [process in] [process in]
  sum
join lines [process in]
  end
`)
	})
}
