package model

import (
	"context"
	"log/slog"
	"time"

	"github.com/braid-go/braid/internal/platform/solo"
	"github.com/braid-go/braid/internal/tick"
	"github.com/braid-go/braid/pipeline"
)

// Service runs a chore that calls a model. It has a pipeline of its own, so that a slow
// provider holds up nothing else. A stop abandons a call that is in progress.
type Service struct{ *solo.Service }

// NewService returns a service that calls do after each interval, and logs its errors.
func NewService(name string, interval time.Duration, do func(context.Context) error, log *slog.Logger) *Service {
	return &Service{solo.Chore(name, tick.Every(interval, interval), do, log)}
}

// Health is always good: a provider's trouble is no reason to take an instance out of service.
func (*Service) Health() pipeline.Health { return pipeline.Health{Live: true, Ready: true} }
