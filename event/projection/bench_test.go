package projection_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/event/projection"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/sqltest"
)

// BenchmarkFanOut applies one event to many subscribers.
func BenchmarkFanOut(b *testing.B) {
	for name, open := range map[string]func(testing.TB) store.Store{
		"memory":   func(testing.TB) store.Store { return memstore.New() },
		"sqlite":   func(tb testing.TB) store.Store { return sqltest.SQLite(tb).Store(tb) },
		"postgres": func(tb testing.TB) store.Store { return sqltest.Postgres(tb).Store(tb) },
		"mysql":    func(tb testing.TB) store.Store { return sqltest.MySQL(tb).Store(tb) },
	} {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) { fanOut(b, open(b), n) })
		}
	}
}

func fanOut(b *testing.B, s store.Store, subscribers int) {
	var owed, running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	bus := must(event.NewBus(event.Config{Service: "test", Types: types, Store: s}))
	p := must(projection.New(bus, projection.Config{Name: "names", Concurrency: 4, Handlers: []projection.Handler{
		projection.On(func(context.Context, string, rename) error {
			owed.Done()
			return nil
		}),
	}}))
	require.NoError(b, bus.Transact(ctx, func(ctx context.Context) (err error) {
		for i := 0; i < subscribers && err == nil; i++ {
			err = s.SaveSubscription(ctx, store.Subscription{SubscriptionID: store.SubscriptionID{Projection: "names", Subscriber: strconv.Itoa(i), Key: "w"}})
		}
		return err
	}))
	running.Go(func() { _ = p.Run(ctx) })
	for b.Loop() {
		owed.Add(subscribers)
		must(bus.Publish(ctx, renamed{"w", "a"}))
		owed.Wait()
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*subscribers), "µs/subscriber")
}
