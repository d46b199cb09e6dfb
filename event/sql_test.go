package event_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/sqlstore"
	"github.com/braid-go/braid/event/sqlstore/pgxstore"
	"github.com/braid-go/braid/internal/sqltest"
)

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 2*time.Minute, 20*time.Millisecond)
}

// eachServer runs a test on the databases that take several writers at once.
func eachServer(t *testing.T, f func(*testing.T, sqltest.DB)) {
	t.Run("postgresql", func(t *testing.T) { f(t, sqltest.Postgres(t)) })
	t.Run("mysql", func(t *testing.T) { f(t, sqltest.MySQL(t)) })
}

func begin(t *testing.T, db sqltest.DB) *sql.Tx {
	tx, err := db.Begin()
	require.NoError(t, err)
	t.Cleanup(func() { _ = tx.Rollback() })
	return tx
}

func TestLateCommit(t *testing.T) {
	eachServer(t, func(t *testing.T, db sqltest.DB) {
		var out broker
		r := newRig(t, outbox(db.Store(t), &out)).run()
		insert := func(id string) *sql.Tx {
			tx := begin(t, db)
			_, err := r.Publish(sqlstore.WithTx(t.Context(), tx), placed{Key: id}, event.WithID(id))
			require.NoError(t, err)
			return tx
		}
		t1, t3, t2 := insert("T1"), insert("T3"), insert("T2")
		require.NoError(t, t2.Commit())
		eventually(t, func() bool { return r.status("T2").Finished() })
		require.NoError(t, t1.Commit())
		require.NoError(t, t3.Rollback())
		eventually(t, r.drained)
		assert.Equal(t, map[string][]string{"T1": {"T1"}, "T2": {"T2"}}, firsts(out.all()))
	})
}

func TestUnrelatedOpenTransaction(t *testing.T) {
	eachServer(t, func(t *testing.T, db sqltest.DB) {
		var out broker
		r := newRig(t, outbox(db.Store(t), &out))
		_, err := db.Exec("CREATE TABLE unrelated (n INT)")
		require.NoError(t, err)
		_, err = begin(t, db).Exec("INSERT INTO unrelated VALUES (1)")
		require.NoError(t, err)

		r.publish(placed{})
		multiply(t, db)
		r.run()
		eventually(t, func() bool { return out.count() >= 100_000 && r.drained() })
	})
}

func TestWritersAndWakeups(t *testing.T) {
	for _, mode := range []string{"off", "on", "dropped"} {
		t.Run(mode, func(t *testing.T) {
			const writers, each = 64, 5
			db, name := sqltest.Postgres(t), "test_"+strings.ToLower(rand.Text())
			config, err := pgxpool.ParseConfig(db.DSN)
			require.NoError(t, err)
			config.MaxConns, config.ConnConfig.RuntimeParams["application_name"] = writers, name
			pool, err := pgxpool.NewWithConfig(t.Context(), config)
			require.NoError(t, err)
			t.Cleanup(pool.Close)

			var out broker
			s := db.Store(t)
			instance := func() *rig {
				c := outbox(s, &out)
				if mode != "off" {
					c.Outbox.Wakeups = pgxstore.Wakeups(pool, name)
				}
				return newRig(t, c).run()
			}
			instance()
			r, want := instance(), map[string][]string{}
			write := func(round int) {
				var wg sync.WaitGroup
				for w := range writers {
					key := fmt.Sprint("k", w)
					for n := range each {
						want[key] = append(want[key], fmt.Sprint(key, "-", round, n))
					}
					ids := want[key][round*each:]
					wg.Go(func() {
						for _, id := range ids {
							assert.NoError(t, pgx.BeginFunc(t.Context(), pool, func(tx pgx.Tx) error {
								_, err := r.Publish(pgxstore.WithTx(t.Context(), tx), placed{Key: key}, event.WithID(id))
								return err
							}))
							r.Wake()
						}
					})
				}
				wg.Wait()
			}
			write(0)
			if mode == "dropped" {
				eventually(t, func() bool {
					var dropped int
					return db.QueryRow(`SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
						WHERE application_name = $1 AND query ILIKE 'listen%'`, name).Scan(&dropped) == nil && dropped > 0
				})
			}
			write(1)
			eventually(t, r.drained)
			assert.Equal(t, want, firsts(out.all()))
		})
	}
}

func TestHandlersWritesTakeEffectOnce(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db sqltest.DB) {
		_, err := db.Exec("CREATE TABLE invoices (n INT)")
		require.NoError(t, err)
		in, attempts := topicOf(placedRecord("1", "{}"), placedRecord("1", "{}")), 0
		c := event.Config{Store: db.Store(t), Deduplicate: event.Deduplication{InStore: true}, Inputs: inputs{"in": in.Source()}}
		newRig(t, c, event.On("h", func(ctx context.Context, _ placed) error {
			_, err := sqlstore.Tx(ctx).ExecContext(ctx, "INSERT INTO invoices VALUES (1)")
			if attempts++; attempts == 1 {
				return errBoom
			}
			return err
		})).run()
		eventually(t, func() bool { return in.Committed() == 2 })
		var rows int
		require.NoError(t, db.QueryRow("SELECT count(*) FROM invoices").Scan(&rows))
		assert.Equal(t, 1, rows)
	})
}

// multiply makes 100,000 deliveries of the only one, much faster than publishing would.
func multiply(t *testing.T, db sqltest.DB) {
	_, err := db.Exec(`INSERT INTO braid_deliveries (stored_at, route, event_key, event_id, record)
		WITH ten (n) AS (SELECT 0` + strings.Repeat(" UNION ALL SELECT 1", 9) + `)
		SELECT stored_at, route, event_key, event_id, record FROM braid_deliveries, ten a, ten b, ten c, ten d, ten e LIMIT 99999`)
	require.NoError(t, err)
}
