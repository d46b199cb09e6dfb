package sqlstore_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/sqlstore"
	"github.com/braid-go/braid/event/sqlstore/sqlite"
)

type OrderPlaced struct{ OrderID string }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// An event is published if the caller's transaction commits.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)

	db, err := sqlite.Open(filepath.Join(dir, "shop.db")) // or sql.Open("pgx", url), or sql.Open("mysql", dsn)
	check(err)
	defer db.Close()
	events, err := sqlstore.Open(ctx, db, sqlstore.Config{Dialect: sqlstore.SQLite})
	check(err)
	bus, err := event.NewBus(event.Config{
		Service: "orders",
		Types:   []event.AnyType{event.Type[OrderPlaced]{Name: "order.placed"}},
		Store:   events,
	})
	check(err)

	place := func(id string, inStock bool) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		if _, err := bus.Publish(sqlstore.WithTx(ctx, tx), OrderPlaced{id}); err != nil || !inStock {
			return err
		}
		defer bus.Wake()
		return tx.Commit()
	}
	check(place("A1", true))
	check(place("A2", false))

	backlog, err := bus.Backlog(ctx)
	check(err)
	fmt.Println(backlog[event.Internal].Counts)
	// Output: map[pending:1]
}
