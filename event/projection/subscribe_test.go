package projection_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/event/projection"
	"github.com/braid-go/braid/event/sqlstore"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/sqltest"
)

// eachServer runs a test on the databases that take several writers at once.
func eachServer(t *testing.T, f func(*testing.T, sqltest.DB)) {
	t.Run("postgresql", func(t *testing.T) { f(t, sqltest.Postgres(t)) })
	t.Run("mysql", func(t *testing.T) { f(t, sqltest.MySQL(t)) })
}

// spy is a store that says when it is about to lock a subscription.
type spy struct {
	store.Store
	locking chan struct{}
}

func (s spy) LockSubscription(ctx context.Context, id store.SubscriptionID) (store.Subscription, bool, error) {
	close(s.locking)
	return s.Store.LockSubscription(ctx, id)
}

func TestSubscribingAgainWhileTheHandlerPublishesOnTheKey(t *testing.T) {
	eachServer(t, func(t *testing.T, db sqltest.DB) {
		f, locking, subscribed := setUp(t, db.Store(t)), make(chan struct{}), make(chan error, 1)
		other := setUp(t, spy{db.Store(t), locking}).project(projection.Config{}, f.note)
		p := f.project(projection.Config{}, func(ctx context.Context, _ string, _ rename) error {
			go func() {
				subscribed <- other.Subscribe(f.ctx, subscription{Subscriber: "s", Key: "w", Types: []string{"renamed"}})
			}()
			<-locking
			_, err := f.bus.Publish(ctx, moved{"w"})
			return err
		})
		f.subscribe(p, "s", "w", "renamed")
		f.publish(renamed{"w", "a"})
		assert.Equal(t, 1, f.step(p))
		assert.NoError(t, <-subscribed)
	})
}

func TestSubscribingInATransactionWakesTheProjection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, memstore.New())
		p := f.project(projection.Config{}, f.note)
		f.publish(renamed{"w", "a"})
		f.run(p)
		synctest.Wait()
		require.NoError(t, f.bus.Transact(f.ctx, func(ctx context.Context) error {
			return p.Subscribe(ctx, subscription{Subscriber: "s", Key: "w"})
		}))
		synctest.Wait()
		assert.Equal(t, []string{"a"}, f.seen("s"))
	})
}

func (f *fixture) cleanUp() {
	_, err := f.store.Purge(f.ctx, time.Now().Add(time.Hour), 100)
	require.NoError(f.t, err)
}

// An event that has yet to be delivered outlives later ones of its key.
func TestASubscriptionMissesNoEventThatWasCleanedUp(t *testing.T) {
	eachStore(t, func(t *testing.T, f *fixture) {
		p := f.project(patient, f.note)
		f.publish(renamed{"w", "a"})
		require.NoError(t, f.bus.Transact(f.ctx, func(ctx context.Context) error {
			_, err := f.bus.Publish(ctx, renamed{"w", "undelivered"}, event.WithRoutes(event.Internal))
			return err
		}))
		f.publish(renamed{"w", "c"})
		f.cleanUp()
		for above := range int64(3) {
			assert.ErrorIs(t, p.Subscribe(f.ctx, subscription{Subscriber: "s", Key: "w", Above: above}), projection.ErrCleanedUp, above)
		}

		// This is what a clean-up leaves that ran while the subscription was not yet committed.
		require.NoError(t, f.store.SaveSubscription(f.ctx, store.Subscription{
			SubscriptionID: store.SubscriptionID{Projection: "names", Subscriber: "raced", Key: "w"}, Version: 1, Due: time.Now(),
		}))
		f.publish(renamed{"w", "d"})
		_, err := p.Step(f.ctx)
		assert.ErrorIs(t, err, projection.ErrCleanedUp)
		assert.Equal(t, []string{"undelivered"}, f.seen("raced"))

		require.NoError(t, p.Subscribe(f.ctx, subscription{Subscriber: "raced", Key: "w", Above: 3}))
		f.step(p)
		assert.Equal(t, []string{"undelivered", "d"}, f.seen("raced"))
	})
}

func TestARefusedEventTakesNoVersion(t *testing.T) {
	eachStore(t, func(t *testing.T, f *fixture) {
		require.NoError(t, f.bus.Transact(f.ctx, func(ctx context.Context) error {
			_, err := f.bus.Publish(ctx, renamed{"w", strings.Repeat("x", 1_000_000)})
			assert.ErrorContains(t, err, "MaxBytes")
			for _, want := range []error{nil, store.ErrExists} {
				_, err = f.bus.Publish(ctx, renamed{"w", "a"}, event.WithID("a"))
				assert.ErrorIs(t, err, want)
			}
			return nil
		}))
		result, err := f.bus.Publish(f.ctx, renamed{"w", "b"})
		require.NoError(t, err)
		assert.EqualValues(t, 2, result.Version)
		p := f.project(patient, f.note)
		f.subscribe(p, "s", "w")
		f.step(p)
		assert.Equal(t, []string{"a", "b"}, f.seen("s"))
	})
}

// MySQL's default level reads from a snapshot, but locks the latest row.
func TestSubscribingInATransactionThatReadsASnapshot(t *testing.T) {
	db := sqltest.MySQL(t)
	f := setUp(t, db.Store(t))
	p := f.project(patient, f.note)
	tx, err := db.Begin()
	require.NoError(t, err)
	defer func() { _ = tx.Rollback() }()
	require.NoError(t, tx.QueryRow("SELECT count(*) FROM braid_events").Scan(new(int)))
	f.publish(renamed{"w", "a"})
	require.NoError(t, p.Subscribe(sqlstore.WithTx(f.ctx, tx), subscription{Subscriber: "s", Key: "w"}))
	require.NoError(t, tx.Commit())
	assert.Equal(t, 1, f.step(p))
}

func TestASubscriptionWhoseEventsAreAllCleanedUpFails(t *testing.T) {
	eachStore(t, func(t *testing.T, f *fixture) {
		p := f.project(patient, f.note)
		f.publish(renamed{"w", "a"})
		f.cleanUp()
		require.NoError(t, f.store.SaveSubscription(f.ctx, store.Subscription{
			SubscriptionID: store.SubscriptionID{Projection: "names", Subscriber: "raced", Key: "w"}, Due: time.Now(),
		}))
		_, err := p.Step(f.ctx)
		assert.ErrorIs(t, err, projection.ErrCleanedUp)
	})
}

func TestNoSubscriptionEndsInATransactionThatMySQLHasEnded(t *testing.T) {
	f := setUp(t, sqltest.MySQL(t).Store(t))
	p := f.project(patient, f.note)
	f.subscribe(p, "s", "w")
	assert.ErrorContains(t, f.bus.Transact(f.ctx, func(ctx context.Context) error {
		_, err := sqlstore.Tx(ctx).ExecContext(ctx, "ROLLBACK") // as a deadlock does
		require.NoError(t, err)
		return p.Unsubscribe(ctx, "s")
	}), "the transaction has ended")
	_, err := p.Status(f.ctx, "s", "w")
	assert.NoError(t, err)
}
