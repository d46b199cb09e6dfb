package event_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/message"
)

// refusing returns a hook that refuses the event with the ID "stuck", while stuck is set.
func refusing(stuck *atomic.Bool) func(context.Context, message.Record) error {
	stuck.Store(true)
	return func(_ context.Context, r message.Record) error {
		if stuck.Load() && header(r, "ce_id") == "stuck" {
			return ack.Permanent(errBoom)
		}
		return nil
	}
}

func TestRelayKilledAfterConfirmation(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var failures atomic.Int32
		var killed atomic.Bool
		out := broker{before: func(_ context.Context, r message.Record) error {
			if header(r, "ce_id") == "A1" && failures.Add(1) <= 2 {
				return errBoom
			}
			return nil
		}, after: func(_ context.Context, r message.Record) error {
			killed.CompareAndSwap(false, header(r, "ce_id") == "A1")
			return nil
		}}
		s := memstore.New()
		first := newRig(t, outbox(faulty{s, func(context.Context, string) error {
			if killed.Load() {
				return errDown
			}
			return nil
		}}, &out)).run()
		pass(time.Second)
		second := newRig(t, outbox(s, &out)).run()
		for _, id := range []string{"A1", "A2", "B1"} {
			second.publish(placed{Key: id[:1]}, event.WithID(id))
		}
		pass(500 * time.Millisecond)
		assert.Equal(t, []string{"B1"}, out.ids())
		pass(time.Minute)
		assert.Equal(t, []string{"B1", "A1", "A2", "A1", "A2"}, out.ids())
		assert.True(t, second.drained())
		assert.Error(t, first.stop())
	})
}

func TestStopHandsRouteOver(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var a, b broker
		s := memstore.New()
		first := newRig(t, outbox(s, &a)).run()
		pass(time.Second)
		second := newRig(t, outbox(s, &b)).run()
		second.publish(placed{})
		pass(time.Minute)
		require.NoError(t, first.stop())
		second.publish(placed{})
		pass(time.Second)
		assert.Equal(t, []int{1, 1}, []int{len(a.ids()), len(b.ids())})
	})
}

func TestRelayNeverGivesUpAndStuckKeyDelaysNoOther(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var stuck atomic.Bool
		out := broker{before: refusing(&stuck)}
		c := outbox(memstore.New(), &out)
		c.Outbox.Poll = time.Second
		r := newRig(t, c)
		r.publish(placed{Key: "a"}, event.WithID("stuck"))
		r.publishAll(200, func(n int) placed { return placed{Key: "a", N: n} })
		other := r.publish(placed{Key: "b"})
		r.run()
		synctest.Wait()
		assert.Equal(t, []string{other}, out.ids())

		pass(20 * time.Minute)
		d := r.status("stuck").Deliveries[0]
		assert.Equal(t, event.Retrying, d.State)
		assert.Equal(t, "boom", d.Err)
		assert.InDelta(t, 27, d.Attempts, 4, "the pauses double up to a minute")
		assert.Len(t, r.history("stuck"), 17, "the history stops growing with every attempt")
		backlog, err := r.Backlog(t.Context())
		require.NoError(t, err)
		assert.Equal(t, map[string]event.Backlog{"out": {Counts: map[event.State]int{event.Pending: 200, event.Retrying: 1}, Age: 20 * time.Minute}}, backlog)

		stuck.Store(false)
		require.NoError(t, r.Retry(t.Context(), "stuck"))
		synctest.Wait()
		require.Len(t, out.ids(), 202)
		assert.Equal(t, "stuck", out.ids()[1])
	})
}

func TestDiscardFreesKey(t *testing.T) {
	bubble(t, func(t *testing.T) {
		out := broker{before: refusing(new(atomic.Bool))}
		r := newRig(t, outbox(memstore.New(), &out)).run()
		r.publish(placed{Key: "a"}, event.WithID("stuck"))
		next := r.publish(placed{Key: "a"})
		synctest.Wait()
		require.NoError(t, r.Discard(t.Context(), "stuck"))
		synctest.Wait()
		assert.Equal(t, []string{next}, out.ids())
		assert.Equal(t, event.Discarded, r.state("stuck"))
		assert.False(t, r.status("stuck").Finished())
		assert.Equal(t, []string{"stored", "failed", "discarded"}, r.history("stuck"))
		assert.ErrorIs(t, r.Discard(t.Context(), "none"), event.ErrNotFound)
		assert.ErrorIs(t, r.Retry(t.Context(), "\xff"), event.ErrNotFound)
	})
}

func TestInternalRouteFinishesOnlyWhenHandled(t *testing.T) {
	bubble(t, func(t *testing.T) {
		r := newRig(t, event.Config{Store: memstore.New(), Types: types(placedType(event.Sent))}).run()
		id := r.publish(placed{})
		synctest.Wait()
		assert.Contains(t, r.status(id).Deliveries[0].Err, "no handler")
		c := counter{failures: 6}
		r.on(c.as("h"))
		pass(5 * time.Minute)
		assert.Equal(t, 7, c.count())
		assert.True(t, r.status(id).Finished())
	})
}

func TestPollingResumesAfterSlowQuery(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var out broker
		slow := time.Now().Add(time.Minute)
		s := gated(func(_ context.Context, call string) error {
			if call == "Pending" && time.Now().Before(slow) {
				<-time.After(time.Until(slow))
			}
			return nil
		})
		newRig(t, outbox(s, &out)).run()
		pass(61 * time.Second)
		newRig(t, outbox(s, &out)).publish(placed{}) // This one only writes.
		pass(2 * time.Second)
		assert.Len(t, out.ids(), 1)
	})
}

// bell is a store.Wakeups for one waiter.
type bell chan error

func (b bell) Notify(context.Context) error {
	select {
	case b <- nil:
	default:
	}
	return nil
}

func (b bell) Wait(ctx context.Context) error {
	select {
	case err := <-b:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

type deaf struct{ bell }

func (deaf) Wait(context.Context) error { return errBoom }

func TestWakeups(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var out broker
		c, wakeups := outbox(memstore.New(), &out), make(bell, 1)
		c.Outbox = event.Outbox{Poll: time.Hour, Lease: 3 * time.Hour, Wakeups: wakeups}
		newRig(t, c).run()
		synctest.Wait()
		c.Outbox.Wakeups = deaf{wakeups}
		writer := newRig(t, c).run()
		wakeups <- errBoom
		pass(time.Minute)
		assert.True(t, writer.Health().Ready, "wake-ups are only a hint")

		require.NoError(t, c.Store.Transact(t.Context(), func(ctx context.Context) error {
			_, err := writer.Publish(ctx, placed{})
			return err
		}))
		synctest.Wait()
		assert.Empty(t, out.ids())
		writer.Wake()
		synctest.Wait()
		assert.Len(t, out.ids(), 1)
	})
}

// watched is a store that says which rows the relay has read.
type watched struct {
	store.Store
	read func(store.Parcel)
}

func (w watched) Pending(ctx context.Context, route string, limit int, yield func(store.Parcel) bool) error {
	return w.Store.Pending(ctx, route, limit, func(p store.Parcel) bool {
		w.read(p)
		return yield(p)
	})
}

func TestLargeEventsAreReadInBounds(t *testing.T) {
	bubble(t, func(t *testing.T) {
		const size, count = 900_000, 100
		var read list[int64]
		flowing := make(chan struct{})
		out := broker{before: func(context.Context, message.Record) error { <-flowing; return nil }}
		r := newRig(t, outbox(watched{memstore.New(), func(p store.Parcel) { read.add(p.Seq) }}, &out))
		entries, err := r.store.Load(t.Context(), r.publish(placed{Pad: strings.Repeat("x", size)}))
		require.NoError(t, err)
		for n := 1; n < count; n++ {
			e := entries[0].Event
			e.ID = fmt.Sprint(n)
			require.NoError(t, r.store.Append(t.Context(), e))
		}
		r.run()
		pass(time.Minute)
		assert.LessOrEqual(t, slices.Max(read.all())*size, int64(32<<20+size))
		close(flowing)
		synctest.Wait()
		assert.Len(t, out.ids(), count, "the relay goes on as room is made, with no poll")
	})
}

func TestDamagedRecordHoldsBackOnlyItsKey(t *testing.T) {
	for name, damaged := range map[string]string{
		"empty": "", "later format": "\x02\x00\x00\x00", "flag": "\x01\x07\x00\x00", "key": "\x01\x00\x09a", "headers": "\x01\x00\x00\x03\x01a\x09{}",
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				var out broker
				r := newRig(t, outbox(memstore.New(), &out))
				e := store.Event{ID: "bad", Type: "placed", Key: "a", Stored: time.Now(), Routes: []string{"out"}, Record: []byte(damaged)}
				require.NoError(t, r.store.Append(t.Context(), e))
				behind, other := r.publish(placed{Key: "a"}), r.publish(placed{Key: "b"})
				r.run()
				synctest.Wait()
				assert.Equal(t, []string{other}, out.ids())
				pass(time.Minute)
				assert.Equal(t, []string{other}, out.ids())
				assert.Contains(t, r.status("bad").Deliveries[0].Err, "damaged")
				assert.Regexp(t, "event_id=bad .*damaged", r.log.String())
				_, err := open(t, r.Bus, e.Record)
				assert.ErrorContains(t, err, "damaged")

				require.NoError(t, r.Discard(t.Context(), "bad"))
				pass(time.Second)
				assert.Equal(t, []string{other, behind}, out.ids())
			})
		})
	}
}

func TestCleanUp(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var purges list[time.Time]
		var failed atomic.Bool
		out := broker{before: refusing(new(atomic.Bool))}
		c := outbox(gated(func(_ context.Context, call string) error {
			if !strings.HasPrefix(call, "Purge") {
				return nil
			}
			assert.Equal(t, "Purge 1000", call)
			if !failed.Swap(true) {
				return errDown
			}
			purges.add(time.Now())
			<-time.After(10 * time.Millisecond)
			return nil
		}), &out)
		c.Types = types(placedType(event.Sent, "out"), event.Type[shipped]{Name: "shipped", Versioned: true})
		c.Outbox = event.Outbox{Retention: time.Hour, Poll: time.Second}
		r := newRig(t, c)
		var old []string
		for range 3500 {
			old = append(old, r.publish(placed{}))
		}
		awaited := []string{r.publish(placed{}, event.WithID("stuck")), r.publish(shipped{}, event.WithKey("followed"))}
		require.NoError(t, c.Store.SaveSubscription(t.Context(), store.Subscription{SubscriptionID: store.SubscriptionID{Key: "followed"}}))
		pass(2 * time.Hour)
		young := r.publish(placed{})
		r.run()
		pass(4 * time.Minute)

		left, err := c.Store.Load(t.Context(), old...)
		require.NoError(t, err)
		assert.Empty(t, left)
		left, err = c.Store.Load(t.Context(), append(awaited, young)...)
		require.NoError(t, err)
		assert.Len(t, left, 3)
		at := purges.all()
		assert.Equal(t, 60*time.Millisecond, at[3].Sub(at[0]), "it rests as long as each batch took")
		assert.Less(t, len(at), 12, "and then for about a minute")
	})
}

func TestNegativeRetentionKeepsAll(t *testing.T) {
	bubble(t, func(t *testing.T) {
		c := outbox(memstore.New(), new(broker))
		c.Outbox.Retention = -1
		r := newRig(t, c).run()
		id := r.publish(placed{})
		pass(2 * time.Minute)
		assert.True(t, r.status(id).Finished())
	})
}

func TestFailingHandlerDelaysNoOtherKeyAndRepeatsNoOtherHandler(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var steady, picky list[placed]
		var cured atomic.Bool
		r := newRig(t, event.Config{Store: memstore.New(), Types: types(placedType(event.Sent))},
			event.On("steady", steady.take),
			event.On("picky", func(ctx context.Context, p placed) error {
				if p.Key == "stuck" && !cured.Load() {
					return errBoom
				}
				return picky.take(ctx, p)
			}))
		r.publish(placed{Key: "stuck"})
		r.publish(placed{Key: "other"})
		r.run()
		synctest.Wait()
		assert.Equal(t, []placed{{Key: "other"}}, picky.all(), "no time has passed")

		pass(10 * time.Second)
		cured.Store(true)
		pass(time.Minute)
		assert.True(t, r.drained())
		assert.Equal(t, []int{2, 2}, []int{steady.count(), picky.count()})
	})
}

func TestCleanUpSparesTheMarksOfAParkedEvent(t *testing.T) {
	bubble(t, func(t *testing.T) {
		good, bad := counter{}, counter{failures: 1}
		c := event.Config{Store: memstore.New(), Types: types(placedType(event.Handled)), Deduplicate: event.Deduplication{InStore: true}}
		c.Outbox.Retry.Attempts, c.Outbox.Retention = 1, time.Second
		r := newRig(t, c, good.as("good"), bad.as("bad")).run()
		id := r.publish(placed{})
		pass(2 * time.Minute)
		require.Equal(t, event.Parked, r.state(id))
		require.NoError(t, r.stop())

		r = newRig(t, c, good.as("good"), bad.as("bad")).run()
		require.NoError(t, r.Retry(t.Context(), id))
		synctest.Wait()
		assert.Equal(t, []int{1, 2}, []int{good.count(), bad.count()})
	})
}

// replaceable is a store whose content a test can swap, as a failover to a replica that lags does.
type replaceable struct{ store.Store }

func TestASuccessIsNotCreditedToAnotherEventWithTheSameSeq(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var steady list[placed]
		s := &replaceable{}
		r := newRig(t, event.Config{Store: s, Types: types(placedType(event.Sent))},
			event.On("steady", steady.take),
			event.On("picky", func(context.Context, placed) error { return errBoom }))
		for n := range 2 {
			s.Store = memstore.New()
			r.publish(placed{N: n})
			r.run()
			pass(10 * time.Second)
			require.NoError(t, r.stop())
		}
		assert.Equal(t, []placed{{N: 0}, {N: 1}}, steady.all())
	})
}
