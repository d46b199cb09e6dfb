package sqlstore_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/sqlstore"
	"github.com/braid-go/braid/internal/sqltest"
)

func TestNothingIsPublishedAfterAnIgnoredDeadlock(t *testing.T) {
	type paid struct{}
	db := sqltest.MySQL(t)
	bus, err := event.NewBus(event.Config{Service: "s", Store: db.Store(t), Types: []event.AnyType{event.Type[paid]{Name: "paid"}}})
	require.NoError(t, err)
	_, err = db.Exec("CREATE TABLE t (n INTEGER PRIMARY KEY)")
	require.NoError(t, err)
	tx, err := db.Begin()
	require.NoError(t, err)
	defer func() { _ = tx.Rollback() }()
	heavier, err := db.Begin()
	require.NoError(t, err)
	defer func() { _ = heavier.Rollback() }()
	_, err = heavier.Exec("INSERT INTO t VALUES (2), (3), (4), (5), (6), (7), (8), (9), (10), (11), (12)")
	require.NoError(t, err)
	_, err = tx.Exec("INSERT INTO t VALUES (1)")
	require.NoError(t, err)
	won := make(chan error)
	go func() { _, err := heavier.Exec("INSERT INTO t VALUES (1)"); won <- err }()
	_, err = tx.Exec("INSERT INTO t VALUES (2)")
	require.NoError(t, <-won)
	require.ErrorContains(t, err, "Deadlock")

	_, err = bus.Publish(sqlstore.WithTx(t.Context(), tx), paid{})
	assert.ErrorContains(t, err, "the transaction has ended")
	var events int
	require.NoError(t, db.QueryRow("SELECT COUNT(*) FROM braid_events").Scan(&events))
	assert.Zero(t, events)
}

func TestTheStoresOwnTransactionsSetNoSavepoint(t *testing.T) {
	db := sqltest.MySQL(t)
	db.SetMaxOpenConns(1) // The count is the session's.
	require.NoError(t, db.Store(t).Finish(t.Context(), 1))
	var savepoints int
	require.NoError(t, db.QueryRow("SHOW SESSION STATUS LIKE 'Com_savepoint'").Scan(new(string), &savepoints))
	assert.Zero(t, savepoints)
}
