package sqlite_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event/sqlstore/sqlite"
)

func open(t *testing.T, path string) *sql.DB {
	db, err := sqlite.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	_, err = db.Exec("CREATE TABLE IF NOT EXISTS t (n INTEGER UNIQUE)")
	require.NoError(t, err)
	return db
}

func TestSettingsAndPaths(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b?c=d#e%20.db")
	db := open(t, path)
	assert.FileExists(t, path)
	for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "fullfsync": "1", "busy_timeout": "30000"} {
		var got string
		require.NoError(t, db.QueryRow("PRAGMA "+pragma).Scan(&got))
		assert.Equal(t, want, got, pragma)
	}
	for _, bad := range []string{"", ":memory:", t.TempDir(), filepath.Join(t.TempDir(), "missing", "a.db")} {
		_, err := sqlite.Open(bad)
		assert.Error(t, err, bad)
	}
}

func TestWritersTakeTurns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.db")
	dbs := []*sql.DB{open(t, path), open(t, path)} // as two processes would
	increment := func(db *sql.DB) error {
		tx, err := db.Begin()
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		var n int
		if err := tx.QueryRow("SELECT COUNT(*) FROM t").Scan(&n); err != nil {
			return err
		}
		if _, err := tx.Exec("INSERT INTO t VALUES (?)", n); err != nil {
			return err
		}
		return tx.Commit()
	}
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			for range 10 {
				assert.NoError(t, increment(dbs[i%2]))
			}
		})
	}
	group.Wait()
}

func TestOpenWriterBlocksOnlyWriters(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "a.db"))
	writing, abandon := context.WithCancel(t.Context())
	defer abandon()
	_, err := db.BeginTx(writing, nil)
	require.NoError(t, err)

	reader, err := db.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true})
	require.NoError(t, err)
	require.NoError(t, reader.QueryRow("SELECT COUNT(*) FROM t").Scan(new(int)))
	require.NoError(t, reader.Commit())

	abandon()
	_, err = db.Exec("INSERT INTO t VALUES (1)")
	assert.NoError(t, err, "an abandoned transaction gives up its turn")
}
