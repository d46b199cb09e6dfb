package projection_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/event/projection"
	"github.com/braid-go/braid/topology"
)

var errRefused = errors.New("refused")

// patient never finds a subscription that was put off due again.
var patient = projection.Config{Postpone: time.Hour, Retry: topology.Backoff{Initial: time.Hour}}

func ignore[T any](context.Context, string, event.Event[T]) error { return nil }

func TestABacklogEndsWithTheNewerValue(t *testing.T) {
	eachStore(t, func(t *testing.T, f *fixture) {
		p := f.project(patient, f.note)
		f.publish(renamed{"w", "stale"}, renamed{"w", "older"}, renamed{"other", "foreign"}, renamed{"w", "newer"})
		require.NoError(t, p.Subscribe(f.ctx, subscription{Subscriber: "s", Key: "w", Above: 1}))

		assert.Equal(t, 2, f.step(p))
		assert.Zero(t, f.step(p))
		f.subscribe(p, "s", "w") // above 0
		assert.Zero(t, f.step(p))
		assert.Equal(t, []string{"older", "newer"}, f.seen("s"))
		status := f.status(p, "s", "w")
		assert.EqualValues(t, 3, status.Above)
		assert.Zero(t, status.Due)

		f.publish(renamed{"w", "newest"})
		assert.Equal(t, 1, f.step(p))
	})
}

func TestSubscriptionsJoinTheTransaction(t *testing.T) {
	eachStore(t, func(t *testing.T, f *fixture) {
		p := f.project(patient, f.note)
		f.subscribe(p, "kept", "w")
		require.ErrorIs(t, f.bus.Transact(f.ctx, func(ctx context.Context) error {
			require.NoError(t, p.Subscribe(ctx, subscription{Subscriber: "dropped", Key: "w"}))
			require.NoError(t, p.Unsubscribe(ctx, "kept"))
			_, err := p.Step(ctx)
			assert.ErrorContains(t, err, "own transactions")
			return errRefused
		}), errRefused)

		f.status(p, "kept", "w")
		_, err := p.Status(f.ctx, "dropped", "w")
		assert.ErrorIs(t, err, projection.ErrNotSubscribed)
	})
}

func TestAHandlerChangesItsOwnSubscription(t *testing.T) {
	eachStore(t, func(t *testing.T, f *fixture) {
		var p *projection.Projection
		p = f.project(patient, func(ctx context.Context, subscriber string, e rename) error {
			_ = f.note(ctx, subscriber, e)
			switch subscriber {
			case "leaves":
				return p.Unsubscribe(ctx, subscriber, e.Key)
			case "leaps":
				return p.Subscribe(ctx, subscription{Subscriber: subscriber, Key: e.Key, Above: 2})
			}
			return p.Subscribe(ctx, subscription{Subscriber: subscriber, Key: e.Key})
		})
		f.publish(renamed{"w", "a"}, renamed{"w", "b"}, renamed{"w", "c"})
		for _, subscriber := range []string{"leaves", "leaps", "renews"} {
			f.subscribe(p, subscriber, "w")
		}
		f.step(p)

		assert.Zero(t, f.step(p))
		assert.Equal(t, map[string][]string{"leaves": {"a"}, "leaps": {"a", "c"}, "renews": {"a", "b", "c"}}, f.names)
		_, err := p.Status(f.ctx, "leaves", "w")
		assert.ErrorIs(t, err, projection.ErrNotSubscribed)
	})
}

func TestOtherTypesArePassedOverAndCleanedUp(t *testing.T) {
	eachStore(t, func(t *testing.T, f *fixture) {
		p := f.project(patient, func(ctx context.Context, subscriber string, e rename) error {
			if e.Payload.Name == "b" {
				return projection.ErrNotNow
			}
			return f.note(ctx, subscriber, e)
		})
		f.subscribe(p, "s", "w", "renamed")
		f.publish(moved{"w"}, moved{"w"}, moved{"w"}, renamed{"w", "a"}, moved{"w"}, renamed{"w", "b"})

		assert.Equal(t, 1, f.step(p))
		_, err := f.store.Purge(f.ctx, time.Now().Add(time.Hour), 100)
		require.NoError(t, err)
		require.Len(t, f.stored("w"), 1)
		assert.EqualValues(t, 6, f.stored("w")[0].Version)

		assert.ErrorIs(t, p.Subscribe(f.ctx, projection.Subscription{Subscriber: "late", Key: "w", Above: 4}), projection.ErrCleanedUp)
		assert.NoError(t, p.Subscribe(f.ctx, projection.Subscription{Subscriber: "late", Key: "w", Above: 5}))
	})
}

func TestAnEventThatCannotBeAppliedIsNotPassedOver(t *testing.T) {
	eachStore(t, func(t *testing.T, f *fixture) {
		type numbered struct{ Name int }
		newer, err := event.NewBus(event.Config{
			Service: "test", Store: f.store, Types: []event.AnyType{event.Type[numbered]{Name: "renamed", Versioned: true}},
		})
		require.NoError(t, err)
		_, err = newer.Publish(f.ctx, numbered{1}, event.WithKey("garbled"))
		require.NoError(t, err)
		f.publish(renamed{"garbled", "a"}, moved{"unhandled"}, renamed{"unhandled", "a"})
		p := f.project(patient, f.note)
		f.subscribe(p, "s", "garbled")
		f.subscribe(p, "s", "unhandled")

		_, err = p.Step(f.ctx)
		assert.ErrorIs(t, err, event.ErrNoHandler)
		assert.Empty(t, f.seen("s"))
		for _, key := range []string{"garbled", "unhandled"} {
			status := f.status(p, "s", key)
			assert.Zero(t, status.Above)
			assert.Equal(t, 1, status.Attempts)
		}
	})
}

func TestAHandlerThatDoesNotSucceedDelaysOnlyItsSubscription(t *testing.T) {
	for text, test := range map[string]struct {
		fail     func() error
		failures int
	}{
		"in a saga": {func() error { return fmt.Errorf("in a saga: %w", projection.ErrNotNow) }, 0},
		"refused":   {func() error { return ack.Unavailable(errRefused) }, 1},
		"boom":      {func() error { panic("boom") }, 1},
	} {
		t.Run(text, func(t *testing.T) {
			eachStore(t, func(t *testing.T, f *fixture) {
				broken := true
				p := f.project(patient, func(ctx context.Context, subscriber string, e rename) error {
					if _, err := f.bus.Publish(ctx, moved{subscriber}); err != nil {
						return err
					}
					if broken && subscriber == "bad" && e.Version == 2 {
						return test.fail()
					}
					return f.note(ctx, subscriber, e)
				})
				f.subscribe(p, "bad", "w")
				f.subscribe(p, "good", "w")
				f.publish(renamed{"w", "a"}, renamed{"w", "b"})

				n, err := p.Step(f.ctx)
				assert.Equal(t, 3, n)
				assert.Equal(t, test.failures > 0, err != nil)
				assert.Len(t, f.stored("bad"), 1, "the second cascade is rolled back")
				status := f.status(p, "bad", "w")
				assert.EqualValues(t, 1, status.Above)
				assert.Equal(t, test.failures, status.Attempts)
				assert.Contains(t, status.Err, text)

				f.publish(renamed{"w", "c"})
				assert.Equal(t, 1, f.step(p), "a new event does not cut the delay short")
				broken = false
				f.subscribe(p, "bad", "w")
				assert.Equal(t, 2, f.step(p))
				assert.Equal(t, f.seen("good"), f.seen("bad"))
				assert.Empty(t, f.status(p, "bad", "w").Err)
			})
		})
	}
}

func TestFaultsAreReported(t *testing.T) {
	f := setUp(t, memstore.New())
	_, err := projection.New(f.bus, projection.Config{Poll: -1, Retry: topology.Backoff{Attempts: 3}, Handlers: []projection.Handler{
		projection.On(ignore[int]), projection.On(ignore[plain]), projection.On(ignore[moved]), projection.On(ignore[moved]), {},
	}})
	for _, want := range []string{"Name is empty", "negative", "never gives up", "int is not an event", "set Versioned", "two handlers", "[4]"} {
		assert.ErrorContains(t, err, want)
	}
	storeless, err := event.NewBus(event.Config{Service: "test", Types: types[2:]})
	require.NoError(t, err)
	_, err = projection.New(storeless, projection.Config{})
	assert.ErrorContains(t, err, "has a store")

	p := f.project(patient, f.note)
	err = p.Subscribe(f.ctx, subscription{Key: "\x00", Above: -1, Types: []string{"moved"}})
	for _, want := range []string{"subscriber is empty", "NUL", "negative", `no handler for "moved"`} {
		assert.ErrorContains(t, err, want)
	}
	assert.ErrorContains(t, p.Unsubscribe(f.ctx, "s", ""), "key is empty")
}
