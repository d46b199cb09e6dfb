package sqlx

import (
	"context"
	"database/sql"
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
