// Package metrics measures a topology with the OpenTelemetry API, by version 1.45.0
// of the messaging conventions.
//
//	braid.stage.messages                 messages that a stage has finished with, by outcome
//	braid.stage.retries                  attempts that were repeated
//	braid.stage.duration                 an attempt, without the stages after it
//	braid.stage.queued                   queue depth
//	braid.stage.pending                  open staged acknowledgements and unconfirmed writes
//	braid.source.in_flight               how much of a source's or an inlet's limit is taken
//	braid.source.lag                     consumer lag
//	messaging.client.consumed.messages   records that a source has begun
//	messaging.client.sent.messages       messages that a sink has tried to write, by outcome
//	messaging.process.duration           from a source or an inlet to settlement
//	messaging.client.operation.duration  a sink's write, up to its confirmation
//
// Counts are exact. Durations cover every message of a stage that takes up to a thousand
// a second, and a sample beyond that, so take rates from the counters and not from the
// histograms. All attributes come from the topology, and none from a message.
package metrics

import (
	"slices"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/internal/observe"
	"github.com/braid-go/braid/topology"
)

// Option is a setting of [New].
type Option func(*config)

type config struct{ attributes []attribute.KeyValue }

// Attributes adds attributes to every measurement, for example to tell apart two
// pipelines whose stages have the same names.
func Attributes(attributes ...attribute.KeyValue) Option {
	return func(c *config) { c.attributes = append(c.attributes, attributes...) }
}

// New returns the interceptor that reports to provider, or if that is nil to the global one.
// Counters go on from one run to the next, and keep their values when a pipeline has
// ended. Queue depth and the other levels are reported only while it runs.
func New(provider metric.MeterProvider, options ...Option) topology.Interceptor {
	if provider == nil {
		provider = otel.GetMeterProvider()
	}
	var cfg config
	for _, o := range options {
		o(&cfg)
	}
	in := newInstruments(provider)
	return interceptor.New(func(n topology.Node) interceptor.Hooks {
		s := &stage{instruments: in, kind: n.Kind(), entry: len(n.Inputs()) == 0}
		own := slices.Concat(cfg.attributes, stageAttributes(n))
		s.own = newSeries(own, false)
		if s.entry || s.kind == topology.KindSink {
			s.messaging = newSeries(slices.Concat(own, messagingAttributes(n)), true)
		}
		return interceptor.Hooks{Before: s.before, After: s.after, Start: s.start}
	})
}

// stage measures one node, in all the runs of its topology.
type stage struct {
	*instruments
	kind      topology.Kind
	entry     bool   // it is a source or an inlet
	own       series // for Braid's instruments
	messaging series // for those of the conventions
	sampler   observe.Sampler
}
