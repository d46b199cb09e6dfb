// Package logging writes a line to a [slog.Logger] for each attempt of each stage.
//
//	t = t.Intercept(logging.New(logger, logging.Exclude[Heartbeat](interceptor.Succeeded)))
//
// A line's message is "stage attempt", and its attributes are, where they apply:
// stage, origin, outcome, attempt (from the second), duration, error, trace_id,
// span_id and payload. The stages of an event bus add those of their event.
package logging

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/internal/observe"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// New returns the interceptor that logs to logger, or if that is nil to [slog.Default].
//
// The level follows the result: debug for succeeded and filtered, error for failed,
// and warn for the others. A pipelined sink's write is logged once, when the
// destination has answered and the failure policy is through.
//
// While successes are not logged, a stage that takes over a thousand messages a second
// times only a sample of its first attempts, so a failure's line may lack a duration.
func New(logger *slog.Logger, options ...Option) topology.Interceptor {
	logger, options = cmp.Or(logger, slog.Default()), slices.Clone(options)
	return interceptor.New(func(n topology.Node) interceptor.Hooks {
		s := &stage{settings: settingsFor(options, typeOf(n)), handler: logger.Handler(), name: n.Name(), undecoded: isUndecoded(n)}
		if typeOf(n).Implements(reflect.TypeFor[carrier]()) {
			s.events = &eventSettings{options: options, stage: typeOf(n), plain: s.settings}
			s.settings = loudest(options)
		}
		if !slices.Contains(s.logged[:], true) {
			return interceptor.Hooks{}
		}
		after := s.after
		if n.Kind() == topology.KindSink {
			after = s.afterWrite
		}
		return interceptor.Hooks{
			Before: s.before,
			After:  after,
			Start:  func(func() pipeline.StageStats) func() { return s.sampler.Reset },
		}
	})
}

// stage logs the attempts of one node.
type stage struct {
	// settings says which lines may be wanted. For a stage of events, events has the last word.
	settings
	events  *eventSettings
	handler slog.Handler
	name    string
	sampler observe.Sampler
	// undecoded says that the input is bytes that show what the payload may redact.
	undecoded bool
}

// line is what is known of an attempt.
type line struct {
	origin  message.Origin
	result  interceptor.Result
	attempt int
	took    time.Duration
	timed   bool
	err     error
	payload any

	settings *settings
	event    carrier // or nil
}

func (s *stage) enabled(ctx context.Context, r interceptor.Result) bool {
	return s.logged[r] && s.handler.Enabled(ctx, s.levels[r])
}

func (s *stage) before(c *interceptor.Call) error {
	if s.enabled(c.Context(), interceptor.Succeeded) || c.Attempt() > 1 || s.sampler.Take(c.Number()) {
		c.StartClock()
	}
	return nil
}

func (s *stage) after(c *interceptor.Call) {
	if s.enabled(c.Context(), c.Result()) {
		s.write(c.Context(), s.lineOf(c))
	}
}

// afterWrite puts off the line of a write that is only queued. It asks for the write's
// outcome, which allocates, only if some outcome would be logged.
func (s *stage) afterWrite(c *interceptor.Call) {
	ctx, wanted := c.Context(), false
	for r := observe.Results; r > 0 && !wanted; r-- {
		wanted = s.enabled(ctx, r-1)
	}
	if !wanted {
		return
	}
	if write, ok := c.Pending(); ok {
		s.await(c, write)
	} else {
		s.after(c)
	}
}

func (s *stage) await(c *interceptor.Call, write message.Envelope) {
	ctx, queued := c.Context(), s.lineOf(c)
	began := time.Now().Add(-queued.took)
	write.OnSettled(func(o ack.Outcome) {
		l := queued
		if l.result = observe.ResultOf(o); !s.enabled(ctx, l.result) {
			return
		}
		l.took, l.timed, l.err = time.Since(began), true, o.Err
		if failure, ok := errors.AsType[*ack.StageError](o.Err); ok {
			l.attempt, l.err = failure.Attempts, failure.Err
		}
		s.write(ctx, l)
	})
}

func (s *stage) lineOf(c *interceptor.Call) line {
	l := line{origin: c.Envelope().Origin(), result: c.Result(), attempt: c.Attempt(), err: c.Err()}
	l.took, l.timed = c.Duration()
	if l.settings = &s.settings; s.events != nil {
		l.payload = c.Payload()
		if l.event, _ = l.payload.(carrier); l.event != nil {
			l.payload = l.event.LogPayload()
		}
		l.settings = s.events.of(l.event)
	} else if s.payloadLimit > 0 {
		l.payload = c.Payload()
	}
	return l
}

func (s *stage) write(ctx context.Context, l line) {
	level := l.settings.levels[l.result]
	if s.events != nil && (!l.settings.logged[l.result] || !s.handler.Enabled(ctx, level)) {
		return
	}
	r := slog.NewRecord(time.Now(), level, "stage attempt", 0)
	r.AddAttrs(slog.String("stage", s.name))
	if l.event != nil {
		r.AddAttrs(l.event.LogAttrs()...)
	}
	if l.origin != (message.Origin{}) {
		r.AddAttrs(slog.String("origin", l.origin.String()))
	}
	r.AddAttrs(slog.String("outcome", l.result.String()))
	if l.attempt > 1 {
		r.AddAttrs(slog.Int("attempt", l.attempt))
	}
	if l.timed {
		r.AddAttrs(slog.Duration("duration", l.took))
	}
	if l.err != nil {
		r.AddAttrs(slog.Any("error", l.err))
	}
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		r.AddAttrs(slog.String("trace_id", span.TraceID().String()), slog.String("span_id", span.SpanID().String()))
	}
	if limit := l.settings.payloadLimit; limit > 0 && !s.undecoded {
		r.AddAttrs(slog.String("payload", render(l.payload, limit)))
	}
	_ = s.handler.Handle(ctx, r) // as with a Logger, a line that is lost fails nothing
}
