package sqlx

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// Schema is a set of tables and the steps that build it.
type Schema struct {
	Dialect Dialect
	// Files has the steps as migrations/DIALECT/NNNN_*.sql, numbered from 1. A statement
	// ends with a semicolon at the end of a line. A step must bear being run again, since
	// a user's own tool may have run it, and MySQL cannot roll it back.
	Files fs.FS
	// Table holds the versions that have been applied.
	Table string
	// Prefix replaces [DefaultPrefix] in the files and in Table.
	Prefix string
}

// Migrate applies the steps that the database lacks. Several processes may call it at once.
// If none is lacking it only reads. A schema that is newer than the steps is refused, and left as it is.
func (s Schema) Migrate(ctx context.Context, db *sql.DB) error {
	s.Table = Rename(s.Table, s.Prefix)
	if err := s.migrate(ctx, db); err != nil {
		return fmt.Errorf("migrate: %w", Classify(ctx, err))
	}
	return nil
}

func (s Schema) migrate(ctx context.Context, db *sql.DB) error {
	steps, err := s.steps()
	if err != nil {
		return err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	// An error here is most likely a missing table. Any other will come up again.
	if version, err := s.version(ctx, conn.QueryRowContext); err == nil && version >= len(steps) {
		return s.refuseNewer(version, len(steps))
	}
	if s.Dialect.unlock != "" {
		// It fails only if the connection has gone, and the lock with it.
		defer func() { _, _ = conn.ExecContext(context.WithoutCancel(ctx), s.Dialect.unlock, s.Table) }()
	}
	// MySQL commits at each CREATE, which Transact would take for a failure.
	return s.Dialect.TransactUnchecked(ctx, conn, func(tx *sql.Tx) error { return s.upgrade(ctx, tx, steps) })
}

func (s Schema) upgrade(ctx context.Context, tx *sql.Tx, steps []string) error {
	if s.Dialect.lock != "" {
		var locked bool
		if err := tx.QueryRowContext(ctx, s.Dialect.Rebind(s.Dialect.lock), s.Table).Scan(&locked); err != nil {
			return err
		}
		if !locked {
			return errors.New("the server did not grant the lock: the wait was cut short, or no database is selected")
		}
	}
	if _, err := tx.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS "+s.Table+" (version INTEGER NOT NULL PRIMARY KEY)"); err != nil {
		return err
	}
	version, err := s.version(ctx, tx.QueryRowContext)
	if err != nil {
		return err
	}
	if err := s.refuseNewer(version, len(steps)); err != nil {
		return err
	}
	for ; version < len(steps); version++ {
		if err := s.apply(ctx, tx, steps[version], version+1); err != nil {
			return fmt.Errorf("%s: %w", steps[version], err)
		}
	}
	return nil
}

func (s Schema) steps() ([]string, error) {
	return fs.Glob(s.Files, "migrations/"+s.Dialect.Name+"/*.sql")
}

// Check refuses a schema that is newer than the steps, and only reads. It fails if Table is missing.
func (s Schema) Check(ctx context.Context, db *sql.DB) error {
	s.Table = Rename(s.Table, s.Prefix)
	steps, err := s.steps()
	if err != nil {
		return err
	}
	version, err := s.version(ctx, db.QueryRowContext)
	if err != nil {
		return Classify(ctx, err)
	}
	return s.refuseNewer(version, len(steps))
}

func (s Schema) refuseNewer(version, known int) error {
	if version <= known {
		return nil
	}
	return fmt.Errorf("%s says that the schema is at version %d, which is newer than this program's %d: upgrade the program",
		s.Table, version, known)
}

func (s Schema) version(ctx context.Context, query func(context.Context, string, ...any) *sql.Row) (version int, err error) {
	err = query(ctx, "SELECT COALESCE(MAX(version), 0) FROM "+s.Table).Scan(&version)
	return version, err
}

func (s Schema) apply(ctx context.Context, tx *sql.Tx, file string, version int) error {
	script, err := fs.ReadFile(s.Files, file)
	if err != nil {
		return err
	}
	text := strings.ReplaceAll(Rename(string(script), s.Prefix), "\r\n", "\n")
	for statement := range strings.SplitSeq(strings.TrimSpace(text), ";\n") {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	_, err = tx.ExecContext(ctx, s.Dialect.Rebind("INSERT INTO "+s.Table+" (version) VALUES (?)"), version)
	return err
}
