package event_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/message"
)

func TestAttributesArriveByEveryWay(t *testing.T) {
	for name, kind := range map[string]event.Type[placed]{
		"internal": placedType(event.None), "internal outbox": placedType(event.Sent),
		"broker": placedType(event.None, "out"), "broker outbox": placedType(event.Sent, "out"),
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				var got list[event.Event[placed]]
				topic := memory.NewTopic("t")
				r := newRig(t, event.Config{
					Types: types(kind), Store: memstore.New(), Routes: routes{"out": topic.Sink()}, Inputs: inputs{"in": topic.Source()},
				}, event.OnEvent("h", got.take)).run()
				at, meta := time.Date(2020, 1, 2, 3, 4, 5, 6, time.UTC), map[string]string{"Tenant": "é\x00", "empty": ""}
				r.publish(placed{Key: "a"}, event.WithID("id"), event.WithKey("k"), event.WithProcessID("p"), event.WithTime(at), event.WithExtensions(meta))
				pass(time.Second)
				now, id := time.Now(), r.publish(placed{Key: "b"})
				pass(time.Second)

				all := got.all()
				require.Len(t, all, 2)
				assert.Equal(t, event.Attributes{ID: "id", Type: "placed", Source: "orders", ProcessID: "p", Key: "k", Time: at, Extensions: meta}, all[0].Attributes)
				assert.Equal(t, placed{Key: "a"}, all[0].Payload)
				assert.Equal(t, event.Attributes{ID: id, Type: "placed", Source: "orders", Key: "b", Time: all[1].Time}, all[1].Attributes)
				assert.True(t, now.Equal(all[1].Time))
				assert.NoError(t, uuid.Validate(id))
			})
		})
	}
}

func TestPublishRefuses(t *testing.T) {
	r := newRig(t, event.Config{MaxBytes: 1000, Store: memstore.New(), Types: types(placedType(event.Sent), event.Type[shipped]{Name: "s", Versioned: true})})
	refused := func(want string, e any, options ...event.Option) {
		t.Helper()
		_, err := r.Publish(t.Context(), e, options...)
		assert.ErrorContains(t, err, want)
		assert.True(t, ack.IsPermanent(err), want)
	}
	refused("not an event", nil)
	refused("not an event", &placed{})
	refused("ID is empty", placed{}, event.WithID(""))
	refused("not UTF-8", placed{}, event.WithID("\xff"))
	refused("the key has 256 bytes", placed{Key: strings.Repeat("k", 256)})
	refused("extension's name", placed{}, event.WithExtensions(map[string]string{"": "v"}))
	refused("years", placed{}, event.WithTime(time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)))
	refused("there is no route", placed{}, event.WithRoutes("nowhere"))
	refused("needs a key", shipped{})
	refused("MaxBytes", placed{Pad: strings.Repeat("x", 1000)})
	assert.True(t, r.drained())

	r.publish(placed{}, event.WithID("once"))
	_, err := r.Publish(t.Context(), placed{}, event.WithID("once"))
	assert.ErrorIs(t, err, store.ErrExists)
}

func TestResultForEachRoute(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var badTries, flakyTries atomic.Int32
		bad := broker{before: func(context.Context, message.Record) error { badTries.Add(1); return errBoom }}
		flaky := broker{before: func(context.Context, message.Record) error {
			if flakyTries.Add(1) < 3 {
				return errBoom
			}
			return nil
		}}
		r := newRig(t, event.Config{Routes: routes{"bad": &bad, "flaky": &flaky}}).run()
		result, err := r.Publish(t.Context(), placed{}, event.WithRoutes("bad", "flaky", event.Internal))
		assert.ErrorIs(t, err, errBoom)
		require.Len(t, result.Routes, 3)
		assert.ErrorIs(t, result.Routes[0].Err, errBoom)
		assert.Equal(t, event.RouteResult{Route: "flaky"}, result.Routes[1])
		assert.ErrorIs(t, result.Routes[2].Err, event.ErrNoHandler)
		assert.EqualValues(t, 3, badTries.Load())
		assert.Equal(t, []string{result.ID}, flaky.ids())

		_, err = r.Publish(t.Context(), placed{}, event.WithRoutes())
		assert.ErrorContains(t, err, "no route")
	})
}

func TestFailureOfSubmitIsLogged(t *testing.T) {
	bubble(t, func(t *testing.T) {
		bad := broker{before: func(context.Context, message.Record) error { return ack.Permanent(assert.AnError) }}
		r := newRig(t, event.Config{Routes: routes{"bad": &bad}}, event.On("h", func(context.Context, placed) error { return errBoom })).run()
		p, err := r.Submit(t.Context(), placed{Pad: "secret"}, event.WithRoutes(event.Internal, "bad"))
		require.NoError(t, err)
		_, err = r.Submit(t.Context(), shipped{})
		require.NoError(t, err)
		pass(time.Minute)
		for _, want := range []string{p.ID(), "boom", assert.AnError.Error(), event.ErrNoHandler.Error()} {
			assert.Contains(t, r.log.String(), want)
		}
		assert.NotContains(t, r.log.String(), "secret")
		_, err = p.Wait(t.Context())
		assert.ErrorIs(t, err, errBoom)
	})
}

func TestEventOutlivesItsPublishersContext(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var got list[error]
		r := newRig(t, event.Config{}, event.On("h", func(ctx context.Context, _ placed) error {
			<-time.After(time.Minute)
			return got.take(ctx, ctx.Err())
		})).run()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := r.Publish(ctx, placed{})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		pass(time.Hour)
		assert.Equal(t, []error{nil}, got.all())
	})
}

func TestBeforePublish(t *testing.T) {
	r := newRig(t, event.Config{Store: memstore.New(), Types: types(placedType(event.Sent)), BeforePublish: []func(context.Context, *event.Event[any]) error{
		func(_ context.Context, e *event.Event[any]) error {
			e.ProcessID, e.Type, e.Version = "p", "other", 7
			switch e.Key {
			case "refuse":
				return errBoom
			case "swap":
				e.Payload = shipped{}
			}
			return nil
		},
	}})
	e := r.status(r.publish(placed{})).Event
	assert.Equal(t, []any{"p", "placed", int64(0)}, []any{e.ProcessID, e.Type, e.Version})
	_, err := r.Publish(t.Context(), placed{Key: "refuse"})
	assert.ErrorIs(t, err, errBoom)
	_, err = r.Publish(t.Context(), placed{Key: "swap"})
	assert.ErrorContains(t, err, "payload's type")
}

func TestGuarantees(t *testing.T) {
	for name, g := range map[string]event.Guarantee{"none": event.None, "recorded": event.Recorded, "sent": event.Sent} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				var out broker
				c := outbox(memstore.New(), &out)
				c.Types = types(placedType(g, "out"))
				r := newRig(t, c).run()
				pass(time.Second + time.Millisecond)
				result, err := r.Publish(t.Context(), placed{})
				require.NoError(t, err)
				assert.Equal(t, []event.RouteResult{{Route: "out", Queued: g == event.Sent}}, result.Routes)
				synctest.Wait()
				if _, err = r.Status(t.Context(), result.ID); g == event.None {
					assert.ErrorIs(t, err, event.ErrNotFound)
				} else {
					assert.True(t, r.status(result.ID).Finished())
				}

				inTransaction := func(id string, end error) error {
					return r.Transact(t.Context(), func(ctx context.Context) error {
						return r.Transact(ctx, func(ctx context.Context) error {
							result, err := r.Publish(ctx, placed{}, event.WithID(id))
							require.NoError(t, err)
							assert.True(t, result.Routes[0].Queued)
							return end
						})
					})
				}
				assert.ErrorIs(t, inTransaction("rolled back", errBoom), errBoom)
				assert.NoError(t, inTransaction("committed", nil))
				synctest.Wait()
				assert.Equal(t, []string{result.ID, "committed"}, out.ids(), "the commit wakes the relay, with no time passing")
			})
		})
	}
}

func TestVersionsCountByKey(t *testing.T) {
	kind := placedType(event.None)
	kind.Versioned = true
	r := newRig(t, event.Config{Store: memstore.New(), Types: types(kind)})
	var versions []int64
	for _, key := range []string{"a", "a", "b", "a"} {
		result, err := r.Publish(t.Context(), placed{Key: key})
		require.NoError(t, err)
		assert.Empty(t, result.Routes)
		assert.Equal(t, result.Version, r.status(result.ID).Event.Version)
		versions = append(versions, result.Version)
	}
	assert.Equal(t, []int64{1, 2, 1, 3}, versions)
}
