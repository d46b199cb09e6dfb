package event_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func TestNewBusNamesFaults(t *testing.T) {
	type kind = event.Type[placed]
	only := func(k event.AnyType) func(*event.Config) { return func(c *event.Config) { c.Types = types(k) } }
	for want, change := range map[string]func(*event.Config){
		"Config.Service must not be empty": func(c *event.Config) { c.Service = "" },
		"contain a comma":                  func(c *event.Config) { c.Service = "a,b" },
		"the limit is 255":                 func(c *event.Config) { c.Service = strings.Repeat("x", 256) },
		"is reserved":                      func(c *event.Config) { c.Routes[event.Internal] = new(broker) },
		"has no sink":                      func(c *event.Config) { c.Routes["c"] = nil },
		"has no source":                    func(c *event.Config) { c.Inputs = inputs{"in": nil} },
		"Config.Receipts":                  func(c *event.Config) { c.Receipts = "c" },
		"InStore needs":                    func(c *event.Config) { c.Store, c.Deduplicate.InStore = nil, true },
		"TTL":                              func(c *event.Config) { c.Deduplicate.InMemory = topology.Deduplication{MaxKeys: 1} },
		"negative":                         func(c *event.Config) { c.Concurrency = -1 },
		"Factor":                           func(c *event.Config) { c.Outbox.Retry.Factor = -2 },
		"three times":                      func(c *event.Config) { c.Outbox.Poll = time.Minute },
		"registered twice":                 func(c *event.Config) { c.Types = types(kind{Name: "a"}, event.Type[shipped]{Name: "a"}) },
		"set Config.Store":                 func(c *event.Config) { c.Store, c.Types = nil, types(placedType(event.Recorded)) },
		"Config.Types is nil":              only(nil),
		"its Name":                         only(kind{}),
		"are reserved":                     only(kind{Name: "braid.receipt"}),
		"an interface":                     only(event.Type[error]{Name: "a"}),
		"no such Guarantee":                only(placedType(9)),
		"no codec":                         only(kind{Name: "a", Format: "text/csv"}),
		"there is no route":                only(placedType(event.None, "c")),
		"named twice":                      only(placedType(event.None, "a", "a")),
		"needs Consumers":                  only(placedType(event.Handled, "a")),
		"need the Guarantee Handled":       only(kind{Name: "a", Consumers: []string{"x"}}),
		"one external route":               only(kind{Name: "a", Guarantee: event.Handled, Routes: []string{"a", "b"}, Consumers: []string{"x"}}),
	} {
		c := event.Config{Service: "orders", Store: memstore.New(), Routes: routes{"a": new(broker), "b": new(broker)}}
		change(&c)
		_, err := event.NewBus(c)
		assert.ErrorContains(t, err, want)
	}
}

func TestWithoutStore(t *testing.T) {
	r, ctx := newRig(t, event.Config{}), t.Context()
	_, status := r.Status(ctx, "a")
	_, backlog := r.Backlog(ctx)
	errs := []error{status, backlog, r.Retry(ctx, "a"), r.Discard(ctx, "a"), r.Transact(ctx, nil)}
	for _, err := range r.Events(ctx, event.Query{}) {
		errs = append(errs, err)
	}
	require.Len(t, errs, 6)
	for _, err := range errs {
		assert.ErrorContains(t, err, "no store")
	}
}

func TestRunAndRunAgain(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var got list[placed]
		r := newRig(t, event.Config{Store: memstore.New()}, event.On("h", got.take))
		assert.False(t, r.Health().Ready)
		go func() {
			_, err := r.Publish(t.Context(), placed{N: 1})
			assert.NoError(t, err, "a direct send waits for Run")
		}()
		synctest.Wait()
		r.run()
		synctest.Wait()
		assert.Equal(t, pipeline.Health{Ready: true, Live: true}, r.Health())
		assert.ErrorContains(t, r.Run(t.Context()), "running already")

		require.NoError(t, r.stop())
		_, err := r.Publish(t.Context(), placed{N: 2})
		assert.ErrorIs(t, err, pipeline.ErrStopped)
		r.run()
		synctest.Wait()
		r.publish(placed{N: 3})
		assert.Equal(t, []placed{{N: 1}, {N: 3}}, got.all())
	})
}

func TestFiniteInputEndsAlone(t *testing.T) {
	bubble(t, func(t *testing.T) {
		r := newRig(t, event.Config{Inputs: inputs{"in": memory.Of("in").Source()}}).run()
		pass(time.Second)
		assert.Equal(t, pipeline.Health{Ready: true, Live: true}, r.Health())
	})
}

func TestBrokerDownAtStartSparesOtherRoutes(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var down, up broker
		var got list[placed]
		down.down.Store(true)
		r := newRig(t, event.Config{
			Store: memstore.New(), Routes: routes{"down": &down, "up": &up},
			Types: types(placedType(event.Sent, "down", "up", event.Internal), event.Type[shipped]{Name: "shipped", Routes: []string{"up"}}),
		}, event.On("h", got.take)).run()
		direct, id := r.publish(shipped{}), r.publish(placed{})
		pass(time.Minute)
		assert.Equal(t, []string{direct, id}, up.ids())
		assert.Len(t, got.all(), 1)
		health := r.Health()
		assert.True(t, health.Live && !health.Ready)
		assert.Contains(t, health.Reason, "route down")

		down.down.Store(false)
		pass(time.Minute)
		assert.Equal(t, []string{id}, down.ids())
		assert.True(t, r.Health().Ready)
	})
}

func TestStopDuringBrokerOutage(t *testing.T) {
	for name, fromStart := range map[string]bool{"from the start": true, "later": false} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				var out broker
				out.down.Store(fromStart)
				r := newRig(t, outbox(memstore.New(), &out)).run()
				pass(time.Second)
				out.down.Store(true)
				id := r.publish(placed{})
				pass(time.Minute)
				assert.Equal(t, fromStart, r.stop() == nil, "Run names what it has abandoned")
				assert.Equal(t, event.Delivery{EventID: id, Route: "out", State: event.Pending}, r.status(id).Deliveries[0])

				out.down.Store(false)
				r.run()
				pass(time.Second)
				assert.Equal(t, []string{id}, out.ids())
			})
		})
	}
}

func TestDatabaseOutage(t *testing.T) {
	for name, outage := range map[string]func(context.Context) error{
		"refuses": func(context.Context) error { return errDown },
		"fails":   func(context.Context) error { return errBoom },
		"hangs":   func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				var db, out broker // The database goes down at the first send.
				out.after = func(context.Context, message.Record) error { db.down.Store(true); return nil }
				r := newRig(t, outbox(gated(func(ctx context.Context, _ string) error {
					if db.down.Load() {
						return outage(ctx)
					}
					return nil
				}), &out)).run()
				id := r.publish(placed{})
				pass(2 * time.Minute)
				assert.Len(t, out.ids(), 1, "it is not sent again while its outcome is unrecorded")
				assert.ErrorContains(t, r.stop(), "record deliveries")

				out.after = nil
				db.down.Store(false)
				r.run()
				pass(time.Minute)
				assert.Equal(t, []string{id, id}, out.ids())
				assert.True(t, r.drained())
			})
		})
	}
}

func TestInFlightHoldsPublishersBack(t *testing.T) {
	_, err := event.NewBus(event.Config{Service: "orders", InFlight: -1})
	assert.ErrorContains(t, err, "negative")
	bubble(t, func(t *testing.T) {
		release := make(chan struct{})
		r := newRig(t, event.Config{InFlight: 3}, event.On("h", func(context.Context, placed) error { <-release; return nil })).run()
		var taken atomic.Int32
		go func() {
			for range 10 {
				_, err := r.Submit(t.Context(), placed{})
				assert.NoError(t, err)
				taken.Add(1)
			}
		}()
		pass(time.Second)
		assert.EqualValues(t, 3, taken.Load())
		close(release)
		pass(time.Second)
		assert.EqualValues(t, 10, taken.Load())
	})
}
