package pgxstore_test

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/braid-go/braid/event/sqlstore"
	"github.com/braid-go/braid/event/sqlstore/pgxstore"
	"github.com/braid-go/braid/event/store"
)

func Example() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	events, err := sqlstore.Open(ctx, stdlib.OpenDBFromPool(pool), sqlstore.Config{Dialect: sqlstore.PostgreSQL})
	if err != nil {
		log.Fatal(err)
	}

	// A program gives the store and the wake-ups to its bus, which makes these calls.
	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		return events.Append(pgxstore.WithTx(ctx, tx), store.Event{ID: "1", Stored: time.Now()})
	})
	if err == nil {
		err = pgxstore.Wakeups(pool, "braid").Notify(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
}
