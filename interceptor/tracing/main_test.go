package tracing_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/embedded"
	"go.uber.org/goleak"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor/tracing"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	orders = topology.NewChannel[string]("orders")
	lines  = topology.NewChannel[string]("lines")
)

// rig records spans, and checks when the test ends that each was ended exactly once.
type rig struct {
	embedded.TracerProvider
	t        *testing.T
	sdk      *sdktrace.TracerProvider
	recorder *tracetest.SpanRecorder
	options  []tracing.Option
	ends     atomic.Int64 // the SDK hides a second End, so the calls are counted
}

func newRig(t *testing.T, options ...sdktrace.TracerProviderOption) *rig {
	r := &rig{t: t, recorder: tracetest.NewSpanRecorder()}
	r.sdk = sdktrace.NewTracerProvider(append(options, sdktrace.WithSpanProcessor(r.recorder))...)
	t.Cleanup(func() {
		assert.Len(t, r.recorder.Ended(), len(r.recorder.Started()), "spans ended")
		assert.EqualValues(t, len(r.recorder.Started()), r.ends.Load(), "calls of End")
	})
	return r
}

func (r *rig) Tracer(name string, options ...trace.TracerOption) trace.Tracer {
	return countingTracer{r.sdk.Tracer(name, options...), &r.ends}
}

type countingTracer struct {
	trace.Tracer
	ends *atomic.Int64
}

func (c countingTracer) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	ctx, span := c.Tracer.Start(ctx, name, options...)
	return ctx, countingSpan{span, c.ends}
}

type countingSpan struct {
	trace.Span
	ends *atomic.Int64
}

func (c countingSpan) End(options ...trace.SpanEndOption) {
	c.ends.Add(1)
	c.Span.End(options...)
}

func (r *rig) launch(intercept topology.Interceptor, stages ...topology.AnyStage) *pipeline.Pipeline {
	r.t.Helper()
	top, err := topology.New(stages...)
	require.NoError(r.t, err)
	return pipeline.Start(r.t.Context(), top.Intercept(intercept), pipeline.Config{Logger: slog.New(slog.DiscardHandler)})
}

func (r *rig) start(stages ...topology.AnyStage) *pipeline.Pipeline {
	r.t.Helper()
	return r.launch(tracing.New(r, r.options...), stages...)
}

func (r *rig) run(stages ...topology.AnyStage) {
	r.t.Helper()
	require.NoError(r.t, r.start(stages...).Wait())
}

// span returns the only span of a name.
func (r *rig) span(name string) sdktrace.ReadOnlySpan {
	r.t.Helper()
	spans := slices.DeleteFunc(r.recorder.Ended(), func(s sdktrace.ReadOnlySpan) bool { return s.Name() != name })
	require.Len(r.t, spans, 1, name)
	return spans[0]
}

func (r *rig) assertTree(want string) {
	r.t.Helper()
	assert.Equal(r.t, strings.TrimPrefix(want, "\n"), draw(r.recorder))
}

// draw returns the span trees, with siblings in the order in which they were started. An
// outcome other than success follows a span's name, and then the names of its links.
func draw(recorder *tracetest.SpanRecorder) string {
	spans, names := recorder.Started(), map[trace.SpanID]string{}
	for _, s := range spans {
		names[s.SpanContext().SpanID()] = s.Name()
	}
	var (
		b     strings.Builder
		write func(s sdktrace.ReadOnlySpan, indent string)
	)
	write = func(s sdktrace.ReadOnlySpan, indent string) {
		b.WriteString(indent + s.Name())
		if outcome := attributes(s)["braid.outcome"]; outcome != "" && outcome != "succeeded" {
			fmt.Fprintf(&b, " (%s)", outcome)
		}
		for _, link := range s.Links() {
			if id := link.SpanContext.SpanID(); id != s.Parent().SpanID() {
				fmt.Fprintf(&b, " [%s]", names[id])
			}
		}
		b.WriteString("\n")
		for _, child := range spans {
			if child.Parent().SpanID() == s.SpanContext().SpanID() {
				write(child, indent+"  ")
			}
		}
	}
	for _, s := range spans {
		if _, known := names[s.Parent().SpanID()]; !known {
			write(s, "")
		}
	}
	return b.String()
}

func attributes(s sdktrace.ReadOnlySpan) map[attribute.Key]string {
	all := map[attribute.Key]string{}
	for _, a := range s.Attributes() {
		all[a.Key] = fmt.Sprint(a.Value.AsInterface())
	}
	return all
}

// upstream returns the traceparent of a sampled span in the n'th foreign trace.
func upstream(n int) string { return fmt.Sprintf("00-%032x-%016x-01", n, n) }

func traceparent(s sdktrace.ReadOnlySpan) string {
	return fmt.Sprintf("00-%s-%s-01", s.SpanContext().TraceID(), s.SpanContext().SpanID())
}

// headers takes names and values in turn.
func headers(pairs ...string) (h message.Headers) {
	for pair := range slices.Chunk(pairs, 2) {
		h = append(h, message.Header{Key: pair[0], Value: []byte(pair[1])})
	}
	return h
}

// read returns a source of orders, with one record for each list of headers.
func read(each ...message.Headers) topology.AnyStage {
	in := memory.NewTopic("in")
	for _, h := range each {
		in.Append(message.Record{Key: []byte("secret key"), Value: []byte("secret value"), Headers: h})
	}
	in.Close()
	return topology.Read("read", in.Source(), codec.String(), orders)
}

func write(ch topology.Channel[string], out *memory.Topic) topology.Stage[string] {
	return topology.Write("write", ch, codec.String(), out.Sink())
}

func discard(context.Context, message.Message[string]) error { return nil }
