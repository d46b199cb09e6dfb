package projection_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/projection"
)

func TestACascadeContinuesTheTraceAndTheProcess(t *testing.T) {
	eachStore(t, func(t *testing.T, f *fixture) {
		type lineage struct {
			trace   trace.TraceID
			process string
		}
		var got []lineage
		p := f.project(projection.Config{}, func(ctx context.Context, subscriber string, e rename) error {
			got = append(got, lineage{trace.SpanContextFromContext(ctx).TraceID(), e.ProcessID})
			_, err := f.bus.Publish(ctx, renamed{subscriber, e.Payload.Name})
			return err
		})
		f.subscribe(p, "b", "a")
		f.subscribe(p, "c", "b")
		f.step(p)

		first := lineage{trace.TraceID{1}, "order-7"}
		span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: first.trace, SpanID: trace.SpanID{2}})
		_, err := f.bus.Publish(trace.ContextWithSpanContext(f.ctx, span), renamed{"a", "x"}, event.WithProcessID(first.process))
		require.NoError(t, err)
		f.publish(renamed{"a", "y"})
		f.step(p)
		f.step(p)
		assert.Equal(t, []lineage{first, {}, first, {}}, got)
	})
}
