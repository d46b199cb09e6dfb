package server

import (
	"context"
	"errors"

	"github.com/braid-go/braid/internal/platform/archive"
	"github.com/braid-go/braid/internal/platform/catalog"
)

// openArchive adds the archive's operations and figures, and with its role, its service.
func (s *Server) openArchive(ctx context.Context, pipelines *catalog.Catalog) error {
	events, err := archive.Open(ctx, s.db, s.cluster, func(ctx context.Context) (known []archive.Version, err error) {
		versions, err := pipelines.Versions(ctx)
		for _, v := range versions {
			known = append(known, archive.Version{Definition: v.Definition, Draft: v.State == catalog.Draft, Incarnation: v.Incarnation})
		}
		return known, err
	}, s.config.ArchiveTopics...)
	if err != nil {
		return err
	}
	events.Register(s.api)
	s.reports = append(s.reports, func(ctx context.Context, status *Status) error {
		lag, lagErr := events.Lag(ctx)
		stats, err := events.Stats(ctx)
		status.Lag[Archive], status.Counts["events"] = lag, stats.Total
		status.Counts["eventsProcessed"], status.Counts["eventsFailed"] = stats.ByStatus["PROCESSED"], stats.ByStatus["FAILED"]
		return errors.Join(lagErr, err)
	})
	if c := s.config; c.has(Archive) {
		s.services[Archive] = events.Service(c.Retention, c.Logger.With("role", Archive))
	}
	return nil
}
