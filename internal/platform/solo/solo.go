// Package solo makes a service of the platform out of one pipeline.
package solo

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/braid-go/braid/internal/tick"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Service runs one pipeline, once. Its other methods may be called at any time, from any goroutine.
type Service struct {
	name    string
	build   func(run context.Context) (*topology.Topology, error)
	config  pipeline.Config
	running atomic.Pointer[pipeline.Pipeline]
}

// New returns a service that runs t under a name.
func New(name string, t *topology.Topology, config pipeline.Config) *Service {
	return &Service{name: name, config: config, build: func(context.Context) (*topology.Topology, error) { return t, nil }}
}

// Chore returns a service that runs a [tick.Chore]. A stop does not wait for the work in
// progress: do gets the context of [Service.Run], and once that is done its error is ignored.
func Chore(name string, wait, do func(context.Context) error, log *slog.Logger) *Service {
	return &Service{name: name, config: pipeline.Config{Logger: log}, build: func(run context.Context) (*topology.Topology, error) {
		return topology.New(tick.Chore(name, wait, func(context.Context) error {
			if err := do(run); run.Err() == nil {
				return err
			}
			return nil
		})...)
	}}
}

// Run works until ctx is done, and returns what [pipeline.Pipeline.Wait] does.
func (s *Service) Run(ctx context.Context) error {
	t, err := s.build(ctx)
	if err != nil {
		return err
	}
	p := pipeline.Start(ctx, t, s.config)
	s.running.Store(p)
	return p.Wait()
}

// Health is the pipeline's. Before that runs, the service is live and not ready.
func (s *Service) Health() pipeline.Health {
	if p := s.running.Load(); p != nil {
		return p.Health()
	}
	return pipeline.Health{Live: true, Reason: "starting"}
}

// Pipelines returns the one pipeline, once it runs.
func (s *Service) Pipelines() map[string]*pipeline.Pipeline {
	if p := s.running.Load(); p != nil {
		return map[string]*pipeline.Pipeline{s.name: p}
	}
	return nil
}
