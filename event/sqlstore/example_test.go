package sqlstore_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/braid-go/braid/event/sqlstore"
	"github.com/braid-go/braid/event/sqlstore/sqlite"
	"github.com/braid-go/braid/event/store"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// An event is stored if the caller's transaction commits.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	db, err := sqlite.Open(filepath.Join(dir, "shop.db"))
	check(err)
	defer db.Close()
	events, err := sqlstore.Open(ctx, db, sqlstore.Config{Dialect: sqlstore.SQLite})
	check(err)

	for _, id := range []string{"kept", "dropped"} {
		tx, err := db.BeginTx(ctx, nil)
		check(err)
		// A program passes this context to its bus's Publish, which calls Append.
		check(events.Append(sqlstore.WithTx(ctx, tx), store.Event{ID: id, Stored: time.Now()}))
		if id == "kept" {
			check(tx.Commit())
		} else {
			check(tx.Rollback())
		}
	}

	entries, err := events.Load(ctx, "kept", "dropped")
	check(err)
	for _, entry := range entries {
		fmt.Println(entry.ID)
	}
	// Output: kept
}
