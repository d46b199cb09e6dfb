package sqlx

import (
	"context"
	"database/sql"
	"fmt"
)

// Conn runs statements: it is a pool or a transaction, of database/sql or of another client.
type Conn interface {
	// Exec returns the number of rows affected.
	Exec(ctx context.Context, statement string, args ...any) (int64, error)
	Query(ctx context.Context, statement string, args ...any) (Rows, error)
}

// Rows is the result of a query.
type Rows interface {
	Next() bool
	Scan(dest ...any) error
	Err() error
	Close() error
}

// Handle is a [sql.DB], a [sql.Conn] or a [sql.Tx].
type Handle interface {
	ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, statement string, args ...any) (*sql.Rows, error)
}

// Standard returns the [Conn] of a handle.
func Standard(h Handle) Conn { return standard{h} }

type standard struct{ Handle }

func (s standard) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := s.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s standard) Query(ctx context.Context, statement string, args ...any) (Rows, error) {
	return s.QueryContext(ctx, statement, args...)
}

// Beginner is a [sql.DB] or a [sql.Conn].
type Beginner interface {
	BeginTx(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error)
}

// Transact calls f in a new transaction, at READ COMMITTED where there is a choice, and
// commits that if f returns nil. An error, which is returned as it is, or a panic rolls it back.
func (d Dialect) Transact(ctx context.Context, db Beginner, f func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: d.isolation})
	if err != nil {
		return Classify(ctx, err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := f(tx); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err = tx.Commit(); err != nil && (hungUp(err) || ctx.Err() != nil) {
		err = fmt.Errorf("the commit was not answered, and may have taken effect: %w", err)
	}
	return Classify(ctx, err)
}
