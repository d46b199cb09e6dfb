package projection_test

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/event/projection"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/interceptor/logging"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func TestInstancesApplyEachEventOnceAndInOrder(t *testing.T) {
	eachStore(t, func(t *testing.T, f *fixture) {
		const subscribers, events = 6, 30
		var p *projection.Projection
		for range 3 {
			p = f.project(projection.Config{Concurrency: 2, Poll: 5 * time.Millisecond}, f.note)
			f.run(p)
		}
		var want []string
		for i := range events {
			if i < subscribers {
				f.subscribe(p, strconv.Itoa(i), "w")
			}
			want = append(want, strconv.Itoa(i))
			f.publish(renamed{"w", want[i]})
		}
		for i := range subscribers {
			f.await(strconv.Itoa(i), events)
			assert.Equal(t, want, f.seen(strconv.Itoa(i)))
		}
	})
}

func TestACascadeNeedsNoPoll(t *testing.T) {
	eachStore(t, func(_ *testing.T, f *fixture) {
		passOn := func(ctx context.Context, subscriber string, e rename) error {
			_, err := f.bus.Publish(ctx, renamed{subscriber, e.Payload.Name})
			return err
		}
		first, second := f.project(projection.Config{Name: "first"}, passOn), f.project(projection.Config{Name: "second"}, f.note)
		f.subscribe(first, "b", "a")
		f.subscribe(first, "c", "b")
		f.subscribe(second, "d", "c")
		f.step(first)
		f.step(second)
		f.run(second)
		f.publish(renamed{"a", "x"})
		f.run(first)
		f.await("d", 1)
	})
}

// loose is a store whose transactions do not take turns, at the price of their rollback.
type loose struct{ store.Store }

func (loose) Transact(ctx context.Context, f func(context.Context) error) error { return f(ctx) }

func TestASlowSubscriberTakesOneWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, loose{memstore.New()})
		const keys = 1500 // more than a query's page, and than the stage's queue
		release := make(chan struct{})
		var calls atomic.Int32
		p := f.project(projection.Config{Concurrency: 2}, func(ctx context.Context, subscriber string, e rename) error {
			if subscriber == "slow" {
				calls.Add(1)
				<-release
			}
			return f.note(ctx, subscriber, e)
		})
		for i := range keys {
			f.publish(renamed{strconv.Itoa(i), "a"})
			f.subscribe(p, "slow", strconv.Itoa(i))
		}
		f.run(p)
		elapse(time.Second)
		for i := range 100 {
			f.subscribe(p, fmt.Sprint("quick", i), "0")
		}
		synctest.Wait()
		for i := range 100 {
			assert.Len(t, f.seen(fmt.Sprint("quick", i)), 1)
		}

		go p.Step(f.ctx) //nolint:errcheck // What matters is that it waits.
		synctest.Wait()
		assert.EqualValues(t, 1, calls.Load())
		close(release)
		synctest.Wait()
		assert.Len(t, f.seen("slow"), keys)
	})
}

func TestFailuresBackOffAndAreLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, memstore.New())
		var logged, intercepted strings.Builder
		p := f.project(projection.Config{
			Poll: time.Second, Timeout: time.Millisecond, Retry: topology.Backoff{Initial: 100 * time.Second, Max: time.Hour},
			Pipeline:     pipeline.Config{Logger: slog.New(slog.NewTextHandler(&logged, nil))},
			Interceptors: []topology.Interceptor{logging.New(slog.New(slog.NewTextHandler(&intercepted, nil)))},
		}, func(ctx context.Context, _ string, _ rename) error {
			<-ctx.Done()
			return ack.Unavailable(ctx.Err())
		})
		f.subscribe(p, "s", "w")
		f.publish(renamed{"w", "a"})
		f.run(p)

		elapse(400 * time.Second) // It fails at about 0, 100, 300 and 700 s.
		assert.Equal(t, 3, f.status(p, "s", "w").Attempts)
		assert.True(t, p.Health().Ready)
		assert.Contains(t, logged.String(), `subscriber \"s\", key \"w\": event \"renamed\", version 1: context deadline exceeded`)
		assert.Equal(t, 3, strings.Count(intercepted.String(), "stage=project:names"))
	})
}

func TestPauseAndResume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, memstore.New())
		var p *projection.Projection
		p = f.project(projection.Config{Poll: time.Second}, func(ctx context.Context, subscriber string, e rename) error {
			p.Pause()
			return f.note(ctx, subscriber, e)
		})
		f.subscribe(p, "s", "w")
		f.publish(renamed{"w", "a"}, renamed{"w", "b"})
		p.Pause()
		assert.False(t, p.Health().Live)
		f.run(p)
		for applied := range 3 {
			elapse(time.Minute)
			assert.Len(t, f.seen("s"), applied)
			assert.True(t, p.Health().Paused)
			p.Resume()
		}
		assert.ErrorContains(t, p.Run(f.ctx), "running already")
	})
}

// watched is a store that counts the due subscriptions that it returns, and can be down.
type watched struct {
	store.Store
	rows atomic.Int64
	down atomic.Bool
}

func (w *watched) DueSubscriptions(ctx context.Context, name string, now time.Time, limit int) ([]store.Subscription, error) {
	if w.down.Load() {
		return nil, ack.Unavailable(errRefused)
	}
	due, err := w.Store.DueSubscriptions(ctx, name, now, limit)
	w.rows.Add(int64(len(due)))
	return due, err
}

func TestAnOutageOfTheStoreIsWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &watched{Store: memstore.New()}
		f := setUp(t, s)
		p := f.project(projection.Config{}, f.note)
		f.subscribe(p, "s", "w")
		f.publish(renamed{"w", "a"})
		s.down.Store(true)
		f.run(p)
		elapse(time.Minute)
		assert.False(t, p.Health().Ready)

		s.down.Store(false)
		f.await("s", 1)
		assert.True(t, p.Health().Ready)
	})
}

func TestAFanOutReadsEachSubscriptionAboutOnce(t *testing.T) {
	const n = 10_000
	s := &watched{Store: memstore.New()}
	f := setUp(t, s)
	p := f.project(projection.Config{Concurrency: 4}, func(ctx context.Context, _ string, e rename) error { return f.note(ctx, "all", e) })
	for i := range n {
		f.subscribe(p, strconv.Itoa(i), "w")
	}
	f.publish(renamed{"w", "a"})
	f.run(p)
	f.await("all", n)
	require.Less(t, s.rows.Load(), int64(2*n))
}

// elapse moves the clock of a synctest bubble on, and lets all that follows from that happen.
func elapse(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func TestACommitWakesAnIdleProjection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, memstore.New())
		p := f.project(projection.Config{}, f.note)
		f.subscribe(p, "s", "w")
		f.run(p)
		synctest.Wait()

		require.NoError(t, f.bus.Transact(f.ctx, func(ctx context.Context) error {
			_, err := f.bus.Publish(ctx, renamed{"w", "by the bus"})
			return err
		}))
		f.await("s", 1)
		synctest.Wait()

		require.NoError(t, f.store.Transact(f.ctx, func(ctx context.Context) error {
			_, err := f.bus.Publish(ctx, renamed{"w", "by the caller"})
			return err
		}))
		synctest.Wait()
		assert.Len(t, f.seen("s"), 1, "the bus cannot know of the caller's commit")
		f.bus.Wake()
		f.await("s", 2)
	})
}
