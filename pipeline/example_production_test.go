package pipeline_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor/logging"
	"github.com/braid-go/braid/interceptor/metrics"
	"github.com/braid-go/braid/interceptor/tracing"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/pipeline/live"
	"github.com/braid-go/braid/topology"
)

func runInProduction(t *topology.Topology, mux *http.ServeMux, logger *slog.Logger) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	t = t.Intercept(tracing.New(nil), metrics.New(nil), logging.New(logger)) // nil is OpenTelemetry's global provider
	p := pipeline.Start(ctx, t, pipeline.Config{Logger: logger})
	mux.Handle("/readyz", pipeline.Readiness(p.Health))
	mux.Handle("/livez", pipeline.Liveness(p.Health))
	mux.Handle("/debug/pipeline/", live.Handler(t, p))
	return p.Wait()
}

func Example_production() {
	t := evensOf(memory.Of("numbers", "1", "2"), memory.NewTopic("evens"))
	fmt.Println(runInProduction(t, http.NewServeMux(), slog.New(slog.DiscardHandler)))
	// Output: <nil>
}
