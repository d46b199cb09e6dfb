package sqlstore_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/sqltest"
)

// BenchmarkDrain reads and finishes b.N deliveries in turn, behind 100,000 that are
// awaiting, with the statistics and the cached plans of an empty table.
func BenchmarkDrain(b *testing.B) {
	db := sqltest.Postgres(b)
	db.SetMaxOpenConns(1)
	s, ctx := db.Store(b), b.Context()
	var seqs []int64
	gather := func(p store.Parcel) bool { seqs = append(seqs, p.Seq); return true }
	_, err := db.Exec("ALTER TABLE braid_deliveries SET (autovacuum_enabled = false); ANALYZE braid_deliveries")
	require.NoError(b, err)
	for range 10 {
		require.NoError(b, s.Pending(ctx, "r", 64, gather))
		require.NoError(b, s.Finish(ctx, 0))
	}
	_, err = db.Exec(`INSERT INTO braid_deliveries (stored_at, state, route, event_key, event_id, record)
		SELECT 0, CASE WHEN n <= 100000 THEN 2 ELSE 0 END, 'r', n % 1000, n, repeat('x', 200)::bytea
		FROM generate_series(1, $1::int) n`, 100_000+b.N)
	require.NoError(b, err)
	b.ReportAllocs()
	b.ResetTimer()
	for left := b.N; left > 0; left -= len(seqs) {
		seqs = seqs[:0]
		require.NoError(b, s.Pending(ctx, "r", 32_768, gather))
		require.NotEmpty(b, seqs)
		require.NoError(b, s.Finish(ctx, seqs...))
	}
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "rows/s")
}
