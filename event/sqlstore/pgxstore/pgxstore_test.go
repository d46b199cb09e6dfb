package pgxstore_test

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/event/sqlstore/pgxstore"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/event/store/storetest"
	"github.com/braid-go/braid/internal/sqltest"
)

func connect(t *testing.T) (sqltest.DB, *pgxpool.Pool) {
	db := sqltest.Postgres(t)
	pool, err := pgxpool.New(t.Context(), db.DSN)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	db.DB = stdlib.OpenDBFromPool(pool)
	t.Cleanup(func() { db.Close() })
	return db, pool
}

// inPgx is a store whose transactions are pgx's.
type inPgx struct {
	store.Store
	pool *pgxpool.Pool
}

func (s inPgx) Transact(ctx context.Context, f func(context.Context) error) error {
	if store.Tx(ctx) != nil {
		return s.Store.Transact(ctx, f)
	}
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return f(pgxstore.WithTx(ctx, tx)) })
}

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store {
		db, pool := connect(t)
		return inPgx{db.Store(t), pool}
	})
}

func TestWakeups(t *testing.T) {
	_, pool := connect(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	channel := `Odd "name" ` + rand.Text()
	waiter, notifier := pgxstore.Wakeups(pool, channel), pgxstore.Wakeups(pool, channel)
	wakes := func() {
		require.NoError(t, waiter.Wait(ctx), "it may have missed something before it listened")
		require.NoError(t, notifier.Notify(ctx))
		require.NoError(t, waiter.Wait(ctx))
	}
	wakes()

	_, err := pool.Exec(ctx, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query = $1",
		"LISTEN "+pgx.Identifier{channel}.Sanitize())
	require.NoError(t, err)
	err = waiter.Wait(ctx)
	assert.True(t, ack.IsUnavailable(err), err)
	wakes()

	time.AfterFunc(0, cancel)
	assert.ErrorIs(t, waiter.Wait(ctx), context.Canceled)
}

func TestNilTransactionIsRefused(t *testing.T) {
	_, err := sqltest.SQLite(t).Store(t).Latest(pgxstore.WithTx(t.Context(), nil), "key")
	assert.ErrorContains(t, err, "nil transaction")
}
