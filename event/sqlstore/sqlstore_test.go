package sqlstore_test

import (
	"context"
	"database/sql"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/event/sqlstore"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/sqltest"
)

var now = time.UnixMilli(1_800_000_000_000)

func routed(id string) store.Event {
	return store.Event{ID: id, Key: id, Stored: now, Routes: []string{"r"}, Record: []byte(id)}
}

func pending(t *testing.T, s store.Store) (seqs []int64) {
	require.NoError(t, s.Pending(t.Context(), "r", 100, func(p store.Parcel) bool { seqs = append(seqs, p.Seq); return true }))
	return seqs
}

func begin(t *testing.T, db sqltest.DB) (context.Context, *sql.Tx) {
	tx, err := db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = tx.Rollback() })
	return sqlstore.WithTx(t.Context(), tx), tx
}

// eachServer leaves out SQLite, which has one writer at a time.
func eachServer(t *testing.T, f func(*testing.T, sqltest.DB)) {
	t.Run("postgresql", func(t *testing.T) { f(t, sqltest.Postgres(t)) })
	t.Run("mysql", func(t *testing.T) { f(t, sqltest.MySQL(t)) })
}

func TestOpenRejects(t *testing.T) {
	db := sqltest.SQLite(t)
	_, err := sqlstore.Open(t.Context(), nil, sqlstore.Config{Dialect: db.Dialect})
	assert.ErrorContains(t, err, "nil")
	_, err = sqlstore.Open(t.Context(), db.DB, sqlstore.Config{})
	assert.ErrorContains(t, err, "Dialect")
	for _, prefix := range []string{"Upper", "a b", "1a", "a.b", strings.Repeat("a", 31)} {
		_, err = sqlstore.Open(t.Context(), db.DB, sqlstore.Config{Dialect: db.Dialect, Prefix: prefix})
		assert.ErrorContains(t, err, "prefix")
	}
}

func TestMigrateAtOnceAndRefuseNewer(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db sqltest.DB) {
		var group sync.WaitGroup
		for range 6 {
			group.Go(func() {
				_, err := sqlstore.Open(t.Context(), db.DB, sqlstore.Config{Dialect: db.Dialect})
				assert.NoError(t, err)
			})
		}
		group.Wait()
		s := db.Store(t)
		_, err := db.Exec("INSERT INTO braid_migrations (version) VALUES (99)")
		require.NoError(t, err)
		assert.ErrorContains(t, s.Migrate(t.Context()), "version 99, which is newer")
		_, err = sqlstore.Open(t.Context(), db.DB, sqlstore.Config{Dialect: db.Dialect, SkipMigrations: true})
		assert.ErrorContains(t, err, "version 99, which is newer")
	})
}

func TestMigrationFilesRunAsTheyAre(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db sqltest.DB) {
		config := sqlstore.Config{Dialect: db.Dialect, SkipMigrations: true}
		_, err := sqlstore.Open(t.Context(), db.DB, config)
		require.ErrorContains(t, err, "table braid_events is missing")
		assert.False(t, ack.IsUnavailable(err))

		script, err := os.ReadFile("migrations/" + db.Dialect.String() + "/0001_events.sql")
		require.NoError(t, err)
		for statement := range strings.SplitSeq(strings.TrimSpace(string(script)), ";\n") {
			_, err := db.Exec(statement)
			require.NoError(t, err)
		}
		s, err := sqlstore.Open(t.Context(), db.DB, config)
		require.NoError(t, err)
		require.NoError(t, s.Append(t.Context(), routed("a")))
		require.NoError(t, s.Migrate(t.Context()))
		assert.Len(t, pending(t, s), 1)
		_, err = sqlstore.Open(t.Context(), db.DB, config)
		require.NoError(t, err)

		_, err = db.Exec("DROP TABLE braid_leases")
		require.NoError(t, err)
		_, err = sqlstore.Open(t.Context(), db.DB, config)
		assert.ErrorContains(t, err, "table braid_leases is missing")
	})
}

func TestCallersTransactionOnAPoolOfOne(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db sqltest.DB) {
		db.SetMaxOpenConns(1)
		s := db.Store(t)
		for want, end := range []func(*sql.Tx) error{(*sql.Tx).Rollback, (*sql.Tx).Commit} {
			ctx, tx := begin(t, db)
			assert.Same(t, tx, sqlstore.Tx(ctx))
			require.NoError(t, s.Append(ctx, routed("a")))
			require.NoError(t, end(tx))
			assert.Len(t, pending(t, s), want)
			assert.ErrorIs(t, s.Append(ctx, routed("late")), sql.ErrTxDone)
		}
		assert.ErrorContains(t, s.Append(sqlstore.WithTx(t.Context(), nil), routed("b")), "nil transaction")
		assert.ErrorContains(t, s.Append(store.WithTx(t.Context(), 1), routed("b")), "another kind")
	})
}

func TestOutageIsUnavailable(t *testing.T) {
	// A server that hangs up on everybody.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	for dialect, source := range map[sqlstore.Dialect][2]string{
		sqlstore.PostgreSQL: {"pgx", "postgres://user:secret@" + listener.Addr().String() + "/db?sslmode=disable"},
		sqlstore.MySQL:      {"mysql", "user:secret@tcp(" + listener.Addr().String() + ")/db"},
	} {
		db, err := sql.Open(source[0], source[1])
		require.NoError(t, err)
		config := sqlstore.Config{Dialect: dialect, SkipMigrations: true}
		_, unchecked := sqlstore.Open(t.Context(), db, config)
		s, err := sqlstore.NewStore(db, config)
		require.NoError(t, err)
		_, unread := s.Backlog(t.Context())
		for _, err := range []error{s.Migrate(t.Context()), s.Append(t.Context(), routed("a")), unread, unchecked} {
			require.True(t, ack.IsUnavailable(err), "%v: %v", dialect, err)
			assert.NotContains(t, err.Error(), "secret")
		}
		db.Close()
	}
}

func TestOpenPublisherBlocksNothing(t *testing.T) {
	eachServer(t, func(t *testing.T, db sqltest.DB) {
		s, ctx := db.Store(t), t.Context()
		require.NoError(t, s.SaveSubscription(ctx, store.Subscription{SubscriptionID: store.SubscriptionID{Projection: "p", Key: "k"}}))
		_, err := s.LockKey(ctx, "k", 1, now)
		require.NoError(t, err)
		_, err = s.LockKey(ctx, "plain", 0, now)
		require.NoError(t, err)
		require.NoError(t, s.Append(ctx, routed("before")))

		open, tx := begin(t, db)
		for key, step := range map[string]int64{"k": 1, "plain": 0} {
			_, err = s.LockKey(open, key, step, now)
			require.NoError(t, err)
		}
		require.NoError(t, s.Append(open, routed("open")))
		_, err = s.Mark(open, "h", "open", now)
		require.NoError(t, err)

		require.NoError(t, s.Append(ctx, routed("after")))
		seqs := pending(t, s)
		require.Len(t, seqs, 2)
		_, err = s.Move(ctx, store.Progress{}, store.Progress{Attempts: 1}, seqs...)
		require.NoError(t, err)
		require.NoError(t, s.Finish(ctx, seqs...))
		_, err = s.Purge(ctx, now.Add(time.Hour), 10)
		require.NoError(t, err)
		due, err := s.DueSubscriptions(ctx, "p", now, 10)
		require.NoError(t, err)
		assert.Len(t, due, 1, "for the version that has been committed")

		require.NoError(t, tx.Commit())
		assert.Len(t, pending(t, s), 1, "a late commit is not skipped")
	})
}

func TestSlowHandlerBlocksAndLosesNothing(t *testing.T) {
	eachServer(t, func(t *testing.T, db sqltest.DB) {
		s, ctx := db.Store(t), t.Context()
		idle := func(name string) store.Subscription {
			return store.Subscription{SubscriptionID: store.SubscriptionID{Projection: "p", Subscriber: name, Key: name[:1]}}
		}
		due := func() (names []string) {
			subs, err := s.DueSubscriptions(ctx, "p", now, 10)
			require.NoError(t, err)
			for _, sub := range subs {
				names = append(names, sub.Subscriber)
			}
			return names
		}
		require.NoError(t, s.SaveSubscription(ctx, idle("a slow")))
		require.NoError(t, s.SaveSubscription(ctx, idle("a quick")))
		assert.Empty(t, due())

		open, tx := begin(t, db)
		_, _, err := s.LockSubscription(open, idle("a slow").SubscriptionID)
		require.NoError(t, err)
		require.NoError(t, s.SaveSubscription(open, idle("a slow")))
		require.NoError(t, s.SaveSubscription(open, idle("b new")))
		for _, key := range []string{"a", "b"} {
			_, err = s.LockKey(ctx, key, 1, now)
			require.NoError(t, err)
		}
		assert.Equal(t, []string{"a quick"}, due())
		require.NoError(t, s.SaveSubscription(ctx, idle("a quick")))
		assert.Empty(t, due())
		require.NoError(t, tx.Commit())
		assert.ElementsMatch(t, []string{"a slow", "b new"}, due())
	})
}
