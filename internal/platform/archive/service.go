package archive

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/solo"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/internal/tick"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

const (
	// followInterval is how often the service looks for changes to the pipelines.
	followInterval = 500 * time.Millisecond
	// restartPause follows a failure that is no outage.
	restartPause = 5 * time.Second
	// handoverTimeout is how long a change of topics may take before it shows in the health.
	handoverTimeout = 10 * time.Second
	expireInterval  = time.Minute
)

var batching = topology.Batching{Count: 2000, Bytes: 8 << 20, Wait: 20 * time.Millisecond}

// Service fills an archive from the topics.
type Service struct {
	archive   *Archive
	retention time.Duration
	log       *slog.Logger

	routes   atomic.Pointer[routes]
	running  atomic.Pointer[pipeline.Pipeline]
	trouble  atomic.Value // a string: why the pipelines cannot be followed
	handover atomic.Bool  // the topics are being changed
	reading  []string     // the topics of running; only follow uses it
}

// Service returns the archive's service, which keeps events for retention, or for ever if that is zero.
func (a *Archive) Service(retention time.Duration, log *slog.Logger) *Service {
	return &Service{archive: a, retention: retention, log: log}
}

// Run stores records until ctx is done, and then drains. It waits out any failure, and skips no record.
func (s *Service) Run(ctx context.Context) error {
	defer s.stop()
	return solo.Chore("follow", tick.Every(0, followInterval), func(ctx context.Context) error {
		trouble := ""
		if err := s.follow(ctx); err != nil && ctx.Err() == nil {
			trouble = err.Error()
		}
		if before := s.trouble.Swap(trouble); trouble != "" && trouble != before {
			s.log.Warn("the archive cannot follow the pipelines", "error", trouble)
		}
		return nil
	}, s.log).Run(ctx)
}

// follow starts the pipeline anew if it has failed, or if there are other topics to read.
func (s *Service) follow(ctx context.Context) error {
	r, err := s.archive.routes(ctx)
	if err != nil {
		return err
	}
	s.routes.Store(r)
	p := s.running.Load()
	if p != nil && slices.Equal(r.topics, s.reading) && p.Health().Ready && !ended(p) {
		return nil
	}
	topics, err := s.existing(ctx, r.topics)
	switch {
	case err != nil:
		return err
	case p != nil && ended(p):
		if !syncx.Sleep(ctx, restartPause) {
			return nil
		}
	case p != nil && slices.Equal(topics, s.reading):
		return nil
	}
	t, err := s.topology(topics)
	if err != nil {
		return err
	}
	s.reading = topics
	s.replace(ctx, t)
	return nil
}

// replace runs t in place of the pipeline. A healthy service stays so meanwhile, unless that takes long.
func (s *Service) replace(ctx context.Context, t *topology.Topology) {
	patience, cancel := context.WithTimeout(ctx, handoverTimeout)
	defer cancel()
	if s.Health().Ready {
		s.handover.Store(true)
		context.AfterFunc(patience, func() { s.handover.Store(false) })
	}
	s.stop()
	p := pipeline.Start(ctx, t, pipeline.Config{Logger: s.log})
	s.running.Store(p)
	_ = p.WaitReady(patience) // Health tells if it is not.
}

func ended(p *pipeline.Pipeline) bool {
	select {
	case <-p.Done():
		return true
	default:
		return false
	}
}

// existing leaves out the topics that nobody has created yet, which would hold up the others.
func (s *Service) existing(ctx context.Context, topics []string) ([]string, error) {
	all, err := s.archive.cluster.Topics(ctx)
	if err == nil && !slices.Contains(all, envelope.RawTopic) {
		all, err = append(all, envelope.RawTopic), s.archive.cluster.Ensure(ctx, envelope.RawTopic)
	}
	return slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return !slices.Contains(all, topic) }), err
}

func (s *Service) stop() {
	p := s.running.Load()
	if p == nil {
		return
	}
	p.Stop()
	if err := p.Wait(); err != nil {
		s.log.Error("the archive has stopped, and will read again what it has not stored", "error", err)
	}
}

func (s *Service) topology(topics []string) (*topology.Topology, error) {
	records := topology.NewChannel[[]byte]("records")
	stages := []topology.AnyStage{
		topology.Read("read", s.archive.cluster.Source(Group, topics...), codec.Bytes(), records),
		topology.ConsumeBatch("store", records, batching, s.store).Retry(topology.Backoff{}),
	}
	if s.retention > 0 {
		stages = append(stages, tick.Chore("expire", tick.Every(0, min(expireInterval, max(s.retention, time.Second))), func(ctx context.Context) error {
			return s.archive.expire(ctx, time.Now().Add(-s.retention))
		})...)
	}
	return topology.New(stages...)
}

func (s *Service) store(ctx context.Context, batch message.Batch[[]byte]) error {
	return s.archive.store(ctx, s.routes.Load(), func(yield func(message.Record) bool) {
		for _, m := range batch.Messages {
			if record, _ := m.Record(); !yield(record) {
				return
			}
		}
	})
}

// Health says whether records are being stored.
func (s *Service) Health() pipeline.Health {
	if trouble, _ := s.trouble.Load().(string); trouble != "" {
		return pipeline.Health{Live: true, Reason: trouble}
	}
	if s.handover.Load() {
		return pipeline.Health{Live: true, Ready: true}
	}
	if p := s.running.Load(); p != nil {
		return p.Health()
	}
	return pipeline.Health{Live: true, Reason: "starting"}
}

// Pipelines returns the one pipeline, once it runs.
func (s *Service) Pipelines() map[string]*pipeline.Pipeline {
	if p := s.running.Load(); p != nil {
		return map[string]*pipeline.Pipeline{"archive": p}
	}
	return nil
}
