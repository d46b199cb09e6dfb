package sqlstore

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"regexp"

	"github.com/braid-go/braid/internal/sqlx"
)

//go:embed migrations
var migrations embed.FS

const versionTable = "braid_migrations"

var tables = []string{
	"braid_events", "braid_deliveries", "braid_history", "braid_event_keys", "braid_subscriptions", "braid_marks", "braid_leases",
}

// Migrate creates or upgrades the tables, and fails if they are newer than this package.
// Several processes may call it at once. It takes a connection of its own, so do not call
// it while holding a transaction.
func (s *Store) Migrate(ctx context.Context) error {
	schema := sqlx.Schema{Dialect: s.dialect.Dialect, Files: migrations, Table: versionTable, Prefix: s.prefix}
	return failed(schema.Migrate(ctx, s.db))
}

// checkSchema refuses tables that are newer than this package, or missing. A tool that runs
// the files leaves no table of versions, so the lack of that is no fault.
func (s *Store) checkSchema(ctx context.Context) error {
	steps, err := fs.Glob(migrations, "migrations/"+s.dialect.Name+"/*.sql")
	if err != nil {
		return failed(err)
	}
	var version int
	if err := s.scanOne(ctx, s.sql("SELECT COALESCE(MAX(version), 0) FROM "+versionTable), &version); err != nil && !lacksTable(err) {
		return err
	}
	if version > len(steps) {
		return failed(fmt.Errorf("%s says that the schema is at version %d, which is newer than this program's %d: upgrade the program",
			sqlx.Rename(versionTable, s.prefix), version, len(steps)))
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
