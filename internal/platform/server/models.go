package server

import (
	"cmp"
	"context"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/detect"
	"github.com/braid-go/braid/internal/platform/detect/embedding"
	"github.com/braid-go/braid/internal/platform/detect/explain"
	"github.com/braid-go/braid/internal/platform/envelope"
)

// Models configures the parts of the detect role that call a model. The zero value calls none.
type Models struct {
	Embedding   embedding.Config
	Explanation explain.Config
}

func (m Models) check() error { return cmp.Or(m.Embedding.Check(), m.Explanation.Check()) }

// openModels adds the services that call a model, and returns the observers that they need.
func (s *Server) openModels(ctx context.Context, alerts *alert.Store, secrets detect.Secrets) (observers []func(envelope.Event), _ error) {
	log := s.config.Logger.With("role", Detect)
	if c := s.config.Models.Embedding; c.Enabled {
		detector, err := embedding.Open(ctx, c, s.db, alerts, secrets)
		if err != nil {
			return nil, err
		}
		s.services["embedding"], observers = detector.Service(log), append(observers, detector.Observe)
		log.Info("samples of payloads will be sent for embedding", "url", c.URL, "model", c.Model)
	}
	if c := s.config.Models.Explanation; c.Enabled() {
		explainer, err := explain.Open(ctx, c, s.db, alerts, secrets)
		if err != nil {
			return nil, err
		}
		s.services["explanation"] = explainer.Service(log)
		log.Info("alerts and their samples will be sent for explanation", "provider", c.Provider)
	}
	return observers, nil
}
