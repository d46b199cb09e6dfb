package detect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/tick"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

const (
	// stepInterval is the longest time between two looks at what is due.
	stepInterval  = time.Second
	saveInterval  = 30 * time.Second
	purgeInterval = 10 * time.Minute
	// transit is how long an event may take from its timestamp to the broker.
	transit = 2 * time.Second
)

var batching = topology.Batching{Count: 1000, Bytes: 4 << 20, Wait: 50 * time.Millisecond}

var retention = alert.Retention{Age: 30 * 24 * time.Hour, Open: 10_000, Resolved: 100_000}

// term is a time during which this instance leads, and reads one set of topics.
type term struct {
	service  *Service
	topics   []string
	pipeline *pipeline.Pipeline

	mu       sync.Mutex
	detector *detector

	// The rest belongs to the chore that judges.
	due                         []report
	mark                        *broker.Mark // what is to be read before the volume is judged up to markedAt
	markedAt, fieldsAt, savedAt time.Time
}

func (s *Service) beginTerm(ctx context.Context, topics []string) (*term, error) {
	now := time.Now()
	t := &term{service: s, topics: topics, detector: newDetector(s.config, now), savedAt: now}
	state, err := s.lease.load(ctx)
	if err != nil {
		return nil, err
	}
	if state != nil {
		if err := t.detector.restore(state); err != nil {
			s.platform.Logger.Warn("the saved baselines cannot be read, and will be learnt anew", "error", err)
		}
		t.detector.keepTo(topics)
	}
	records := topology.NewChannel[[]byte]("records")
	stages, err := topology.New(slices.Concat(
		[]topology.AnyStage{
			topology.Read("read", s.platform.Cluster.Source(Group, topics...), codec.Bytes(), records),
			topology.ConsumeBatch("learn", records, batching, t.learn),
		},
		tick.Chore("judge", tick.Every(0, min(stepInterval, s.config.VolumeInterval, s.config.SchemaInterval)), t.judge),
		tick.Chore("publish", tick.Every(0, stepInterval), s.publish),
		tick.Chore("purge", tick.Every(0, purgeInterval), func(ctx context.Context) error {
			return s.platform.Alerts.Purge(ctx, time.Now(), retention)
		}),
	)...)
	if err != nil {
		return nil, err
	}
	t.pipeline = pipeline.Start(ctx, stages, pipeline.Config{Logger: s.platform.Logger, DrainTimeout: patience})
	return t, nil
}

// learn stores the outliers of a batch before it returns, and so before their events are committed.
// Unlike drift or a change in volume, no later event would show them again.
func (t *term) learn(ctx context.Context, batch message.Batch[[]byte]) error {
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, m := range batch.Messages {
		record, _ := m.Record()
		e, ok := eventOf(record, now, t.service.config.Window)
		if !ok {
			continue
		}
		t.detector.observe(&e).Topic = record.Origin.Topic
		for _, observe := range t.service.config.Observers {
			observe(e)
		}
	}
	if err := t.detector.storeNoted(func(reports []report) error { return t.service.storeNow(ctx, reports) }); err != nil {
		// It is not wrapped, so that the term ends: to retry through an outage would count the batch each time.
		return errors.New("store the outliers: " + err.Error())
	}
	return nil
}

// eventOf returns the event in a record, unless that is a pipeline's output, and so has been counted before.
// A timestamp more than a window from the record's time gives way to that: after a start, the
// events of a producer whose clock is behind would otherwise seem to have stopped.
func eventOf(record message.Record, now time.Time, window time.Duration) (e envelope.Event, ok bool) {
	if _, mapped := record.Headers.Get(envelope.HeaderPipeline); mapped {
		return e, false
	}
	if e, ok = envelope.Unwrap(record.Value); !ok {
		return e, false
	}
	e.Type = cmp.Or(e.Type, "unknown")
	if record.Time.Unix() > 0 && e.Timestamp.Sub(record.Time).Abs() > window {
		e.Timestamp = record.Time
	}
	if e.Timestamp.After(now) || e.Timestamp.Unix() < 0 {
		e.Timestamp = now
	}
	return e, true
}

// judge makes the checks that are due. Until their findings are stored, it makes no others.
func (t *term) judge(ctx context.Context) error {
	now := time.Now()
	if len(t.due) == 0 {
		if err := t.judgeVolume(ctx, now); err != nil {
			return err
		}
		if now.Sub(t.fieldsAt) >= t.service.config.SchemaInterval {
			t.fieldsAt = now
			t.collect(func(d *detector) []report { return d.judgeFields(now) })
		}
	}
	// The baselines know which alerts are open, so that the next leader can end them.
	if len(t.due) == 0 && now.Sub(t.savedAt) < saveInterval {
		return nil
	}
	if err := t.deliver(ctx, t.service.lease.whileHeld); err != nil {
		return err
	}
	t.savedAt = now
	return t.save(ctx)
}

// judgeVolume judges a stretch of time only when all that the topics held at its end has been
// read. So a backlog delays the verdict, and is neither a drop nor a spike.
func (t *term) judgeVolume(ctx context.Context, now time.Time) error {
	cluster := t.service.platform.Cluster
	if t.mark == nil {
		if now.Sub(t.markedAt) < t.service.config.VolumeInterval {
			return nil
		}
		mark, err := cluster.Mark(ctx, t.topics...)
		if err != nil {
			return err
		}
		t.mark, t.markedAt = &mark, now
	}
	reached, err := cluster.Reached(ctx, Group, *t.mark)
	if reached {
		t.mark = nil
		t.collect(func(d *detector) []report { return d.judgeVolume(t.markedAt.Add(-min(transit, d.bucket()))) })
	}
	return err
}

func (t *term) collect(check func(*detector) []report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.due = append(t.due, check(t.detector)...)
}

func (t *term) save(ctx context.Context) error {
	t.mu.Lock()
	state, err := t.detector.save()
	t.mu.Unlock()
	if err != nil {
		return err
	}
	return t.service.lease.store(ctx, state)
}
