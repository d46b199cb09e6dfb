package event_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/topology"
)

// counter is a handler that fails its first calls.
type counter struct {
	calls    atomic.Int32
	failures int32
}

func (c *counter) as(name string) event.Handler {
	return event.On(name, func(context.Context, placed) error {
		if c.calls.Add(1) <= c.failures {
			return errBoom
		}
		return nil
	})
}

func (c *counter) count() int { return int(c.calls.Load()) }

func TestSubscribeAddsAllOrNone(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var c counter
		r := newRig(t, event.Config{}).run()
		for _, bad := range []event.Handler{c.as("h"), c.as(""), c.as(strings.Repeat("x", 256)), event.On("x", new(list[int]).take), {}} {
			_, err := r.Subscribe(c.as("h"), bad)
			assert.Error(t, err)
		}
		_, err := r.Publish(t.Context(), placed{})
		assert.ErrorIs(t, err, event.ErrNoHandler)
	})
}

func TestHandlersComeAndGoWhileRunning(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var steady, guest counter
		r := newRig(t, event.Config{}, steady.as("steady")).run()
		remove := r.on(guest.as("guest"))
		r.publish(placed{})
		remove()
		r.publish(placed{})
		again := r.on(guest.as("guest"))
		remove() // It does not touch the new handler of that name.
		r.publish(placed{})
		again()
		assert.Equal(t, 2, guest.count())

		var wg sync.WaitGroup
		for i := range 4 {
			wg.Go(func() {
				for range 100 {
					remove := r.on(guest.as(fmt.Sprint(i)))
					r.publish(placed{})
					remove()
				}
			})
		}
		wg.Wait()
		assert.Equal(t, 403, steady.count())
	})
}

func TestHandlerFailures(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var good counter
		var calls atomic.Int32
		r := newRig(t, event.Config{Timeout: time.Second}, event.On("bad", func(ctx context.Context, p placed) error {
			switch calls.Add(1); p.Key {
			case "permanent":
				return ack.Permanent(errBoom)
			case "panic":
				panic("oops")
			case "slow":
				<-ctx.Done()
				return ctx.Err()
			case "outage":
				if calls.Load() < 10 {
					return errDown
				}
				return ack.Permanent(errBoom)
			}
			return errBoom
		}), good.as("good")).run()
		for key, want := range map[string]struct {
			calls int32
			text  string
		}{"plain": {3, `handler "bad"`}, "permanent": {1, "boom"}, "panic": {3, "oops"}, "slow": {3, "deadline"}, "outage": {10, "boom"}} {
			calls.Store(0)
			good.calls.Store(0)
			_, err := r.Publish(t.Context(), placed{Key: key})
			assert.ErrorContains(t, err, want.text, key)
			assert.Equal(t, want.calls, calls.Load(), key)
			assert.Equal(t, 1, good.count(), key)
		}
	})
}

func TestConcurrencyLimitAndOrder(t *testing.T) {
	for _, limit := range []int{1, 4} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				var now atomic.Int32
				var atOnce list[int32]
				var got list[placed]
				in := topicOf()
				r := newRig(t, event.Config{Concurrency: limit, Inputs: inputs{"in": in.Source()}}, event.On("h", func(ctx context.Context, p placed) error {
					atOnce.add(now.Add(1))
					defer now.Add(-1)
					<-time.After(time.Duration(1+p.N*7%5) * time.Millisecond)
					return got.take(ctx, p)
				})).run()
				for n := range 200 {
					_, err := r.Submit(t.Context(), placed{Key: fmt.Sprint("own", n%7), N: n})
					require.NoError(t, err)
					foreign := placedRecord(fmt.Sprint(n), fmt.Sprintf(`{"key":"in%d","n":%d}`, n%7, n))
					foreign.Key = fmt.Append(nil, n%7)
					in.Append(foreign)
				}
				pass(time.Minute)
				assert.EqualValues(t, limit, slices.Max(atOnce.all()))
				assert.Len(t, got.all(), 400)
				last := map[string]int{}
				for _, p := range got.all() {
					assert.GreaterOrEqual(t, p.N, last[p.Key])
					last[p.Key] = p.N
				}
			})
		})
	}
}

// chain has each placed publish fanOut shipped, each of which publishes the next lower, down to 0.
func chain(r *rig, fanOut int, last func(event.Event[shipped]) error) {
	r.on(event.On("first", func(ctx context.Context, p placed) error {
		<-time.After(time.Second)
		for range fanOut {
			result, err := r.Publish(ctx, shipped{p.N})
			if err != nil {
				return err
			}
			assert.True(r.t, result.Routes[0].Queued)
		}
		return nil
	}), event.OnEvent("next", func(ctx context.Context, e event.Event[shipped]) error {
		if e.Payload.N == 0 {
			return last(e)
		}
		_, err := r.Publish(ctx, shipped{e.Payload.N - 1})
		return err
	}))
}

func TestHandlersPublish(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var processes list[string]
		r := newRig(t, event.Config{}).run()
		chain(r, 5000, func(e event.Event[shipped]) error { return processes.take(t.Context(), e.ProcessID) })
		r.publish(placed{N: 1}, event.WithProcessID("saga"))
		assert.Len(t, processes.all(), 5000, "the first event waits for all that follow from it")
		assert.Equal(t, []string{"saga"}, slices.Compact(processes.all()))
	})
}

func TestHandlersPublishWhileStopping(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var out broker
		in := topicOf(placedRecord("1", `{"n":3}`))
		r := newRig(t, event.Config{Routes: routes{"out": &out}, Inputs: inputs{"in": in.Source()}})
		chain(r, 1, func(event.Event[shipped]) error {
			_, err := r.Publish(t.Context(), shipped{}, event.WithRoutes("out"))
			return err
		})
		p, err := r.run().Submit(t.Context(), placed{N: 3})
		require.NoError(t, err)
		synctest.Wait()
		require.NoError(t, r.stop())
		_, err = p.Wait(t.Context())
		assert.NoError(t, err)
		assert.Len(t, out.ids(), 2)
		assert.EqualValues(t, 1, in.Committed())
	})
}

func TestFailureOfHandlersEventFailsItsCause(t *testing.T) {
	bubble(t, func(t *testing.T) {
		r := newRig(t, event.Config{}).run()
		chain(r, 1, func(event.Event[shipped]) error { return errBoom })
		_, err := r.Publish(t.Context(), placed{N: 2})
		assert.ErrorIs(t, err, errBoom)
		_, err = r.Publish(t.Context(), placed{N: -1})
		assert.ErrorContains(t, err, "1000 events in a row")
		assert.Less(t, len(err.Error()), 2000, "the text does not grow with the chain")
	})
}

func TestPublishWithContextOfHandlerThatHasReturned(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var kept list[context.Context]
		r := newRig(t, event.Config{}, event.On("h", func(ctx context.Context, _ placed) error { return kept.take(ctx, ctx) })).run()
		r.publish(placed{})
		result, err := r.Publish(kept.all()[0], placed{})
		require.NoError(t, err)
		assert.False(t, result.Routes[0].Queued)
	})
}

var deduplications = map[string]event.Deduplication{
	"in memory": {InMemory: topology.Deduplication{TTL: time.Hour}},
	"in store":  {InStore: true},
}

func TestDeduplicationRemembersOnlySuccess(t *testing.T) {
	for name, d := range deduplications {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				good, bad := counter{}, counter{failures: 3}
				in := topicOf()
				r := newRig(t, event.Config{Deduplicate: d, Store: memstore.New(), Inputs: inputs{"in": in.Source()}}, good.as("good"), bad.as("bad")).run()
				_, err := r.Publish(t.Context(), placed{}, event.WithID("1"))
				assert.ErrorIs(t, err, errBoom)
				r.publish(placed{}, event.WithID("1"))
				r.publish(placed{}, event.WithID("1"))
				assert.Equal(t, []int{1, 4}, []int{good.count(), bad.count()})

				in.Append(placedRecord("1", "{}"), placedRecord("1", "{}"), record("{}", "ce_id", "1", "ce_type", "placed", "ce_source", "other"))
				pass(time.Second)
				assert.Equal(t, 3, good.count(), "an ID counts within its source")
			})
		})
	}
}

type everyInstance struct{ connector.Source }

func (s everyInstance) Info() connector.Info {
	info := s.Source.Info()
	info.EveryInstance = true
	return info
}

func TestDeduplicationInStoreAcrossInstances(t *testing.T) {
	for every, want := range map[bool]int{false: 1, true: 2} {
		t.Run(fmt.Sprint("every instance ", every), func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				var c counter
				s := memstore.New()
				for range 2 {
					source := topicOf(placedRecord("1", "{}")).Source()
					if every {
						source = everyInstance{source}
					}
					newRig(t, event.Config{Deduplicate: event.Deduplication{InStore: true}, Store: s, Inputs: inputs{"in": source}}, c.as("h")).run()
				}
				pass(time.Second)
				assert.Equal(t, want, c.count())
			})
		})
	}
}

func TestHandlerInStorePublishesOnce(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var got list[shipped]
		r, attempt := newRig(t, event.Config{Deduplicate: event.Deduplication{InStore: true}, Store: memstore.New()}, event.On("last", got.take)), 0
		r.on(event.On("first", func(ctx context.Context, _ placed) error {
			attempt++
			_, err := r.Publish(ctx, shipped{attempt})
			switch attempt {
			case 1:
				return errBoom
			case 2:
				panic("oops")
			}
			return err
		}))
		r.run().publish(placed{})
		pass(time.Second)
		assert.Equal(t, []shipped{{3}}, got.all())
	})
}
