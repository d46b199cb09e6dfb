package demo_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/server"
	"github.com/braid-go/braid/internal/platform/web"
)

const token = "a-token-for-the-demo"

func config(t *testing.T) server.Config {
	return server.Config{
		Demo: true, Data: t.TempDir(), Listen: "127.0.0.1:0", KafkaListen: "127.0.0.1:0",
		Guard: web.Guard{Token: token}, Logger: platformtest.Logger(t),
	}
}

// serve runs a server for as long as use does.
func serve(t *testing.T, c server.Config, use func(platformtest.Client)) {
	s, err := server.Open(t.Context(), c)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- s.Run(ctx) }()
	defer func() {
		stop()
		assert.NoError(t, <-ended)
	}()
	use(platformtest.Client{TB: t, URL: s.URL, Token: token})
}

func await(t *testing.T, api platformtest.Client, enough func(counts map[string]int64) bool) {
	require.Eventually(t, func() bool {
		return enough(platformtest.Expect[server.Status](api, 200, "GET /api/status", "").Counts)
	}, 2*time.Minute, 100*time.Millisecond)
}

func TestTheDemoFillsAServerAndKeepsChangesOverARestart(t *testing.T) {
	c := config(t)
	serve(t, c, func(api platformtest.Client) {
		await(t, api, func(n map[string]int64) bool {
			return n["pipelines"] == 3 && n["activePipelines"] == 2 && n["eventsProcessed"] > 0 && n["eventsFailed"] > 0
		})
		platformtest.Expect[any](api, 200, "POST /api/pipelines/orders-to-warehouse/pause", "")
		platformtest.Expect[any](api, 204, "DELETE /api/pipelines/signups-to-crm", "")
	})
	serve(t, c, func(api platformtest.Client) {
		await(t, api, func(n map[string]int64) bool { return n["pipelines"] == 3 })
		versions := platformtest.Expect[[]struct{ State string }](api, 200, "GET /api/pipelines/orders-to-warehouse/versions", "")
		assert.Equal(t, []struct{ State string }{{"PAUSED"}}, versions)
	})
}

func TestTheDemoIsRefusedBesideRealData(t *testing.T) {
	for name, change := range map[string]func(*server.Config){
		"brokers":  func(c *server.Config) { c.Kafka = broker.Config{Brokers: []string{"127.0.0.1:0"}} },
		"database": func(c *server.Config) { c.Database = "postgres://127.0.0.1:0/braid" },
		"roles":    func(c *server.Config) { c.Roles = []string{server.Ingest} },
	} {
		c := config(t)
		change(&c)
		_, err := server.Open(t.Context(), c)
		assert.ErrorContains(t, err, "--demo", name)
	}
}
