package client

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/braid-go/braid/internal/faults/check"
)

// Lanes is how many transactions can publish at once. Input n is in lane n % Lanes.
// It divides [check.Keys], so a key keeps to one lane, and commits in order.
const Lanes = 8

// schema is the tables of the publishers' business.
const schema = `
	-- The publishers are to commit the inputs below wanted.
	CREATE TABLE demand AS SELECT 0 AS wanted;
	-- A transaction locks a lane, and publishes from its next input on.
	CREATE TABLE lanes AS SELECT lane, lane AS next FROM generate_series(0, %d - 1) lane;
	-- A row is written with each event, in its transaction.
	CREATE TABLE orders (n int PRIMARY KEY, transaction text NOT NULL);
	-- A row is written beside each transaction that has published, so it outlasts a rollback.
	CREATE TABLE attempts (transaction text PRIMARY KEY, events int NOT NULL, refused bool NOT NULL)`

// OutboxCounts is what became of the transactions that published events.
type OutboxCounts struct {
	// Refused were rolled back on purpose, and Interrupted by a fault.
	Committed, Refused, Interrupted struct{ Transactions, Events int }
	// Relayed counts the records that the relays have written.
	Relayed int64
}

type outbox struct {
	*kafka
	db *pgxpool.Pool
}

// Outbox returns the client of a run whose inputs are events. Publishers commit them in
// the database at url, relays write them to [Input] on the Kafka broker at address, and
// consumers write what they handle to [Output]. The client of [Kafka] prepares those topics.
func Outbox(url, address string) (Client, error) {
	db, err := pgxpool.New(context.Background(), url)
	if err != nil {
		return nil, err
	}
	k, err := newKafka(address)
	if err != nil {
		db.Close()
		return nil, err
	}
	return &outbox{k, db}, nil
}

func (o *outbox) Close() {
	o.kafka.Close()
	o.db.Close()
}

func (o *outbox) Prepare(ctx context.Context) error {
	if _, err := o.db.Exec(ctx, fmt.Sprintf(schema, Lanes)); err != nil {
		return fmt.Errorf("creating tables: %w", err)
	}
	return nil
}

// Send only asks for the inputs, so that the fault which follows finds the publishers at work.
func (o *outbox) Send(ctx context.Context, _, end int) error {
	return persist(ctx, func() error {
		_, err := o.db.Exec(ctx, `UPDATE demand SET wanted = $1`, end)
		return err
	})
}

func (o *outbox) Drained(ctx context.Context) (published bool) {
	err := o.db.QueryRow(ctx, `SELECT bool_and(next >= wanted) FROM lanes, demand`).Scan(&published)
	return err == nil && published && o.kafka.Drained(ctx)
}

// Audit takes the business rows, and nothing of the outbox, as the truth of what was committed.
func (o *outbox) Audit(ctx context.Context, live *check.Tally) (Findings, error) {
	var (
		commits map[int]string
		counts  OutboxCounts
	)
	err := persist(ctx, func() (err error) {
		if commits, err = o.commits(ctx); err == nil {
			counts, err = o.attempts(ctx)
		}
		return err
	})
	if err != nil {
		return Findings{}, fmt.Errorf("reading the database: %w", err)
	}
	ends, err := o.ends(ctx, Input)
	if err != nil {
		return Findings{}, err
	}
	for _, end := range ends {
		counts.Relayed += end
	}
	findings, err := o.kafka.Audit(ctx, live.Committed(commits))
	findings.Outbox = &counts
	return findings, err
}

// commits returns the transaction of each business row.
func (o *outbox) commits(ctx context.Context) (map[int]string, error) {
	var (
		commits     = map[int]string{}
		n           int
		transaction string
	)
	rows, _ := o.db.Query(ctx, `SELECT n, transaction FROM orders`) // The rows have the error.
	_, err := pgx.ForEachRow(rows, []any{&n, &transaction}, func() error {
		commits[n] = transaction
		return nil
	})
	return commits, err
}

func (o *outbox) attempts(ctx context.Context) (counts OutboxCounts, err error) {
	var (
		events             int
		refused, committed bool
	)
	rows, _ := o.db.Query(ctx, `SELECT events, refused, transaction IN (SELECT transaction FROM orders) FROM attempts`)
	_, err = pgx.ForEachRow(rows, []any{&events, &refused, &committed}, func() error {
		outcome := &counts.Interrupted
		if committed {
			outcome = &counts.Committed
		} else if refused {
			outcome = &counts.Refused
		}
		outcome.Transactions++
		outcome.Events += events
		return nil
	})
	return counts, err
}
