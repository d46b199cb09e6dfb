package metrics

import (
	"errors"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/semconv/v1.45.0/messagingconv"
)

const scope = "github.com/braid-go/braid/interceptor/metrics"

var (
	// messagingBuckets are those that the messaging conventions advise.
	messagingBuckets = []float64{0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10}
	// stageBuckets reach further down, since a stage may do no I/O.
	stageBuckets = append([]float64{1e-6, 5e-6, 25e-6, 100e-6, 250e-6, 500e-6, 0.001, 0.0025}, messagingBuckets...)
)

// instruments is what all the stages report to.
type instruments struct {
	meter                             metric.Meter
	messages, retries, consumed, sent metric.Int64Counter
	attempt, settlement, write        metric.Float64Histogram
	queued, pending, inFlight, lag    metric.Int64ObservableUpDownCounter
}

// newInstruments tells OpenTelemetry's error handler of an instrument that cannot be
// made, and goes on without it.
func newInstruments(provider metric.MeterProvider) *instruments {
	meter := provider.Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))
	var errs []error
	counter := func(name, unit, about string) metric.Int64Counter {
		c, err := meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(about))
		if errs = append(errs, err); c == nil {
			return noop.Int64Counter{}
		}
		return c
	}
	histogram := func(name, about string, buckets []float64) metric.Float64Histogram {
		h, err := meter.Float64Histogram(name,
			metric.WithUnit("s"), metric.WithDescription(about), metric.WithExplicitBucketBoundaries(buckets...))
		if errs = append(errs, err); h == nil {
			return noop.Float64Histogram{}
		}
		return h
	}
	// These are sums rather than gauges, so that pipelines which run side by side add up.
	level := func(name, about string) metric.Int64ObservableUpDownCounter {
		l, err := meter.Int64ObservableUpDownCounter(name, metric.WithUnit("{message}"), metric.WithDescription(about))
		if errs = append(errs, err); l == nil {
			return noop.Int64ObservableUpDownCounter{}
		}
		return l
	}
	var (
		consumed messagingconv.ClientConsumedMessages
		sent     messagingconv.ClientSentMessages
		process  messagingconv.ProcessDuration
		write    messagingconv.ClientOperationDuration
	)
	in := &instruments{
		meter:      meter,
		messages:   counter("braid.stage.messages", "{message}", "Number of messages that a stage has finished with."),
		retries:    counter("braid.stage.retries", "{attempt}", "Number of attempts that a stage has repeated."),
		consumed:   counter(consumed.Name(), consumed.Unit(), consumed.Description()),
		sent:       counter(sent.Name(), sent.Unit(), sent.Description()),
		attempt:    histogram("braid.stage.duration", "Duration of a stage's attempt, without the stages after it.", stageBuckets),
		settlement: histogram(process.Name(), process.Description(), messagingBuckets),
		write:      histogram(write.Name(), write.Description(), messagingBuckets),
		queued:     level("braid.stage.queued", "Number of messages in a stage's queue."),
		pending:    level("braid.stage.pending", "Number of a stage's staged acknowledgements and writes that are not complete."),
		inFlight:   level("braid.source.in_flight", "Number of messages that count against a source's or an inlet's limit."),
		lag:        level("braid.source.lag", "Number of records in a source's partitions that are not finished."),
	}
	if err := errors.Join(errs...); err != nil {
		otel.Handle(err)
	}
	return in
}
