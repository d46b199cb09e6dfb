package metrics

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/internal/observe"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

func (s *stage) before(c *interceptor.Call) error {
	if s.sampler.Take(c.Number()) {
		c.Keep(c.StartClock())
	}
	return nil
}

// after goes by what before has kept, since another interceptor may time every attempt.
func (s *stage) after(c *interceptor.Call) {
	if began := c.Kept(); began != nil {
		s.record(c, began.(time.Time))
	}
}

func (s *stage) record(c *interceptor.Call, began time.Time) {
	ctx, result := c.Context(), c.Result()
	took, _ := c.Duration()
	s.attempt.Record(ctx, took.Seconds(), s.own.byResult[result])
	switch {
	case s.entry && c.Attempt() == 1:
		s.recordWhenSettled(ctx, s.settlement, c.Envelope(), began)
	case s.kind == topology.KindSink:
		if write, ok := c.Pending(); ok {
			s.recordWhenSettled(ctx, s.write, write, began)
		} else {
			s.write.Record(ctx, took.Seconds(), s.messaging.byResult[result])
		}
	}
}

func (s *stage) recordWhenSettled(ctx context.Context, h metric.Float64Histogram, m message.Envelope, began time.Time) {
	m.OnSettled(func(o ack.Outcome) {
		h.Record(ctx, time.Since(began).Seconds(), s.messaging.byResult[observe.ResultOf(o)])
	})
}
