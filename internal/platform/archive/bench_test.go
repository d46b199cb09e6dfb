package archive

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/sqltest"
	"github.com/braid-go/braid/internal/sqlx"
	"github.com/braid-go/braid/internal/uuid7"
)

func benchEach(b *testing.B, bench func(*testing.B, *fixture)) {
	b.Run("sqlite", func(b *testing.B) { bench(b, newFixture(b, platformtest.SQLite(b))) })
	b.Run("postgresql", func(b *testing.B) {
		bench(b, newFixture(b, &database.DB{DB: sqltest.Postgres(b).DB, Dialect: sqlx.PostgreSQL}))
	})
}

// BenchmarkWrite has the service store a backlog of 400-byte events, and then one of their outputs.
func BenchmarkWrite(b *testing.B) {
	payload := `{"order":"A-1001","total":129.95,"items":[` + strings.Repeat(`{"sku":"SKU-000123","quantity":2,"price":19.99},`, 4) + `null]}`
	benchEach(b, func(b *testing.B, f *fixture) {
		require.NoError(b, f.cluster.Ensure(b.Context(), envelope.RawTopic, "a.out"))
		s := f.run(0)
		f.await("the start", func() bool { return s.Health().Ready })
		p := s.Pipelines()["archive"]
		var originals, outputs []*kgo.Record
		for range b.N {
			now := time.Now()
			id := "evt_" + uuid7.At(now)
			r := kgo.KeyStringRecord(id, wrap(id, "order.created", "shop", now, payload))
			originals = append(originals, r)
			outputs = append(outputs, &kgo.Record{Key: r.Key, Value: r.Value, Headers: []kgo.RecordHeader{{Key: envelope.HeaderPipeline, Value: []byte("a")}}})
		}
		rate := func(topic string, records []*kgo.Record, status envelope.Status) float64 {
			p.Pause()
			f.kafka.Produce(topic, records...)
			began := time.Now()
			p.Resume()
			f.awaitCount(status, int64(b.N))
			return float64(b.N) / time.Since(began).Seconds()
		}
		b.ReportMetric(rate(envelope.RawTopic, originals, envelope.Received), "originals/s")
		b.ReportMetric(rate("a.out", outputs, envelope.Processed), "outputs/s")
		b.ReportMetric(0, "ns/op")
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
