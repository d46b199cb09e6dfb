package detect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/pipeline"
)

const (
	group = "braid-detect"
	// followInterval is how often an instance renews or tries for the lease, and looks at the pipelines.
	followInterval = time.Second
	// observerQueue is how many events may wait for an observer.
	observerQueue = 256
)

// Platform is what the detectors work with.
type Platform struct {
	DB      *database.DB
	Cluster *broker.Cluster
	Alerts  *alert.Store
	// Versions returns every version of every pipeline.
	Versions func(context.Context) ([]catalog.Version, error)
	Logger   *slog.Logger
}

// Service runs the detectors, and publishes the alerts. Of the instances that share a
// database, one does so and the others stand by.
type Service struct {
	platform Platform
	config   Config
	lease    *lease
	queues   []chan envelope.Event // one for each observer

	term    atomic.Pointer[term] // nil while it stands by
	trouble atomic.Value         // a string: why it can neither lead nor stand by
}

// Open brings the detectors' tables up to date.
func Open(ctx context.Context, platform Platform, config Config) (*Service, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	if err := platform.DB.Migrate(ctx, "detect", migrations); err != nil {
		return nil, fmt.Errorf("open the detectors: %w", err)
	}
	s := &Service{platform: platform, config: config.withDefaults(), lease: newLease(platform.DB)}
	for range config.Observers {
		s.queues = append(s.queues, make(chan envelope.Event, observerQueue))
	}
	return s, nil
}

// Run detects or stands by until ctx is done, and then saves the baselines. It waits out any failure.
func (s *Service) Run(ctx context.Context) error {
	var observing sync.WaitGroup
	defer observing.Wait()
	for i, observe := range s.config.Observers {
		observing.Go(func() {
			for ctx.Err() == nil {
				select {
				case e := <-s.queues[i]:
					observe(e)
				case <-ctx.Done():
				}
			}
		})
	}
	for more := true; more; more = syncx.Sleep(ctx, followInterval) {
		trouble := ""
		if err := s.follow(ctx); err != nil && ctx.Err() == nil {
			trouble = err.Error()
		}
		if before := s.trouble.Swap(trouble); trouble != "" && trouble != before {
			s.platform.Logger.Warn("the detectors cannot work", "error", trouble)
		}
	}
	s.endTerm(ctx)
	patience, cancel := lastWords(ctx)
	defer cancel()
	_ = s.lease.release(patience) // If that fails, it runs out.
	return nil
}

// lastWords returns a context for what must be tried even if ctx is done.
func lastWords(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), leaseTime/2)
}

// follow makes the term agree with the lease and the pipelines. A leader that cannot renew
// its lease stops reading, since two readers would each see a drop.
func (s *Service) follow(ctx context.Context) error {
	prompt, cancel := context.WithTimeout(ctx, leaseTime/2)
	defer cancel()
	if leads, err := s.lease.hold(prompt, time.Now()); !leads {
		s.endTerm(ctx)
		return err
	}
	topics, err := s.topics(prompt)
	if err != nil {
		return err
	}
	var crash error
	if t := s.term.Load(); t != nil {
		select {
		case <-t.pipeline.Done():
			crash = t.pipeline.Wait()
		default:
			if slices.Equal(topics, t.topics) {
				return nil
			}
		}
		s.endTerm(ctx)
	}
	t, err := s.beginTerm(ctx, topics)
	s.term.Store(t)
	return errors.Join(crash, err)
}

// topics returns the raw topic, and those that exist and that a deployed pipeline reads envelopes from.
func (s *Service) topics(ctx context.Context) ([]string, error) {
	versions, err := s.platform.Versions(ctx)
	if err != nil {
		return nil, err
	}
	all, err := s.platform.Cluster.Topics(ctx)
	if err == nil && !slices.Contains(all, envelope.RawTopic) {
		all, err = append(all, envelope.RawTopic), s.platform.Cluster.Ensure(ctx, envelope.RawTopic)
	}
	slices.Sort(all)
	return slices.DeleteFunc(all, func(topic string) bool {
		return topic != envelope.RawTopic && !slices.ContainsFunc(versions, func(v catalog.Version) bool {
			deployed := v.State == catalog.Active || v.State == catalog.Paused || v.State == catalog.Deploying
			return v.SourceTopic == topic && deployed && (v.Envelope == nil || *v.Envelope)
		})
	}), err
}

func (s *Service) endTerm(ctx context.Context) {
	t := s.term.Swap(nil)
	if t == nil {
		return
	}
	t.pipeline.Stop()
	err := t.pipeline.Wait()
	patience, cancel := lastWords(ctx)
	defer cancel()
	t.collect(func(d *detector) []report { return d.judgeFields(time.Now()) })
	if err = errors.Join(err, t.deliver(patience), t.save(patience)); err != nil {
		s.platform.Logger.Warn("the detectors have not stopped cleanly", "error", err)
	}
}

// Health says whether the instance leads or stands by.
func (s *Service) Health() pipeline.Health {
	trouble, _ := s.trouble.Load().(string)
	return pipeline.Health{Live: true, Ready: trouble == "", Reason: trouble}
}

// Pipelines returns the one pipeline, while the instance leads.
func (s *Service) Pipelines() map[string]*pipeline.Pipeline {
	if t := s.term.Load(); t != nil {
		return map[string]*pipeline.Pipeline{"detect": t.pipeline}
	}
	return nil
}
