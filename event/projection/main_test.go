package projection_test

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/event/projection"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/sqltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	renamed struct{ Key, Name string }
	moved   struct{ Key string }
	plain   struct{}

	rename       = event.Event[renamed]
	subscription = projection.Subscription
)

var types = []event.AnyType{
	event.Type[renamed]{Name: "renamed", Versioned: true, Key: func(e renamed) string { return e.Key }},
	event.Type[moved]{Name: "moved", Versioned: true, Key: func(e moved) string { return e.Key }},
	event.Type[plain]{Name: "plain"},
}

// fixture is a bus on an empty store.
type fixture struct {
	t     *testing.T
	ctx   context.Context
	bus   *event.Bus
	store store.Store

	mu    sync.Mutex
	names map[string][]string // what note has seen, by subscriber
}

func setUp(t *testing.T, s store.Store) *fixture {
	bus, err := event.NewBus(event.Config{Service: "test", Types: types, Store: s})
	require.NoError(t, err)
	return &fixture{t: t, ctx: t.Context(), bus: bus, store: s, names: map[string][]string{}}
}

// eachStore runs a test on every store that is at hand.
func eachStore(t *testing.T, test func(*testing.T, *fixture)) {
	t.Run("memory", func(t *testing.T) { test(t, setUp(t, memstore.New())) })
	sqltest.Each(t, func(t *testing.T, db sqltest.DB) { test(t, setUp(t, db.Store(t))) })
}

// project returns a projection with one handler. It polls too seldom to matter, unless told otherwise.
func (f *fixture) project(config projection.Config, handle func(context.Context, string, rename) error) *projection.Projection {
	config.Name, config.Poll = cmp.Or(config.Name, "names"), cmp.Or(config.Poll, time.Hour)
	config.Handlers = append(config.Handlers, projection.On(handle))
	config.Pipeline.Logger = cmp.Or(config.Pipeline.Logger, slog.New(slog.NewTextHandler(f.t.Output(), nil)))
	p, err := projection.New(f.bus, config)
	require.NoError(f.t, err)
	return p
}

func (f *fixture) run(p *projection.Projection) {
	done := make(chan error)
	go func() { done <- p.Run(f.ctx) }()
	f.t.Cleanup(func() { assert.NoError(f.t, <-done) })
}

func (f *fixture) note(_ context.Context, subscriber string, e rename) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.names[subscriber] = append(f.names[subscriber], e.Payload.Name)
	return nil
}

func (f *fixture) seen(subscriber string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.names[subscriber])
}

func (f *fixture) await(subscriber string, n int) {
	f.t.Helper()
	require.Eventually(f.t, func() bool { return len(f.seen(subscriber)) >= n }, time.Minute, 5*time.Millisecond)
}

func (f *fixture) publish(events ...any) {
	for _, e := range events {
		_, err := f.bus.Publish(f.ctx, e)
		require.NoError(f.t, err)
	}
}

func (f *fixture) subscribe(p *projection.Projection, subscriber, key string, types ...string) {
	require.NoError(f.t, p.Subscribe(f.ctx, subscription{Subscriber: subscriber, Key: key, Types: types}))
}

func (f *fixture) step(p *projection.Projection) int {
	f.t.Helper()
	n, err := p.Step(f.ctx)
	require.NoError(f.t, err)
	return n
}

func (f *fixture) status(p *projection.Projection, subscriber, key string) projection.Status {
	f.t.Helper()
	s, err := p.Status(f.ctx, subscriber, key)
	require.NoError(f.t, err)
	return s
}

func (f *fixture) stored(key string) []store.Event {
	events, err := f.store.Versions(f.ctx, key, 0, 1000)
	require.NoError(f.t, err)
	return events
}
