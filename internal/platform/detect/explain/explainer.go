package explain

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/detect"
	"github.com/braid-go/braid/internal/platform/detect/model"
)

// pollInterval is the longest time between two looks for new alerts.
const pollInterval = time.Second

// Explainer explains the open alerts, one at a time. Any number may share a database.
type Explainer struct {
	endpoint model.Endpoint
	ask      provider
	secrets  detect.Secrets
	queue    queue
	now      func() time.Time
}

// Open brings the explainer's tables up to date. config must be enabled, and have passed its Check.
func Open(ctx context.Context, config Config, db *database.DB, alerts *alert.Store, secrets detect.Secrets) (*Explainer, error) {
	if err := db.Migrate(ctx, "explanations", migrations); err != nil {
		return nil, fmt.Errorf("open the explanations: %w", err)
	}
	return &Explainer{config.endpoint(), providers[config.Provider](), secrets, queue{db, alerts, config.gap(), config.Limit()}, time.Now}, nil
}

// Service returns the service that makes the calls.
func (x *Explainer) Service(log *slog.Logger) *model.Service {
	return model.NewService("explain", min(pollInterval, x.queue.gap), x.explainNext, log)
}

// explainNext explains at most one alert.
func (x *Explainer) explainNext(ctx context.Context) error {
	a, err := x.queue.next(ctx, x.now())
	if err != nil || a == nil {
		return err
	}
	text, err := x.explain(ctx, *a)
	if err == nil {
		return x.queue.finish(ctx, *a, text)
	}
	if refusal, _ := errors.AsType[model.Refusal](err); refusal.Pause > 0 {
		err = errors.Join(err, x.queue.pause(ctx, x.now().Add(refusal.Pause)))
	} else if errors.Is(err, errUseless) {
		err = errors.Join(err, x.queue.giveUp(ctx, a.ID))
	}
	return fmt.Errorf("explain alert %d: %w", a.ID, err)
}

func (x *Explainer) explain(ctx context.Context, a alert.Alert) (string, error) {
	secrets, err := x.secrets(ctx)
	if err != nil {
		return "", fmt.Errorf("read which fields are hidden: %w", err)
	}
	question, err := prompt(a, secrets)
	if err != nil {
		return "", err
	}
	answer, err := x.ask(ctx, x.endpoint, question)
	if err != nil {
		return "", err
	}
	return answer.explanation()
}
