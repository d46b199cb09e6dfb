package server

import (
	"context"
	"maps"

	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/platform/console"
	"github.com/braid-go/braid/internal/platform/demo"
	"github.com/braid-go/braid/internal/platform/ingest"
	"github.com/braid-go/braid/internal/platform/runner"
)

// openRoles gives each role its operations and its service.
func (s *Server) openRoles(ctx context.Context) error {
	c := s.config
	if c.has(Ingest) {
		service, err := ingest.New(s.cluster, c.Logger.With("role", Ingest))
		if err != nil {
			return err
		}
		service.Register(s.api)
		s.services[Ingest] = service
	}
	if c.Demo {
		s.services["demo"] = demo.New(s.api.Mux, c.Logger.With("role", "demo"))
	}
	if !c.needsDatabase() {
		return nil
	}
	pipelines, err := catalog.Open(ctx, s.db, s.cluster)
	if err != nil {
		return err
	}
	if s.embedded != nil {
		s.embedded.SetOwner(groups{pipelines, c.has(Runner)})
	}
	s.reports = append(s.reports, func(ctx context.Context, status *Status) error {
		lag, counts, err := pipelines.Summary(ctx)
		maps.Copy(status.Lag, lag)
		maps.Copy(status.Counts, counts)
		return err
	})
	if c.has(Runner) {
		s.services[Runner] = runner.New(pipelines, s.cluster, c.Logger.With("role", Runner))
	}
	if c.has(Admin) {
		s.cluster.Register(s.api)
		pipelines.Register(s.api)
		console.Register(s.api)
	}
	if c.has(Admin) || c.has(Detect) {
		if err := s.openDetect(ctx, pipelines); err != nil {
			return err
		}
	}
	if c.has(Admin) || c.has(Archive) {
		return s.openArchive(ctx, pipelines)
	}
	return nil
}
