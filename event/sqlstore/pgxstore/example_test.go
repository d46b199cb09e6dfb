package pgxstore_test

import (
	"context"
	"log"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/sqlstore"
	"github.com/braid-go/braid/event/sqlstore/pgxstore"
)

type OrderPlaced struct{ OrderID string }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	check(err)
	events, err := sqlstore.Open(ctx, stdlib.OpenDBFromPool(pool), sqlstore.Config{Dialect: sqlstore.PostgreSQL})
	check(err)
	bus, err := event.NewBus(event.Config{
		Service: "orders",
		Types:   []event.AnyType{event.Type[OrderPlaced]{Name: "order.placed"}},
		Store:   events,
		Outbox:  event.Outbox{Wakeups: pgxstore.Wakeups(pool, "orders")},
	})
	check(err)
	go func() { check(bus.Run(ctx)) }()

	check(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		_, err := bus.Publish(pgxstore.WithTx(ctx, tx), OrderPlaced{"A1"})
		return err
	}))
	bus.Wake()
}
