package sqlstore

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"regexp"

	"github.com/braid-go/braid/internal/sqlx"
)

//go:embed migrations
var migrations embed.FS

var tables = []string{
	"braid_events", "braid_deliveries", "braid_history", "braid_event_keys", "braid_subscriptions", "braid_marks", "braid_leases",
}

// Migrate creates or upgrades the tables, and fails if they are newer than this package.
// Several processes may call it at once. It takes a connection of its own, so do not call
// it while holding a transaction.
func (s *Store) Migrate(ctx context.Context) error {
	return failed(s.schema().Migrate(ctx, s.db))
}

func (s *Store) schema() sqlx.Schema {
	return sqlx.Schema{Dialect: s.dialect.Dialect, Files: migrations, Table: "braid_migrations", Prefix: s.prefix}
}

// checkSchema refuses tables that are newer than this package, or missing. A tool that runs
// the files leaves no table of versions, so the lack of that is no fault.
func (s *Store) checkSchema(ctx context.Context) error {
	if err := s.schema().Check(ctx, s.db); err != nil && !lacksTable(err) {
		return failed(err)
	}
	for _, table := range tables {
		if err := s.scanOne(ctx, s.sql("SELECT 1 FROM "+table+" WHERE 1 = 0")); lacksTable(err) {
			return failed(fmt.Errorf("table %s is missing: run the files in migrations/%s, or unset Config.SkipMigrations",
				sqlx.Rename(table, s.prefix), s.dialect.Name))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// postgresError is an answer of PostgreSQL, through any of its drivers.
type postgresError interface {
	error
	SQLState() string
}

// noTable is what MySQL and SQLite say.
var noTable = regexp.MustCompile(`\bError 1146\b|no such table`)

func lacksTable(err error) bool {
	if answer, ok := errors.AsType[postgresError](err); ok {
		return answer.SQLState() == "42P01"
	}
	return err != nil && noTable.MatchString(err.Error())
}
