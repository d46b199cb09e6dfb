package metrics

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/internal/observe"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// countEvery bounds the counters' delay where no collection calls back, as when a
// view drops all the levels.
const countEvery = 10 * time.Second

// run reports a stage's statistics in one run, at each collection and at the end.
//
// It adds their growth to ordinary counters. An observable counter would vanish with
// its callback, and with it whatever was counted since the last collection.
type run struct {
	*stage
	stats func() pipeline.StageStats

	mu      sync.Mutex // readers may collect at the same time
	counted pipeline.StageStats
}

func (s *stage) start(stats func() pipeline.StageStats) (stop func()) {
	r := &run{stage: s, stats: stats}
	registration, err := s.meter.RegisterCallback(r.collect, s.queued, s.pending, s.inFlight, s.lag)
	if err != nil {
		otel.Handle(err)
	}
	ended := make(chan struct{})
	var counting sync.WaitGroup
	counting.Go(func() { r.countUntil(ended) })
	return func() {
		close(ended)
		counting.Wait()
		r.count(context.Background())
		s.sampler.Reset()
		if registration == nil {
			return
		}
		if err := registration.Unregister(); err != nil {
			otel.Handle(err)
		}
	}
}

func (r *run) countUntil(ended <-chan struct{}) {
	ticker := time.NewTicker(countEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			r.count(context.Background())
		case <-ended:
			return
		}
	}
}

func (r *run) collect(ctx context.Context, o metric.Observer) error {
	now := r.count(ctx)
	o.ObserveInt64(r.queued, int64(now.Queued), r.own.plain)
	o.ObserveInt64(r.pending, int64(now.Pending), r.own.plain)
	if r.entry {
		o.ObserveInt64(r.inFlight, int64(now.InFlight), r.own.plain)
	}
	if r.kind == topology.KindSource {
		o.ObserveInt64(r.lag, now.Lag, r.messaging.plain)
	}
	return nil
}

// count brings the counters up to date, and returns the statistics that they now match.
func (r *run) count(ctx context.Context) pipeline.StageStats {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.stats()
	add := func(c metric.Int64Counter, growth int64, attributes metric.MeasurementOption) {
		if growth > 0 {
			c.Add(ctx, growth, attributes)
		}
	}
	before := finished(r.counted)
	for result, n := range finished(now) {
		add(r.messages, n-before[result], r.own.byResult[result])
		// The conventions forbid counting what was never sent, as most of the abandoned were not.
		if r.kind == topology.KindSink && interceptor.Result(result) != interceptor.Abandoned {
			add(r.sent, n-before[result], r.messaging.byResult[result])
		}
	}
	add(r.retries, now.Retried-r.counted.Retried, r.own.plain)
	if r.kind == topology.KindSource {
		add(r.consumed, now.Received-r.counted.Received, r.messaging.plain)
	}
	r.counted = now
	return now
}

// finished returns the messages that a stage is through with, by result.
func finished(s pipeline.StageStats) [observe.Results]int64 {
	return [observe.Results]int64{
		interceptor.Succeeded:    s.Succeeded,
		interceptor.Filtered:     s.Filtered,
		interceptor.Skipped:      s.Skipped,
		interceptor.DeadLettered: s.DeadLettered,
		interceptor.Redelivered:  s.Redelivered,
		interceptor.Abandoned:    s.Abandoned,
		interceptor.Failed:       s.Failed,
	}
}
