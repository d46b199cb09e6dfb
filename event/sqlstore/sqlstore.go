// Package sqlstore keeps events in PostgreSQL, MySQL, MariaDB or SQLite.
//
// It imports no driver: [Open] takes a database that the program has opened. Package sqlite
// opens an embedded one, and package pgxstore adds pgx's transactions and wake-ups.
package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/sqlx"
)

// Config says what a database is, and where in it the tables are.
type Config struct {
	// Dialect is required.
	Dialect Dialect
	// Prefix begins the name of every table. It has up to 30 lower-case letters, digits
	// and underscores. The default is "braid_".
	Prefix string
	// SkipMigrations leaves the tables to another process, or to a tool that runs the files in
	// this package's directory migrations. Open then only reads. It fails if a table is missing,
	// or if the table of migrations, where there is one, says that they are newer than this package.
	SkipMigrations bool
}

// Store is a [store.Store] in a SQL database.
type Store struct {
	db      *sql.DB
	dialect *dialect
	prefix  string

	statements sync.Map            // by their templates
	telling    *semaphore.Weighted // has one place
	purged     atomic.Int64        // the time of storage that Purge has got to, or 0
}

var _ store.Store = (*Store)(nil)

// Open returns the store in a database, and creates or upgrades its tables.
// The database remains the caller's to close.
func Open(ctx context.Context, db *sql.DB, config Config) (*Store, error) {
	s, err := newStore(db, config)
	if err != nil {
		return nil, err
	}
	prepare := s.Migrate
	if config.SkipMigrations {
		prepare = s.checkSchema
	}
	if err := prepare(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func newStore(db *sql.DB, config Config) (*Store, error) {
	s := &Store{db: db, dialect: dialects[config.Dialect], prefix: config.Prefix, telling: semaphore.NewWeighted(1)}
	if s.prefix == "" {
		s.prefix = sqlx.DefaultPrefix
	}
	err := sqlx.CheckPrefix(s.prefix)
	switch {
	case db == nil:
		return nil, errors.New("sqlstore: the database is nil")
	case s.dialect == nil:
		return nil, errors.New("sqlstore: Config.Dialect must be PostgreSQL, MySQL or SQLite")
	case err != nil:
		return nil, failed(err)
	}
	return s, nil
}

func failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sqlstore: %w", err)
}

// WithTx returns a context with which events are published in tx, a transaction on the
// store's database. The caller ends it.
func WithTx(ctx context.Context, tx *sql.Tx) context.Context { return store.WithTx(ctx, tx) }

// Tx returns the transaction that ctx carries, or nil if it has none of database/sql.
func Tx(ctx context.Context) *sql.Tx {
	tx, _ := store.Tx(ctx).(*sql.Tx)
	return tx
}

// Transact implements [store.Store]. [Tx] gives f the transaction. If f fails since a statement
// of its own has met an outage, the error is marked with ack.Unavailable, as the store's are.
// It refuses to join one that MySQL has rolled back, where each statement would be committed by itself.
func (s *Store) Transact(ctx context.Context, f func(context.Context) error) error {
	if store.Tx(ctx) == nil {
		return s.dialect.Transact(ctx, s.db, func(tx *sql.Tx) error { return markOutage(ctx, tx, f(WithTx(ctx, tx))) })
	}
	conn, err := s.conn(ctx)
	if err != nil {
		return err
	}
	if err := s.dialect.CheckOpen(ctx, conn); err != nil {
		return failed(err)
	}
	return f(ctx)
}

// transact is Transact for the store's own steps. They mark their outages and stop at the first error, so it checks nothing.
func (s *Store) transact(ctx context.Context, f func(context.Context) error) error {
	if store.Tx(ctx) != nil {
		return f(ctx)
	}
	return s.dialect.TransactUnchecked(ctx, s.db, func(tx *sql.Tx) error { return f(WithTx(ctx, tx)) })
}

// conn returns ctx's transaction, or else the pool.
func (s *Store) conn(ctx context.Context) (sqlx.Conn, error) {
	switch tx := store.Tx(ctx).(type) {
	case nil:
		return sqlx.Standard(s.db), nil
	case *sql.Tx:
		if tx == nil {
			return nil, errors.New("sqlstore: the context carries a nil transaction")
		}
		return sqlx.Standard(tx), nil
	case sqlx.Conn:
		return tx, nil
	}
	return nil, errors.New("sqlstore: the context carries a transaction of another kind of store")
}
