// Package pgxstore lets a program that uses pgx publish in its own transactions, and wakes
// relays in other processes through PostgreSQL.
//
// The store is that of package sqlstore, on the same pool by way of pgx's stdlib.OpenDBFromPool.
package pgxstore

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5"

	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/sqlx"
)

// WithTx returns a context with which events are published in tx, a transaction on the
// store's database. The caller ends it.
func WithTx(ctx context.Context, tx pgx.Tx) context.Context {
	if tx == nil {
		return store.WithTx(ctx, (*sql.Tx)(nil)) // which the store refuses
	}
	return store.WithTx(ctx, sqlx.Conn(conn{tx}))
}

type conn struct{ tx pgx.Tx }

func (c conn) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	tag, err := c.tx.Exec(ctx, statement, args...)
	return tag.RowsAffected(), err
}

func (c conn) Query(ctx context.Context, statement string, args ...any) (sqlx.Rows, error) {
	result, err := c.tx.Query(ctx, statement, args...)
	return rows{result}, err
}

type rows struct{ pgx.Rows }

func (r rows) Close() error {
	r.Rows.Close()
	return r.Err()
}
