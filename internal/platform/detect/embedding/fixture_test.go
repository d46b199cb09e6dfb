package embedding

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/detect/model/modeltest"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/sqltest"
)

const (
	usual = `{"note":"usual"}`
	odd   = `{"note":"odd"}`
)

// pgvectorSchema returns the URL of an empty schema at BRAID_PGVECTOR_URL, from which the extension cannot be seen.
func pgvectorSchema(t *testing.T) string {
	server := os.Getenv("BRAID_PGVECTOR_URL")
	if server == "" {
		t.Skip("BRAID_PGVECTOR_URL is not set")
	}
	t.Setenv("BRAID_POSTGRES_URL", server)
	db := sqltest.Postgres(t)
	_, err := db.ExecContext(t.Context(), "CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
	require.NoError(t, err)
	return db.DSN
}

func connect(t *testing.T, url string) *database.DB {
	db, err := database.Postgres(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func eachDatabase(t *testing.T, test func(t *testing.T, f *fixture)) {
	eachEmptyDatabase(t, func(t *testing.T, db *database.DB) { test(t, newFixture(t, db)) })
}

func eachEmptyDatabase(t *testing.T, test func(t *testing.T, db *database.DB)) {
	t.Run("sqlite", func(t *testing.T) { test(t, platformtest.SQLite(t)) })
	t.Run("pgvector", func(t *testing.T) {
		url := regexp.MustCompile(`search_path=\w+`).ReplaceAllString(pgvectorSchema(t), "$0,public")
		test(t, connect(t, url))
	})
}

// embeddings is a model that puts "odd" texts at a right angle to the rest. It answers in reverse order.
func embeddings(dimensions int) modeltest.Reply {
	return func(w http.ResponseWriter, _ *http.Request, body string) {
		var question struct{ Input []string }
		_ = json.Unmarshal([]byte(body), &question)
		var data []any
		for i, text := range slices.Backward(question.Input) {
			v := make([]float64, dimensions)
			if v[0] = 3; strings.Contains(text, "odd") {
				v[0], v[1] = 0, 5
			}
			data = append(data, map[string]any{"index": i, "embedding": v})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data})
	}
}

type fixture struct {
	*Detector
	t        *testing.T
	db       *database.DB
	provider *modeltest.Provider
	rules    modeltest.Rules
	events   int
}

func newFixture(t *testing.T, db *database.DB) *fixture {
	f := &fixture{t: t, db: db, provider: modeltest.NewProvider(t, embeddings(3))}
	f.restart("small")
	return f
}

func (f *fixture) restart(model string) {
	alerts, err := alert.Open(f.t.Context(), f.db)
	require.NoError(f.t, err)
	config := Defaults()
	config.URL, config.Model, config.Key = f.provider.URL, model, "s3cret-key"
	f.Detector, err = Open(f.t.Context(), config, f.db, alerts, f.rules.Secrets)
	require.NoError(f.t, err)
}

func (f *fixture) observe(eventType, payload string, count int) {
	for range count {
		f.events++
		f.Observe(envelope.Event{ID: fmt.Sprint("evt_", f.events), Type: eventType, Source: "shop", Payload: []byte(payload)})
	}
}

// feed observes orders and checks them.
func (f *fixture) feed(payload string, count int) {
	f.observe("order", payload, count)
	require.NoError(f.t, f.check(f.t.Context()))
}

func (f *fixture) raised() []alert.Alert {
	alerts, err := f.alerts.Unexplained(f.t.Context(), 100)
	require.NoError(f.t, err)
	return alerts
}

func (f *fixture) stored() (count int) {
	require.NoError(f.t, f.db.QueryRowContext(f.t.Context(), "SELECT COUNT(*) FROM braid_embeddings").Scan(&count))
	return count
}
