package worker

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/sqlstore"
	"github.com/braid-go/braid/internal/faults/check"
	"github.com/braid-go/braid/internal/faults/client"
	"github.com/braid-go/braid/internal/syncx"
)

const (
	transactionsAtOnce = 2
	// maxEvents is the most that a transaction publishes.
	maxEvents = 20
	// One transaction in refuseEvery is rolled back.
	refuseEvery = 5
	// A transaction stays open for up to maxLinger after it has published, and one in
	// lateEvery for stragglerDelay. So faults find some open, and later ones commit first.
	maxLinger = 30 * time.Millisecond
	lateEvery = 50
	// idlePause follows a transaction that has found no work, or failed.
	idlePause = 20 * time.Millisecond
)

var errRefused = errors.New("rolled back on purpose")

// publish commits the inputs that the suite asks for, and never runs the bus.
func (c Config) publish(ctx context.Context) error {
	return c.withOutbox(ctx, func(bus *event.Bus, db *sql.DB) error {
		var running sync.WaitGroup
		for range transactionsAtOnce {
			running.Go(func() { publisher{bus, db}.run(ctx) })
		}
		running.Wait()
		return nil
	})
}

type publisher struct {
	bus *event.Bus
	db  *sql.DB
}

// run needs no memory of a transaction that failed: the lane says whether it committed.
func (p publisher) run(ctx context.Context) {
	for ctx.Err() == nil {
		err := p.bus.Transact(ctx, p.attempt)
		if err == nil || errors.Is(err, errRefused) {
			continue
		}
		if !errors.Is(err, sql.ErrNoRows) {
			log.Print(err)
		}
		syncx.Sleep(ctx, idlePause)
	}
}

// attempt is one transaction. It writes a business row and an event for each input that it claims.
func (p publisher) attempt(ctx context.Context) error {
	tx := sqlstore.Tx(ctx)
	inputs, err := claim(ctx, tx)
	if err != nil {
		return err
	}
	id, refused := fmt.Sprintf("%016x", rand.Uint64()), rand.IntN(refuseEvery) == 0
	if _, err := tx.ExecContext(ctx, `INSERT INTO orders SELECT unnest($1::int[]), $2`, inputs, id); err != nil {
		return err
	}
	for _, n := range inputs {
		key, _ := check.Input(n)
		if _, err := p.bus.Publish(ctx, item{N: n, Key: string(key), Transaction: id}); err != nil {
			return err
		}
	}
	if _, err := p.db.ExecContext(ctx, `INSERT INTO attempts VALUES ($1, $2, $3)`, id, len(inputs), refused); err != nil {
		return err
	}
	linger := rand.N(maxLinger)
	if rand.IntN(lateEvery) == 0 {
		linger = stragglerDelay
	}
	syncx.Sleep(ctx, linger)
	if refused {
		return errRefused
	}
	return nil
}

// claim locks the free lane that is furthest behind, and takes its next inputs. It
// returns [sql.ErrNoRows] if no free lane has any.
func claim(ctx context.Context, tx *sql.Tx) (inputs []int, err error) {
	var lane, next, wanted int
	err = tx.QueryRowContext(ctx, `
		SELECT lane, next, wanted FROM lanes, demand WHERE next < wanted
		ORDER BY next LIMIT 1 FOR UPDATE OF lanes SKIP LOCKED`).Scan(&lane, &next, &wanted)
	if err != nil {
		return nil, err
	}
	for ; next < wanted && len(inputs) < maxEvents; next += client.Lanes {
		inputs = append(inputs, next)
	}
	_, err = tx.ExecContext(ctx, `UPDATE lanes SET next = $1 WHERE lane = $2`, next, lane)
	return inputs, err
}
