package metrics_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor/internal/fixture"
	"github.com/braid-go/braid/interceptor/metrics"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// reading has the values by instrument, stage and outcome. A histogram has its
// count there, and its sum under "seconds".
type reading map[string]float64

func measure(t *testing.T, options ...sdk.Option) (topology.Interceptor, func() reading) {
	reader := sdk.NewManualReader()
	return metrics.New(sdk.NewMeterProvider(append(options, sdk.WithReader(reader))...)), func() reading {
		var data metricdata.ResourceMetrics
		require.NoError(t, reader.Collect(t.Context(), &data))
		r := reading{}
		for _, scope := range data.ScopeMetrics {
			for _, m := range scope.Metrics {
				r.add(m)
			}
		}
		return r
	}
}

func (r reading) add(m metricdata.Metrics) {
	key := func(set attribute.Set) string {
		k := m.Name
		for _, name := range []attribute.Key{"braid.stage.name", "braid.outcome"} {
			if v, ok := set.Value(name); ok {
				k += " " + v.AsString()
			}
		}
		if set.HasValue("error.type") {
			k += " error"
		}
		return k
	}
	switch data := m.Data.(type) {
	case metricdata.Sum[int64]:
		for _, p := range data.DataPoints {
			r[key(p.Attributes)] = float64(p.Value)
		}
	case metricdata.Histogram[float64]:
		for _, p := range data.DataPoints {
			r[key(p.Attributes)], r[key(p.Attributes)+" seconds"] = float64(p.Count), p.Sum
		}
	}
}

func TestCountsAddUpOverRunsAndOutliveThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, read := measure(t)
		inlet := topology.NewInlet("inlet", fixture.In)
		top := fixture.Must(inlet, fixture.Check().Retry(topology.Backoff{Attempts: 3}).Skip(), fixture.End()).Intercept(m)
		for runs := 1.0; runs <= 2; runs++ {
			p := fixture.Start(top)
			require.NoError(t, p.WaitReady(t.Context()))
			for _, value := range []string{"x", "bad", "y"} {
				read()
				_, err := inlet.Send(t.Context(), message.New(value))
				require.NoError(t, err)
			}
			p.Stop()
			require.NoError(t, p.Wait())
			for range 2 {
				assert.Subset(t, read(), reading{
					"braid.stage.messages check succeeded":           2 * runs,
					"braid.stage.messages check skipped":             runs,
					"braid.stage.retries check":                      2 * runs,
					"braid.stage.duration check retried":             2 * runs,
					"messaging.process.duration inlet succeeded":     2 * runs,
					"messaging.process.duration inlet skipped error": runs,
				})
			}
			assert.NotContains(t, read(), "braid.stage.queued check")
		}
	})
}

func TestWritesAndSettlementAreTimedToTheConfirmation(t *testing.T) {
	for maxBatch, inStage := range map[int]float64{1: 1, 10: 0} {
		for value, outcome := range map[string]string{"x": "succeeded", "bad": "skipped error"} {
			synctest.Test(t, func(t *testing.T) {
				m, read := measure(t)
				require.NoError(t, fixture.Run(fixture.Must(fixture.Read(value), fixture.Write(maxBatch).Skip()).Intercept(m)))
				r := read()
				assert.Subset(t, r, reading{
					"messaging.client.consumed.messages read":                           1,
					"messaging.client.sent.messages write " + outcome:                   1,
					"messaging.client.operation.duration write " + outcome + " seconds": 1,
					"messaging.process.duration read " + outcome + " seconds":           1,
					"braid.stage.duration read succeeded seconds":                       0,
				})
				if value == "x" {
					assert.Subset(t, r, reading{"braid.stage.duration write succeeded seconds": inStage})
				}
			})
		}
	}
}

// lagging is a source with one more partition, which is 42 records behind.
type lagging struct{ connector.Source }

func (l lagging) Open(ctx context.Context, feed connector.Feed) (connector.Reader, error) {
	feed.Assign(connector.Partition{ID: 1}).SetLag(42)
	return l.Source.Open(ctx, feed)
}

func TestLevelsAreReadWhileThePipelineRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, read := measure(t)
		p := fixture.Start(fixture.Must(
			topology.Read("read", lagging{memory.Of("input", "a", "b", "c", "d").Source()}, codec.String(), fixture.In),
			fixture.Write(1).Buffer(8),
		).Intercept(m))
		synctest.Wait()
		stats := p.Stats()
		assert.Positive(t, stats.Stage("write").Queued)
		assert.GreaterOrEqual(t, stats.Stage("read").Lag, int64(42))
		assert.Subset(t, read(), reading{
			"braid.source.in_flight read":             4,
			"braid.source.lag read":                   float64(stats.Stage("read").Lag),
			"braid.stage.queued write":                float64(stats.Stage("write").Queued),
			"messaging.client.consumed.messages read": 4,
		})
		require.NoError(t, p.Wait())
	})
}

func TestOnlyAFastStageIsSampled(t *testing.T) {
	const n = 8000
	for _, pause := range []time.Duration{0, 2 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			m, read := measure(t)
			work := topology.Consume("work", fixture.In, func(context.Context, message.Message[string]) error {
				time.Sleep(pause)
				return nil
			})
			require.NoError(t, fixture.Run(fixture.Must(fixture.Read(slices.Repeat([]string{"x"}, n)...), work).Intercept(m)))
			r := read()
			assert.Subset(t, r, reading{"braid.stage.messages work succeeded": n})
			if pause > 0 {
				assert.Subset(t, r, reading{"braid.stage.duration work succeeded": n})
			} else {
				assert.InDelta(t, 3125, r["braid.stage.duration work succeeded"], 100)
			}
		})
	}
}

func TestCountsAreLiveWhenAViewDropsTheLevels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, read := measure(t, sdk.WithView(sdk.NewView(sdk.Instrument{Name: "braid.*"}, sdk.Stream{Aggregation: sdk.AggregationDrop{}})))
		topic := memory.NewTopic("input")
		topic.Append(message.Record{Value: []byte("x")})
		p := fixture.Start(fixture.Must(topology.Read("read", topic.Source(), codec.String(), fixture.Out), fixture.End()).Intercept(m))
		time.Sleep(time.Minute)
		assert.Subset(t, read(), reading{"messaging.client.consumed.messages read": 1})
		p.Stop()
		require.NoError(t, p.Wait())
	})
}

func TestAMessageThatIsAbandonedBeforeItsWriteIsNotCountedAsSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, read := measure(t)
		p := fixture.Start(fixture.Must(fixture.Read(slices.Repeat([]string{"x"}, 500)...), fixture.Write(1).Buffer(500)).Intercept(m))
		synctest.Wait()
		p.Stop()
		require.Error(t, p.Wait())
		r := read()
		assert.Positive(t, r["braid.stage.messages write abandoned"])
		assert.Zero(t, r["messaging.client.sent.messages write abandoned error"])
	})
}
