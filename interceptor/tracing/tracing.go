// Package tracing traces messages with OpenTelemetry.
//
//	t = t.Intercept(tracing.New(provider))
//
// Each message has a span that ends when the message settles. Under it are a span
// for each attempt of each stage, which the handler's context carries, and the spans
// of the message's children. A join starts a trace of its own, with links to its parents.
//
// The trace context and baggage come in and go out through the records' headers.
// Names and attributes follow version 1.45.0 of the messaging conventions. Payloads,
// keys and headers are never recorded.
package tracing

import (
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/topology"
)

const scopeName = "github.com/braid-go/braid/interceptor/tracing"

// Option is a setting of [New].
type Option func(*config)

type config struct {
	tracer     trace.Tracer
	propagator propagation.TextMapPropagator
	errorText  bool
}

// Propagator reads and writes headers with p, in place of W3C Trace Context and
// W3C Baggage. Of what p extracts, the span context and the baggage travel with the message.
func Propagator(p propagation.TextMapPropagator) Option {
	return func(c *config) {
		if p != nil {
			c.propagator = p
		}
	}
}

// ErrorText puts the text of an error in the status of its span. By default only
// its type is recorded, since the text may quote a payload, as a decoder's often does.
func ErrorText() Option { return func(c *config) { c.errorText = true } }

// New returns the interceptor that traces with provider. Give it before the
// interceptors that are to see its spans. A nil provider stands for the global one.
func New(provider trace.TracerProvider, options ...Option) topology.Interceptor {
	if provider == nil {
		provider = otel.GetTracerProvider()
	}
	cfg := config{
		tracer:     provider.Tracer(scopeName, trace.WithSchemaURL(semconv.SchemaURL)),
		propagator: propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{}),
	}
	for _, option := range options {
		option(&cfg)
	}
	return interceptor.New(func(n topology.Node) interceptor.Hooks {
		s := newStage(cfg, n)
		return interceptor.Hooks{Before: s.before, After: s.after}
	})
}

// SpanContext returns the context of a message's span, given the message, its
// envelope or an [interceptor.Call]. A child gets its span at the first stage that
// it reaches, and until then has its parent's. The result is not valid for a
// message that is not traced, or a join of several that has not reached a stage.
func SpanContext[C metadata.Carrier](carrier C) trace.SpanContext {
	if l, ok := metadata.Get[*lineage](carrier); ok {
		return l.context
	}
	return trace.SpanContext{}
}
