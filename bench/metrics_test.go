package bench

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/braid-go/braid/interceptor/logging"
	"github.com/braid-go/braid/interceptor/metrics"
)

// BenchmarkMetrics is to be read beside BenchmarkChain/braid.
func BenchmarkMetrics(b *testing.B) {
	reader := sdk.NewManualReader()
	intercepted(metrics.New(sdk.NewMeterProvider(sdk.WithReader(reader)))).bench(b)

	var data metricdata.ResourceMetrics
	require.NoError(b, reader.Collect(b.Context(), &data))
	require.NotEmpty(b, data.ScopeMetrics)
}

// BenchmarkLoggingOff has a logger at the info level, which takes no successes.
func BenchmarkLoggingOff(b *testing.B) {
	intercepted(logging.New(slog.New(slog.NewTextHandler(b.Output(), nil)))).bench(b)
}
