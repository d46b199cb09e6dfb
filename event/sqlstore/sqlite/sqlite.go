// Package sqlite opens an embedded database for package sqlstore. It needs no cgo.
package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"
)

// patience is how long a writer waits for the others.
const patience = 30 * time.Second

// Open opens the database in a file, which it creates if need be. The directory must exist.
//
// A commit is on disk when it returns, and readers wait for nobody. A transaction that is not
// read-only takes the write lock at its start. The writers of the returned database get it in
// the order in which they ask, and give up after 30 seconds. Once SQLite has rolled a transaction
// back, as on a full disk, its later statements and its commit fail.
func Open(path string) (*sql.DB, error) {
	if path == "" || path == ":memory:" {
		return nil, errors.New("sqlite: the path of a file is required; for a store in memory, use memstore")
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("sqlite: %w", err)
	}
	settings := url.Values{"_txlock": {"immediate"}, "_pragma": {
		fmt.Sprintf("busy_timeout(%d)", patience.Milliseconds()), "synchronous(FULL)", "foreign_keys(ON)",
		"fullfsync(ON)", // on macOS a plain fsync leaves the data in the drive's cache
	}}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: settings.Encode()}
	db := sql.OpenDB(&connector{name: name.String(), turn: make(chan struct{}, 1)})
	db.SetMaxIdleConns(16) // a new connection reads the schema
	if err := useWAL(db); err != nil {
		db.Close()
		return nil, fmt.Errorf("sqlite: open %s: %w", path, err)
	}
	return db, nil
}

// useWAL sets the file's journal mode. When two processes do so at once, SQLite fails one
// without waiting.
func useWAL(db *sql.DB) error {
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		_, err := db.Exec("PRAGMA journal_mode = WAL")
		var coded interface{ Code() int }
		if !errors.As(err, &coded) || coded.Code()&0xff != codeBusy || time.Since(began) > patience {
			return err
		}
	}
}
