package event_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/sqlstore"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/linktest"
	"github.com/braid-go/braid/internal/sqltest"
)

// smallDisk returns a store that has room for some pages more, and what lifts that limit.
func smallDisk(t *testing.T, pages int) (db sqltest.DB, s store.Store, makeRoom func()) {
	db = sqltest.SQLite(t)
	db.SetMaxOpenConns(1) // The limit is a connection's.
	s = db.Store(t)
	limit := func(pages int) {
		_, err := db.Exec(fmt.Sprint("PRAGMA max_page_count = ", pages))
		require.NoError(t, err)
	}
	var used int
	require.NoError(t, db.QueryRow("PRAGMA page_count").Scan(&used))
	limit(used + pages)
	return db, s, func() { limit(1 << 20) }
}

func TestFullDiskLosesNothing(t *testing.T) {
	var out broker
	_, s, makeRoom := smallDisk(t, 40)
	r, accepted := newRig(t, outbox(s, &out)), []string{}
	for {
		result, err := r.Publish(t.Context(), placed{Key: "k", Pad: strings.Repeat("x", 5000)})
		if err != nil {
			assert.ErrorContains(t, err, "disk is full")
			assert.True(t, ack.IsUnavailable(err))
			break
		}
		accepted = append(accepted, result.ID)
	}
	require.NotEmpty(t, accepted)
	r.run()
	eventually(t, r.drained) // The relay needs no room.
	makeRoom()
	accepted = append(accepted, r.publish(placed{Key: "k"}))
	eventually(t, r.drained)
	assert.Equal(t, accepted, out.ids())
}

type codedError int

func (codedError) Error() string { return "out of stock" }

func (c codedError) Code() int { return int(c) }

func TestOnlyTheDatabaseCausesAnOutage(t *testing.T) {
	_, s, _ := smallDisk(t, 10)
	err := s.Transact(t.Context(), func(ctx context.Context) error {
		_, err := sqlstore.Tx(ctx).ExecContext(ctx, "CREATE TABLE large AS SELECT zeroblob(500000)")
		return fmt.Errorf("save: %w", err)
	})
	assert.True(t, ack.IsUnavailable(err), "%v", err)
	for _, own := range []error{errBoom, io.EOF, context.DeadlineExceeded, codedError(13)} {
		assert.Equal(t, own, s.Transact(t.Context(), func(context.Context) error { return own }))
	}
}

// SQLite ends a transaction that finds the disk full, and would commit each later statement by itself.
func TestNothingLeaksFromATransactionThatFoundTheDiskFull(t *testing.T) {
	db, s, _ := smallDisk(t, 10)
	_, err := db.Exec("CREATE TABLE orders (note TEXT)")
	require.NoError(t, err)
	r := newRig(t, outbox(s, new(broker)))
	err = r.Transact(t.Context(), func(ctx context.Context) error {
		prepared, err := sqlstore.Tx(ctx).PrepareContext(ctx, "INSERT INTO orders VALUES (?)")
		require.NoError(t, err)
		defer prepared.Close()
		_, err = prepared.ExecContext(ctx, strings.Repeat("x", 500_000))
		require.ErrorContains(t, err, "disk is full")

		_, err = prepared.ExecContext(ctx, "short")
		assert.Error(t, err)
		for _, key := range []string{"", "k"} {
			_, err = r.Publish(ctx, placed{Key: key})
			assert.ErrorContains(t, err, "rolled back")
		}
		return nil
	})
	assert.ErrorContains(t, err, "rolled back")
	var rows int
	require.NoError(t, db.QueryRow("SELECT (SELECT count(*) FROM orders) + (SELECT count(*) FROM braid_events)").Scan(&rows))
	assert.Zero(t, rows)
	r.publish(placed{})
}

// linked returns db's store, by way of a link that the test can break.
func linked(t *testing.T, db sqltest.DB, link *linktest.Link) store.Store {
	if db.Dialect == sqlstore.PostgreSQL {
		config, err := pgx.ParseConfig(db.DSN)
		require.NoError(t, err)
		config.DialFunc, config.TLSConfig = link.Dial, nil
		db.DB = stdlib.OpenDB(*config)
	} else {
		config, err := mysql.ParseDSN(db.DSN)
		require.NoError(t, err)
		config.DialFunc, config.Logger = link.Dial, new(mysql.NopLogger)
		connector, err := mysql.NewConnector(config)
		require.NoError(t, err)
		db.DB = sql.OpenDB(connector)
	}
	t.Cleanup(func() { db.Close() })
	return db.Store(t)
}

func TestDatabaseOutageLosesNothing(t *testing.T) {
	eachServer(t, func(t *testing.T, db sqltest.DB) {
		var link linktest.Link
		var out broker
		var handled list[placed]
		in, dead := topicOf(), topicOf()
		c := outbox(linked(t, db, &link), &out)
		c.Inputs, c.DeadLetter, c.Deduplicate.InStore, c.Retry.Attempts = inputs{"in": in.Source()}, dead.Sink(), true, 1
		r := newRig(t, c, event.On("h", handled.take))
		r.publish(placed{Key: "k"}, event.WithID("before"))

		link.Cut()
		in.Append(placedRecord("1", "{}"))
		r.run()
		_, err := r.Publish(t.Context(), placed{Key: "k"}, event.WithID("during"))
		assert.True(t, ack.IsUnavailable(err), "%v", err)
		eventually(t, func() bool { return strings.Contains(r.log.String(), "read the outbox") && !r.Health().Ready })
		assert.True(t, r.Health().Live)
		assert.Zero(t, in.Committed())

		link.Restore()
		r.publish(placed{Key: "k"}, event.WithID("after"))
		eventually(t, func() bool { return r.drained() && in.Committed() == 1 && r.Health().Ready })
		assert.Equal(t, []string{"before", "after"}, out.ids())
		assert.Equal(t, 1, handled.count())
		assert.Empty(t, dead.Records())
	})
}

func TestOutageInAHandlersOwnStatementCostsNoAttempt(t *testing.T) {
	eachServer(t, func(t *testing.T, db sqltest.DB) {
		var link linktest.Link
		var calls atomic.Int32
		in, dead := topicOf(placedRecord("1", "{}"), placedRecord("2", `{"n":2}`)), topicOf()
		c := event.Config{Store: linked(t, db, &link), Inputs: inputs{"in": in.Source()}, DeadLetter: dead.Sink()}
		c.Deduplicate.InStore, c.Retry.Attempts = true, 1
		newRig(t, c, event.On("h", func(ctx context.Context, p placed) error {
			if p.N == 2 {
				return io.ErrUnexpectedEOF // It looks like an outage, but is not the database's.
			}
			if calls.Add(1) == 1 {
				link.Cut()
				defer link.Restore()
			}
			_, err := sqlstore.Tx(ctx).ExecContext(ctx, "DELETE FROM braid_history")
			return err
		})).run()
		eventually(t, func() bool { return in.Committed() == 2 })
		assert.Equal(t, []string{"2"}, headers(dead.Records(), "ce_id"))
	})
}

func TestUnansweredCommitSaysSo(t *testing.T) {
	eachServer(t, func(t *testing.T, db sqltest.DB) {
		var link linktest.Link
		r, direct := newRig(t, outbox(linked(t, db, &link), new(broker))), db.Store(t)
		link.SwallowReplies(func(request []byte) bool {
			return bytes.HasSuffix(request, []byte("commit\x00")) || bytes.HasSuffix(request, []byte("COMMIT"))
		})
		failed := make(chan error)
		go func() {
			_, err := r.Publish(t.Context(), placed{}, event.WithID("1"))
			failed <- err
		}()
		eventually(t, func() bool { entries, _ := direct.Load(t.Context(), "1"); return len(entries) == 1 })
		link.Cut()
		err := <-failed
		assert.ErrorContains(t, err, "may have taken effect")
		assert.True(t, ack.IsUnavailable(err))

		_, err = newRig(t, outbox(direct, new(broker))).Publish(t.Context(), placed{}, event.WithID("1"))
		assert.ErrorIs(t, err, store.ErrExists, "an ID makes it safe to publish again")
	})
}
