package archive

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/sqltest"
	"github.com/braid-go/braid/internal/sqlx"
	"github.com/braid-go/braid/internal/uuid7"
	"github.com/braid-go/braid/message"
)

func benchEach(b *testing.B, bench func(*testing.B, *fixture)) {
	b.Run("sqlite", func(b *testing.B) { bench(b, newFixture(b, platformtest.SQLite(b))) })
	b.Run("postgresql", func(b *testing.B) {
		bench(b, newFixture(b, &database.DB{DB: sqltest.Postgres(b).DB, Dialect: sqlx.PostgreSQL}))
	})
}

// BenchmarkWrite stores full batches of 400-byte events, each followed by a batch of their outputs.
func BenchmarkWrite(b *testing.B) {
	payload := `{"order":"A-1001","total":129.95,"items":[` + strings.Repeat(`{"sku":"SKU-000123","quantity":2,"price":19.99},`, 4) + `null]}`
	benchEach(b, func(b *testing.B, f *fixture) {
		var spent [2]time.Duration
		for b.Loop() {
			var batches [2][]message.Record
			for n := range batching.Count {
				now := time.Now()
				r := record(envelope.RawTopic, n, wrap("evt_"+uuid7.At(now), "order.created", "shop", now, payload))
				batches[0], batches[1] = append(batches[0], r), append(batches[1], with(r, envelope.HeaderPipeline, "a"))
			}
			for i, batch := range batches {
				began := time.Now()
				f.put(batch...)
				spent[i] += time.Since(began)
			}
		}
		b.ReportMetric(float64(b.N*batching.Count)/spent[0].Seconds(), "originals/s")
		b.ReportMetric(float64(b.N*batching.Count)/spent[1].Seconds(), "outputs/s")
	})
}

// BenchmarkSearch makes requests of a million events.
func BenchmarkSearch(b *testing.B) {
	benchEach(b, func(b *testing.B, f *fixture) {
		f.fill(1_000_000)
		f.checkPlans()
		for _, request := range [][2]string{
			{"newest", ""}, {"type", "?type=t3"}, {"type-day", "?type=t3&from=2026-03-08&to=2026-03-08"}, {"day", "?from=2026-03-08&to=2026-03-08"},
			{"source-status-day", "?source=s3&status=RECEIVED&from=2026-03-08&to=2026-03-08"},
			{"failed", "?status=FAILED"}, {"id", "/evt_1000500000"}, {"types", "/types"}, {"stats", "/stats"},
		} {
			b.Run(request[0], func(b *testing.B) {
				for b.Loop() {
					require.Equal(b, http.StatusOK, f.client.Do("GET /api/events"+request[1], "").Status)
				}
			})
		}
	})
}
