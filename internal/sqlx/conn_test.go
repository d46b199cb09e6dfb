package sqlx_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/sqltest"
	"github.com/braid-go/braid/internal/sqlx"
)

// deadlock makes MySQL roll tx back, as the lighter of two transactions.
func deadlock(t *testing.T, db sqltest.DB, tx *sql.Tx) {
	exec := func(h sqlx.Handle, statement string) error {
		_, err := h.ExecContext(t.Context(), statement)
		return err
	}
	require.NoError(t, exec(db, "CREATE TABLE contested (n INTEGER PRIMARY KEY)"))
	other, err := db.Begin()
	require.NoError(t, err)
	defer func() { _ = other.Rollback() }()
	require.NoError(t, exec(other, "INSERT INTO contested VALUES (2), (3), (4), (5), (6), (7), (8), (9), (10), (11), (12)"))
	require.NoError(t, exec(tx, "INSERT INTO contested VALUES (1)"))
	won := make(chan error)
	go func() { won <- exec(other, "INSERT INTO contested VALUES (1)") }()
	err = exec(tx, "INSERT INTO contested VALUES (2)")
	require.NoError(t, <-won)
	require.ErrorIs(t, err, &mysql.MySQLError{Number: 1213})
}

func TestIgnoredDeadlockFailsTheCommit(t *testing.T) {
	db := sqltest.MySQL(t)
	err := sqlx.MySQL.Transact(t.Context(), db.DB, func(tx *sql.Tx) error {
		assert.NoError(t, sqlx.MySQL.CheckOpen(t.Context(), sqlx.Standard(tx)))
		deadlock(t, db, tx)
		assert.ErrorContains(t, sqlx.MySQL.CheckOpen(t.Context(), sqlx.Standard(tx)), "the transaction has ended")
		return nil
	})
	assert.ErrorContains(t, err, "the transaction has ended")
	assert.False(t, ack.IsUnavailable(err))
}

func TestConnectionToReadOnlyServerIsReplaced(t *testing.T) {
	for dialect, c := range map[sqlx.Dialect]struct {
		open   func(testing.TB) sqltest.DB
		demote string
	}{
		sqlx.PostgreSQL: {sqltest.Postgres, "SET default_transaction_read_only = on"},
		sqlx.MySQL:      {sqltest.MySQL, "SET SESSION TRANSACTION READ ONLY"},
	} {
		t.Run(dialect.Name, func(t *testing.T) {
			db := c.open(t)
			for _, statement := range []string{"CREATE TABLE t (n INTEGER)", c.demote} {
				_, err := db.Exec(statement)
				require.NoError(t, err)
			}
			write := func(tx *sql.Tx) error {
				_, err := tx.Exec("INSERT INTO t VALUES (1)")
				return sqlx.Classify(t.Context(), err)
			}
			err := dialect.Transact(t.Context(), db.DB, write)
			require.True(t, ack.IsUnavailable(err), err)
			assert.NoError(t, dialect.Transact(t.Context(), db.DB, write), "a new connection leads to the new primary")
		})
	}
}

// failingCommit is a database whose commits fail.
type failingCommit struct {
	driver.Conn
	err error
}

func (c failingCommit) Connect(context.Context) (driver.Conn, error) { return c, nil }
func (c failingCommit) Driver() driver.Driver                        { return nil }
func (c failingCommit) Begin() (driver.Tx, error)                    { return c, nil }
func (c failingCommit) Commit() error                                { return c.err }
func (c failingCommit) Rollback() error                              { return nil }
func (c failingCommit) Close() error                                 { return nil }

func TestWhichCommitsMayHaveTakenEffect(t *testing.T) {
	commit := func(failure error) string {
		db := sql.OpenDB(failingCommit{err: failure})
		defer db.Close()
		err := sqlx.Dialect{}.Transact(t.Context(), db, func(*sql.Tx) error { return nil })
		require.ErrorIs(t, err, failure)
		return err.Error()
	}
	for _, err := range []error{
		mysql.ErrInvalidConn, &mysql.MySQLError{Number: 1053}, &mysql.MySQLError{Number: 1927}, sqliteCode(10 | 4<<8),
		&pgconn.PgError{Code: "08P01"}, &pgconn.PgError{Code: "57P02"}, &pgconn.PgError{Code: "40003"},
	} {
		assert.Contains(t, commit(err), "may have taken effect")
	}
	for _, err := range []error{
		&pgconn.PgError{Code: "40001"}, &pgconn.PgError{Code: "23505"}, &mysql.MySQLError{Number: 1290}, sqliteCode(5), sqliteCode(13),
	} {
		assert.NotContains(t, commit(err), "may have taken effect")
	}
}
