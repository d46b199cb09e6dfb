package server

import (
	"context"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/platform/detect"
)

// openDetect adds the operations on alerts and their count, and with its role, the detectors.
func (s *Server) openDetect(ctx context.Context, pipelines *catalog.Catalog) error {
	alerts, err := alert.Open(ctx, s.db)
	if err != nil {
		return err
	}
	alerts.Register(s.api)
	s.reports = append(s.reports, func(ctx context.Context, status *Status) error {
		totals, err := alerts.Totals(ctx)
		status.Counts["alertsOpen"] = totals.Open
		return err
	})
	c := s.config
	if !c.has(Detect) {
		return nil
	}
	observers, err := s.openModels(ctx, alerts, detect.SecretsOf(pipelines.Versions))
	if err != nil {
		return err
	}
	c.Detect.Observers = append(observers, c.Detect.Observers...)
	s.services[Detect], err = detect.Open(ctx, detect.Platform{
		DB: s.db, Cluster: s.cluster, Alerts: alerts, Versions: pipelines.Versions, Logger: c.Logger.With("role", Detect),
	}, c.Detect)
	return err
}
