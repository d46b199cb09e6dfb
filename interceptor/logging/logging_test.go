package logging_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/internal/fixture"
	"github.com/braid-go/braid/interceptor/logging"
	"github.com/braid-go/braid/topology"
)

// capture returns a logger, and a way to read its lines without their times, messages and origins.
func capture(level slog.Level) (*slog.Logger, func() []string) {
	var text strings.Builder
	h := slog.NewTextHandler(&text, &slog.HandlerOptions{Level: level, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey || a.Key == slog.MessageKey || a.Key == "origin" {
			return slog.Attr{}
		}
		return a
	}})
	return slog.New(h), func() []string { return strings.FieldsFunc(text.String(), func(r rune) bool { return r == '\n' }) }
}

func checking(values ...string) *topology.Topology {
	return fixture.Must(fixture.Read(values...), fixture.Check().Retry(topology.Backoff{Attempts: 2}), fixture.End())
}

func TestLevelsAndExclusions(t *testing.T) {
	const (
		succeeded = `stage=check outcome=succeeded duration=0s`
		retried   = `stage=check outcome=retried duration=0s error="bad payload"`
		failed    = `stage=check outcome=failed attempt=2 duration=0s error="bad payload"`
	)
	defaults := []string{"level=DEBUG " + succeeded, "level=WARN " + retried, "level=ERROR " + failed}
	for name, test := range map[string]struct {
		options []logging.Option
		want    []string
	}{
		"by result":   {nil, defaults},
		"other types": {[]logging.Option{logging.Exclude[int](), logging.Exclude[fmt.Stringer](), logging.Payloads[int](9), {}}, defaults},
		"excluded":    {[]logging.Option{logging.Exclude[string]()}, []string{}},
		"the last stands": {
			[]logging.Option{logging.Exclude[any](), logging.Level[string](slog.LevelInfo, interceptor.Failed)}, []string{"level=INFO " + failed},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				logger, lines := capture(slog.LevelDebug)
				assert.Error(t, fixture.Run(checking("x", "bad").Intercept(logging.New(logger, test.options...).On(fixture.Named("check")))))
				assert.Equal(t, test.want, lines())
			})
		})
	}
}

func TestTheTraceIsFoundInEitherOrder(t *testing.T) {
	span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}})
	tracer := interceptor.New(func(topology.Node) interceptor.Hooks {
		return interceptor.Hooks{Before: func(c *interceptor.Call) error {
			c.SetContext(trace.ContextWithSpanContext(c.Context(), span))
			return nil
		}}
	})
	logger, lines := capture(slog.LevelDebug)
	require.NoError(t, fixture.Run(checking("x").Intercept(tracer, logging.New(logger))))
	require.NoError(t, fixture.Run(checking("x").Intercept(logging.New(logger), tracer)))
	require.Len(t, lines(), 6)
	for _, line := range lines() {
		assert.Contains(t, line, fmt.Sprintf("trace_id=%v span_id=%v", span.TraceID(), span.SpanID()))
	}
}

func TestAWriteIsLoggedAtItsConfirmation(t *testing.T) {
	for _, maxBatch := range []int{1, 10} {
		for value, want := range map[string]string{
			"x":   `level=DEBUG stage=write outcome=succeeded duration=1s payload=x`,
			"bad": `level=WARN stage=write outcome=skipped duration=1s error="bad payload" payload=bad`,
		} {
			synctest.Test(t, func(t *testing.T) {
				logger, lines := capture(slog.LevelDebug)
				logs := logging.New(logger, logging.Payloads[any](9)).On(fixture.Named("write"))
				require.NoError(t, fixture.Run(fixture.Must(fixture.Read(value), fixture.Write(maxBatch).Skip()).Intercept(logs)))
				assert.Equal(t, []string{want}, lines())
			})
		}
	}
}

func TestAFailedWriteIsLoggedWhileSuccessesAreNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logger, lines := capture(slog.LevelInfo)
		require.NoError(t, fixture.Run(fixture.Must(fixture.Read("x", "bad"), fixture.Write(10).Skip()).Intercept(logging.New(logger))))
		require.Len(t, lines(), 1)
		assert.Contains(t, lines()[0], "stage=write outcome=skipped")
	})
}

func TestALevelThatIsOffAllocatesNothing(t *testing.T) {
	const n = 20_000
	logger, lines := capture(slog.LevelInfo)
	allocations := func(interceptors ...topology.Interceptor) float64 {
		return testing.AllocsPerRun(1, func() {
			require.NoError(t, fixture.Run(checking(slices.Repeat([]string{"x"}, n)...).Intercept(interceptors...)))
		}) / n
	}
	assert.InDelta(t, allocations(), allocations(logging.New(logger, logging.Payloads[any](9))), 0.05)
	assert.Empty(t, lines())
}
