package server

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/braid-go/braid/internal/platform/web"
)

// The values of [Health.Status].
const (
	Up = "UP"
	// Degraded is an instance that works, but for some of its pipelines.
	Degraded = "DEGRADED"
	Down     = "DOWN"
)

// checkTimeout is how long Kafka and the database have to answer a health check.
const checkTimeout = 2 * time.Second

// Health says whether an instance works. It needs no token, so it gives no reasons.
type Health struct {
	Status string `json:"status" enum:"UP,DEGRADED,DOWN"`
}

// Status is the health with its reasons, and the platform's figures.
type Status struct {
	Health
	Version string   `json:"version"`
	Roles   []string `json:"roles"`
	// Problems says what is wrong with each component that is not up.
	Problems map[string]string `json:"problems"`
	// Lag has the records that each pipeline, and the archive, has yet to finish.
	Lag map[string]int64 `json:"lag"`
	// Counts has those of events and of pipelines, as far as this instance's roles know them.
	Counts map[string]int64 `json:"counts"`
}

func (s *Server) registerStatus() {
	huma.Register(s.api.Huma(), huma.Operation{
		Method: http.MethodGet, Path: "/api/health", OperationID: "getHealth", Tags: []string{"status"},
		Summary: "Say whether this instance works: 503 if it is down",
	}, func(ctx context.Context, _ *web.Nothing) (*healthAnswer, error) {
		answer := &healthAnswer{http.StatusOK, s.examine(ctx).Health}
		if answer.Body.Status == Down {
			answer.Status = http.StatusServiceUnavailable
		}
		return answer, nil
	})
	web.Handle(s.api, web.Operation{Route: "GET /api/status", ID: "getStatus", Summary: "Report health, lag and counts"},
		func(ctx context.Context, _ *web.Nothing) (Status, error) {
			status := s.examine(ctx)
			if status.Problems["kafka"] != "" || status.Problems["database"] != "" {
				return status, nil
			}
			var errs []error
			for _, report := range s.reports {
				errs = append(errs, report(ctx, &status))
			}
			return status, errors.Join(errs...)
		})
}

type healthAnswer struct {
	Status int
	Body   Health
}

func (s *Server) examine(ctx context.Context) Status {
	status := Status{
		Health: Health{Up}, Version: s.config.Version, Roles: slices.DeleteFunc(slices.Clone(Roles), func(r string) bool { return !s.config.has(r) }),
		Problems: s.ping(ctx), Lag: map[string]int64{}, Counts: map[string]int64{},
	}
	for role, service := range s.services {
		if h := service.Health(); !h.Ready || !h.Live {
			status.Problems[role] = h.Reason
		}
	}
	if len(status.Problems) > 0 {
		status.Status = Down
	} else if troubled, ok := s.services[Runner].(interface{ Troubles() map[string]string }); ok {
		for name, trouble := range troubled.Troubles() {
			status.Status, status.Problems["pipeline "+name] = Degraded, trouble
		}
	}
	return status
}

// ping returns why Kafka or the database does not answer.
func (s *Server) ping(ctx context.Context) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var (
		kafka, database error
		asking          sync.WaitGroup
	)
	if s.db != nil {
		asking.Go(func() { database = s.db.PingContext(ctx) })
	}
	kafka = s.cluster.Ping(ctx)
	asking.Wait()
	problems := map[string]string{}
	for name, err := range map[string]error{"kafka": kafka, "database": database} {
		if err != nil {
			problems[name] = err.Error()
		}
	}
	return problems
}
