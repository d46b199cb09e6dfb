// Package sqltest gives each test an empty SQL database of its own.
package sqltest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event/sqlstore"
	"github.com/braid-go/braid/event/sqlstore/sqlite"
)

// DB is a database that is removed when its test ends.
type DB struct {
	*sql.DB
	Dialect sqlstore.Dialect
	// DSN leads to the same database: a path for sqlite.Open, a URL for pgx, or a DSN for MySQL's driver.
	DSN string
}

// Store opens a store in the database.
func (db DB) Store(tb testing.TB) *sqlstore.Store {
	tb.Helper()
	s, err := sqlstore.Open(tb.Context(), db.DB, sqlstore.Config{Dialect: db.Dialect})
	require.NoError(tb, err)
	return s
}

var kinds = []struct {
	dialect sqlstore.Dialect
	open    func(testing.TB) DB
}{{sqlstore.SQLite, SQLite}, {sqlstore.PostgreSQL, Postgres}, {sqlstore.MySQL, MySQL}}

// Each runs f as a subtest on SQLite, and on PostgreSQL and MariaDB if their addresses are set.
func Each(t *testing.T, f func(t *testing.T, db DB)) {
	t.Helper()
	for _, kind := range kinds {
		t.Run(kind.dialect.String(), func(t *testing.T) { f(t, kind.open(t)) })
	}
}

// SQLite returns a database in a temporary file.
func SQLite(tb testing.TB) DB {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "test.db")
	db, err := sqlite.Open(path)
	require.NoError(tb, err)
	tb.Cleanup(func() { db.Close() })
	return DB{db, sqlstore.SQLite, path}
}

// Postgres returns a schema at BRAID_POSTGRES_URL, or skips the test if that is not set.
func Postgres(tb testing.TB) DB {
	tb.Helper()
	server := address(tb, "BRAID_POSTGRES_URL")
	u, err := url.Parse(server)
	require.NoError(tb, err)
	query := u.Query()
	query.Set("search_path", createSchema(tb, open(tb, "pgx", server), " CASCADE"))
	u.RawQuery = query.Encode()
	return DB{open(tb, "pgx", u.String()), sqlstore.PostgreSQL, u.String()}
}

// MySQL returns a database at BRAID_MYSQL_DSN, or skips the test if that is not set.
func MySQL(tb testing.TB) DB {
	tb.Helper()
	server := address(tb, "BRAID_MYSQL_DSN")
	config, err := mysql.ParseDSN(server)
	require.NoError(tb, err)
	config.DBName = createSchema(tb, open(tb, "mysql", server), "")
	return DB{open(tb, "mysql", config.FormatDSN()), sqlstore.MySQL, config.FormatDSN()}
}

func address(tb testing.TB, variable string) string {
	tb.Helper()
	value := os.Getenv(variable)
	if value == "" {
		tb.Skipf("%s is not set: see scripts/services", variable)
	}
	return value
}

func open(tb testing.TB, driver, dsn string) *sql.DB {
	tb.Helper()
	db, err := sql.Open(driver, dsn)
	require.NoError(tb, err)
	db.SetMaxIdleConns(16)
	tb.Cleanup(func() { db.Close() })
	return db
}

func createSchema(tb testing.TB, server *sql.DB, dropOptions string) string {
	tb.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	_, err := server.ExecContext(tb.Context(), "CREATE SCHEMA "+name)
	require.NoError(tb, err)
	tb.Cleanup(func() {
		if _, err := server.ExecContext(context.WithoutCancel(tb.Context()), "DROP SCHEMA "+name+dropOptions); err != nil {
			tb.Errorf("drop the test's schema: %v", err)
		}
	})
	return name
}
