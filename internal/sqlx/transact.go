package sqlx

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
)

// Beginner is a [sql.DB] or a [sql.Conn].
type Beginner interface {
	BeginTx(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error)
}

// Transact calls f in a new transaction, at READ COMMITTED where there is a choice, and
// commits that if f returns nil. An error, which is returned as it is, or a panic rolls it back.
// It fails if the database has ended the transaction, even if f has ignored the error that said so.
func (d Dialect) Transact(ctx context.Context, db Beginner, f func(*sql.Tx) error) error {
	if !d.endsSilently {
		return d.TransactUnchecked(ctx, db, f)
	}
	return d.TransactUnchecked(ctx, db, func(tx *sql.Tx) error {
		return whileOpen(ctx, Standard(tx), "braid_begun", func() error { return f(tx) })
	})
}

// TransactUnchecked is Transact for an f that stops at its first error. On MySQL it saves two round trips.
func (d Dialect) TransactUnchecked(ctx context.Context, db Beginner, f func(*sql.Tx) error) error {
	err := d.transact(ctx, db, f)
	if pool, ok := db.(*sql.DB); ok && err != nil && readOnly.has(err) {
		dropIdle(ctx, pool)
	}
	return err
}

func (d Dialect) transact(ctx context.Context, db Beginner, f func(*sql.Tx) error) error {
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
	if err = tx.Commit(); err != nil && (inDoubt(err) || ctx.Err() != nil) {
		err = fmt.Errorf("the commit was not answered, and may have taken effect: %w", err)
	}
	return Classify(ctx, err)
}

// CheckOpen fails if the database has ended tx and would commit each further statement by itself.
// It costs two round trips on MySQL, and none elsewhere.
func (d Dialect) CheckOpen(ctx context.Context, tx Conn) error {
	if !d.endsSilently {
		return nil
	}
	return whileOpen(ctx, tx, "braid_check", func() error { return nil })
}

var errEnded = errors.New("the transaction has ended: an earlier statement met a deadlock, or committed implicitly")

// whileOpen calls f, and fails unless tx is open before and after. A savepoint lasts only
// as long as its transaction, and MySQL has no variable that tells whether there is one.
func whileOpen(ctx context.Context, tx Conn, savepoint string, f func() error) error {
	if _, err := tx.Exec(ctx, "SAVEPOINT "+savepoint); err != nil {
		return Classify(ctx, err)
	}
	if err := f(); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "RELEASE SAVEPOINT "+savepoint)
	if noSavepoint.has(err) {
		return errEnded
	}
	return Classify(ctx, err)
}

// dropIdle closes the pool's idle connections. After a failover they still lead to the old
// primary, which answers pings, so nothing else would replace them.
func dropIdle(ctx context.Context, pool *sql.DB) {
	for n := pool.Stats().Idle; n > 0 && pool.Stats().Idle > 0; n-- {
		conn, err := pool.Conn(ctx)
		if err != nil {
			return
		}
		_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // which closes it
	}
}
