package model

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/internal/tick"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Service runs a chore that calls a model. It has a pipeline of its own, so that a slow
// provider holds up nothing else.
type Service struct {
	name     string
	interval time.Duration
	do       func(context.Context) error
	log      *slog.Logger
	running  atomic.Pointer[pipeline.Pipeline]
}

// NewService returns a service that calls do after each interval, and logs its errors.
func NewService(name string, interval time.Duration, do func(context.Context) error, log *slog.Logger) *Service {
	return &Service{name: name, interval: interval, do: do, log: log}
}

// Run works until ctx is done. It abandons a call that is then in progress.
func (s *Service) Run(ctx context.Context) error {
	t, err := topology.New(tick.Chore(s.name, tick.Every(s.interval, s.interval), func(context.Context) error {
		if err := s.do(ctx); ctx.Err() == nil {
			return err
		}
		return nil
	})...)
	if err != nil {
		return err
	}
	p := pipeline.Start(ctx, t, pipeline.Config{Logger: s.log})
	s.running.Store(p)
	return p.Wait()
}

// Health is always good: a provider's trouble is no reason to take an instance out of service.
func (*Service) Health() pipeline.Health { return pipeline.Health{Live: true, Ready: true} }

// Pipelines returns the one pipeline, once it runs.
func (s *Service) Pipelines() map[string]*pipeline.Pipeline {
	if p := s.running.Load(); p != nil {
		return map[string]*pipeline.Pipeline{s.name: p}
	}
	return nil
}
