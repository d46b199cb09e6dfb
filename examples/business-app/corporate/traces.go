package corporate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// NewTraces returns a service's tracer provider. It exports over OTLP if the standard
// OTEL_* variables name an endpoint. Shut it down to send the last spans.
func NewTraces(ctx context.Context, service string) (*sdktrace.TracerProvider, error) {
	self, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", service)), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("describe the service: %w", err)
	}
	options := []sdktrace.TracerProviderOption{sdktrace.WithResource(self)}
	if exporting() {
		exporter, err := newExporter(ctx)
		if err != nil {
			return nil, fmt.Errorf("export traces: %w", err)
		}
		options = append(options, sdktrace.WithBatcher(exporter))
	}
	return sdktrace.NewTracerProvider(options...), nil
}

func exporting() bool {
	return otlp("ENDPOINT") != "" &&
		os.Getenv("OTEL_TRACES_EXPORTER") != "none" &&
		!strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true")
}

// newExporter chooses the exporter, which reads the other variables itself.
func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	switch protocol := otlp("PROTOCOL"); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("the OTLP protocol is %q: use http/protobuf or grpc", protocol)
	}
}

// otlp returns the exporter's setting for traces, or else that for all signals.
func otlp(setting string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+setting), os.Getenv("OTEL_EXPORTER_OTLP_"+setting))
}
