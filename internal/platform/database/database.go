// Package database is the platform's SQL database: SQLite or PostgreSQL.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/braid-go/braid/event/sqlstore/sqlite"
	"github.com/braid-go/braid/internal/sqlx"
)

// maxConnections is how many an instance opens to PostgreSQL.
const maxConnections = 16

// DB is a database. Its methods take statements with ? for their arguments, work in the
// transaction that their context carries, and mark an outage with ack.Unavailable.
type DB struct {
	*sql.DB
	Dialect sqlx.Dialect
}

// SQLite opens the embedded database.
func SQLite(path string) (*DB, error) {
	db, err := sqlite.Open(path)
	if err != nil {
		return nil, err
	}
	return &DB{db, sqlx.SQLite}, nil
}

// Postgres connects to a URL.
func Postgres(ctx context.Context, url string) (*DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // Its text may quote the password.
		return nil, errors.New("--database takes a URL such as postgres://user@host:5432/name")
	}
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	if err := db.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("connect to the database: %w", err), db.Close())
	}
	return &DB{db, sqlx.PostgreSQL}, nil
}

// IsPostgres reports whether the database is PostgreSQL.
func (db *DB) IsPostgres() bool { return db.Dialect == sqlx.PostgreSQL }

// Migrate brings one package's tables up to date. files is as for [sqlx.Schema].
func (db *DB) Migrate(ctx context.Context, name string, files fs.FS) error {
	schema := sqlx.Schema{Dialect: db.Dialect, Files: files, Table: sqlx.DefaultPrefix + name + "_schema", Prefix: sqlx.DefaultPrefix}
	return schema.Migrate(ctx, db.DB)
}

type txKey struct{}

// Transact calls f with a context that carries a transaction, and commits that if f
// returns nil. If ctx carries one already, f runs in that.
func (db *DB) Transact(ctx context.Context, f func(context.Context) error) error {
	if ctx.Value(txKey{}) != nil {
		return f(ctx)
	}
	return db.Dialect.Transact(ctx, db.DB, func(tx *sql.Tx) error { return f(context.WithValue(ctx, txKey{}, tx)) })
}

func (db *DB) conn(ctx context.Context) sqlx.Conn {
	if tx, ok := ctx.Value(txKey{}).(*sql.Tx); ok {
		return sqlx.Standard(tx)
	}
	return sqlx.Standard(db.DB)
}

// Do runs a statement, and returns how many rows it has changed.
func (db *DB) Do(ctx context.Context, statement string, args ...any) (int64, error) {
	n, err := db.conn(ctx).Exec(ctx, db.Dialect.Rebind(statement), args...)
	return n, sqlx.Classify(ctx, err)
}

// List runs a query. columns returns the places in a T that the columns of a row go to.
func List[T any](ctx context.Context, db *DB, columns func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := db.conn(ctx).Query(ctx, db.Dialect.Rebind(query), args...)
	if err != nil {
		return nil, sqlx.Classify(ctx, err)
	}
	defer rows.Close()
	list := []T{}
	for err == nil && rows.Next() {
		list = append(list, *new(T))
		err = rows.Scan(columns(&list[len(list)-1])...)
	}
	return list, sqlx.Classify(ctx, errors.Join(err, rows.Err()))
}

// Values is [List] for a query of one column.
func Values[T any](ctx context.Context, db *DB, query string, args ...any) ([]T, error) {
	return List(ctx, db, func(v *T) []any { return []any{v} }, query, args...)
}
