// Package demo fills a server with sample pipelines and traffic. It is the work behind "braid serve --demo".
package demo

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/braid-go/braid/internal/tick"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// interval is the pause between two batches.
const interval = 500 * time.Millisecond

//go:embed pipelines
var definitions embed.FS

// samples are the pipelines in definitions.
var samples = []struct {
	name   string
	deploy bool
}{{"orders-to-warehouse", true}, {"payments-to-ledger", true}, {"signups-to-crm", false}}

// Service uses a server as a client would.
type Service struct {
	api    http.Handler
	log    *slog.Logger
	shop   shop
	seeded bool
}

// New returns a service that makes its requests to api, in this process. It does no I/O.
func New(api http.Handler, log *slog.Logger) *Service {
	return &Service{api: api, log: log, shop: newShop(rand.Uint64(), time.Now().Unix())} //nolint:gosec // Sample data.
}

// Run sends events until ctx is done.
func (s *Service) Run(ctx context.Context) error {
	t, err := topology.New(tick.Chore("demo", tick.Every(0, interval), func(context.Context) error {
		if err := s.step(ctx); ctx.Err() == nil { // A stop does not wait for sample data.
			return err
		}
		return nil
	})...)
	if err != nil {
		return err
	}
	return pipeline.Start(ctx, t, pipeline.Config{Logger: s.log}).Wait()
}

// Health is always good: the server does not depend on its samples.
func (*Service) Health() pipeline.Health { return pipeline.Health{Ready: true, Live: true} }

// Pipelines returns none, since the chore is of no interest in metrics.
func (*Service) Pipelines() map[string]*pipeline.Pipeline { return nil }

func (s *Service) step(ctx context.Context) error {
	batch, err := json.Marshal(s.shop.next())
	if err == nil {
		_, err = s.call(ctx, http.MethodPost, "/api/events/batch", batch)
	}
	if err == nil && !s.seeded {
		err = s.seed(ctx)
		s.seeded = err == nil
	}
	return err
}

// seed adds the sample pipelines that are missing. What a person has made of the others stays.
func (s *Service) seed(ctx context.Context) error {
	for _, sample := range samples {
		definition, err := definitions.ReadFile("pipelines/" + sample.name + ".json")
		if err != nil {
			return err
		}
		path := "/api/pipelines/" + sample.name
		answer, err := s.call(ctx, http.MethodGet, path, nil)
		if answer.Code == http.StatusNotFound {
			answer, err = s.call(ctx, http.MethodPost, "/api/pipelines", definition)
		}
		var found struct {
			Version int
			State   string
		}
		if err == nil {
			err = json.Unmarshal(answer.Body.Bytes(), &found)
		}
		if err == nil && sample.deploy && found.Version == 1 && found.State == "DRAFT" {
			_, err = s.call(ctx, http.MethodPost, path+"/versions/1/deploy", nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// call returns the answer, and an error too if that is a refusal.
func (s *Service) call(ctx context.Context, method, path string, body []byte) (*httptest.ResponseRecorder, error) {
	request, answer := httptest.NewRequestWithContext(ctx, method, path, bytes.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	if s.api.ServeHTTP(answer, request); answer.Code >= http.StatusMultipleChoices {
		return answer, fmt.Errorf("%s %s: %s", method, path, answer.Body)
	}
	return answer, nil
}
