package detect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/solo"
	"github.com/braid-go/braid/internal/tick"
	"github.com/braid-go/braid/pipeline"
)

// Group is the consumer group of all instances.
const Group = "braid-detect"

const (
	// followInterval is how often an instance renews or tries for the lease, and looks at the pipelines.
	followInterval = time.Second
	// patience is the limit of each step that holds up the renewal of the lease.
	patience = leaseTime / 2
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
	// unsettled is a term that has ended with something that the database could not take.
	unsettled *term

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
	if err := s.lease.checkFormat(ctx); err != nil {
		return nil, fmt.Errorf("open the detectors: %w", err)
	}
	return s, nil
}

// Run detects or stands by until ctx is done, and then saves the baselines. It waits out any failure.
func (s *Service) Run(ctx context.Context) error {
	err := solo.Chore("follow", tick.Every(0, followInterval), s.followOrComplain, s.platform.Logger).Run(ctx)
	s.endTerm(ctx)
	if t := s.unsettled; t != nil && len(t.due) > 0 {
		s.platform.Logger.Error("the detectors have stopped with findings that could not be stored", "findings", len(t.due))
	}
	last, cancel := lastWords(ctx)
	defer cancel()
	_ = s.lease.release(last) // If that fails, it runs out.
	return err
}

// lastWords returns a context for what must be tried even if ctx is done.
func lastWords(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), patience)
}

// followOrComplain returns no error, since the engine's growing pauses would outlast the lease.
func (s *Service) followOrComplain(ctx context.Context) error {
	trouble := ""
	if err := s.follow(ctx); err != nil && ctx.Err() == nil {
		trouble = err.Error()
	}
	if before := s.trouble.Swap(trouble); trouble != "" && trouble != before {
		s.platform.Logger.Warn("the detectors cannot work", "error", trouble)
	}
	return nil
}

// follow makes the term agree with the lease and the pipelines. A leader that cannot renew
// its lease stops reading, since two readers would each see a drop.
func (s *Service) follow(ctx context.Context) error {
	if s.term.Load() != nil && time.Now().After(s.lease.until) { // It has been frozen, and another may have led meanwhile.
		s.endTerm(ctx)
	}
	// This comes first, while the lease still shows whether another has led.
	if err := s.settle(ctx); err != nil && len(s.unsettled.due) > 0 {
		return err
	}
	prompt, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if leads, err := s.lease.hold(prompt, time.Now()); !leads {
		if s.term.Load() != nil {
			s.endTerm(ctx)
		}
		return err
	}
	s.unsettled = nil // Baselines that a database in good order will not take are given up.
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
		if s.endTerm(ctx); s.unsettled != nil {
			return crash
		}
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

// endTerm stops the term, if there is one, and tries to store what the last has left.
func (s *Service) endTerm(ctx context.Context) {
	var err error
	if t := s.term.Swap(nil); t != nil {
		t.pipeline.Stop()
		err = t.pipeline.Wait()
		t.collect(func(d *detector) []report { return d.judgeFields(time.Now()) })
		s.unsettled = t
	}
	if err = errors.Join(err, s.settle(context.WithoutCancel(ctx))); err != nil {
		s.platform.Logger.Warn("the detectors have not stopped cleanly", "error", err)
	}
}

func (s *Service) settle(ctx context.Context) error {
	if s.unsettled == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := s.unsettled.settle(ctx)
	if err == nil {
		s.unsettled = nil
	}
	return err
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
