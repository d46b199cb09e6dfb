package di_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	_ "modernc.org/sqlite"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/di"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// Booking is one attempt's transaction.
type Booking struct{ tx *sql.Tx }

func beginBooking(ctx context.Context, db *sql.DB, _ message.Envelope) (*Booking, func(), error) {
	tx, err := db.BeginTx(ctx, nil)
	return &Booking{tx}, nil, err
}

// Finish commits unless the attempt has failed.
func (b *Booking) Finish(_ context.Context, cause error) error {
	if cause == nil {
		return b.tx.Commit()
	}
	// database/sql rolls back by itself when the context ends.
	if err := b.tx.Rollback(); !errors.Is(err, sql.ErrTxDone) {
		return err
	}
	return nil
}

func (b *Booking) Book(ctx context.Context, m message.Message[string], out message.Emitter[string]) error {
	if _, err := b.tx.ExecContext(ctx, `INSERT INTO bookings VALUES (?)`, m.Payload); err != nil {
		return err
	}
	if err := out.Emit(ctx, m); err != nil {
		return err
	}
	if m.Payload == "bob" {
		return errors.New("card declined")
	}
	return nil
}

// Bob's booking fails in the handler, and Eve's at the commit, since she is no
// guest. Neither leaves a row or a confirmation.
func ExamplePerAttempt() {
	db := must(sql.Open("sqlite", ":memory:?_pragma=foreign_keys(1)"))
	defer db.Close()
	db.SetMaxOpenConns(1) // each connection would have a database of its own
	must(db.Exec(`
		CREATE TABLE guests (name TEXT PRIMARY KEY);
		CREATE TABLE bookings (guest TEXT REFERENCES guests DEFERRABLE INITIALLY DEFERRED);
		INSERT INTO guests VALUES ('ann'), ('bob'), ('cat')`))

	booking := di.PerAttempt(db, beginBooking, (*Booking).Finish)

	requests, booked := topology.NewChannel[string]("requests"), topology.NewChannel[string]("booked")
	confirmed, refused := memory.NewTopic("confirmed"), memory.NewTopic("refused")
	runToEnd(must(topology.New(
		topology.Read("read", memory.Of("requests", "ann", "bob", "eve", "cat").Source(), codec.String(), requests),
		topology.Process("book", requests, booked, di.Process(booking, (*Booking).Book)).DeadLetter(refused.Sink()),
		topology.Write("confirm", booked, codec.String(), confirmed.Sink()),
	)))

	var rows string
	err := db.QueryRow(`SELECT group_concat(guest, ' ') FROM bookings`).Scan(&rows)
	fmt.Println("rows:", rows, err)
	fmt.Println("confirmed:", confirmed.Values())
	fmt.Println("refused:", refused.Values())
	// Output:
	// rows: ann cat <nil>
	// confirmed: [ann cat]
	// refused: [bob eve]
}
