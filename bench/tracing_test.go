package bench

import (
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/braid-go/braid/interceptor/tracing"
)

// BenchmarkTracing is to be read beside BenchmarkChain/braid. It measures the SDK's
// recording of spans, but no export.
func BenchmarkTracing(b *testing.B) {
	traced := func(s sdktrace.Sampler) workload {
		return intercepted(tracing.New(sdktrace.NewTracerProvider(sdktrace.WithSampler(s))))
	}
	b.Run("sampled", traced(sdktrace.AlwaysSample()).bench)
	b.Run("unsampled", traced(sdktrace.NeverSample()).bench)
}
