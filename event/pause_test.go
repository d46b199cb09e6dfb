package event_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/message"
)

func TestPauseStopsInputsAndRelaysOnly(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var out broker
		var handled list[placed]
		in := topicOf()
		c := outbox(memstore.New(), &out)
		c.Inputs, c.Types = inputs{"in": in.Source()}, append(c.Types, event.Type[shipped]{Name: "shipped", Routes: []string{"out", event.Internal}})
		r := newRig(t, c, event.On("h", handled.take), event.On("h", new(list[shipped]).take))
		for round := range 2 { // The first pause comes before Run.
			r.Pause()
			r.Pause()
			in.Append(placedRecord("1", "{}"))
			if round == 0 {
				r.run()
			}
			r.publish(placed{}, event.WithRoutes("out", event.Internal))
			r.publish(shipped{})
			pass(time.Hour)
			assert.Equal(t, []int{2 * round, 2*round + 1}, []int{handled.count(), out.count()})
			health := r.Health()
			assert.True(t, health.Paused && health.Ready && health.Live, "%+v", health)

			r.Resume()
			r.Resume()
			pass(time.Second)
			assert.Equal(t, []int{2*round + 2, 2*round + 2}, []int{handled.count(), out.count()})
			assert.False(t, r.Health().Paused)
		}
		r.Pause()
		require.NoError(t, r.stop())
		r.Resume()
	})
}

func TestPausedRelayKeepsNoRows(t *testing.T) {
	bubble(t, func(t *testing.T) {
		out, s := broker{before: func(context.Context, message.Record) error { <-time.After(time.Second); return nil }}, memstore.New()
		r := newRig(t, outbox(s, &out))
		for _, id := range []string{"1", "2", "3", "4", "5"} {
			r.publish(placed{Key: "k"}, event.WithID(id))
		}
		r.run()
		pass(time.Second / 2)
		r.Pause()
		r.Resume() // It has yet to drain.
		pass(time.Second)
		r.Pause()
		pass(time.Second)
		assert.Equal(t, []string{"1", "2"}, out.ids())

		require.NoError(t, r.Discard(t.Context(), "3"))
		other := newRig(t, outbox(s, &out)).run()
		pass(time.Second / 2) // That is less than a lease.
		require.NoError(t, other.stop())
		r.Resume()
		pass(time.Minute)
		assert.Equal(t, []string{"1", "2", "4", "5"}, out.ids())
	})
}

func TestPauseThatCannotDrainEndsNothing(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var out broker
		r := newRig(t, outbox(memstore.New(), &out)).run()
		pass(time.Second)
		out.down.Store(true)
		id := r.publish(placed{})
		pass(time.Second)
		r.Pause()
		pass(time.Minute)
		out.down.Store(false)
		r.Resume()
		pass(time.Minute)
		assert.Equal(t, []string{id}, out.ids())
		assert.True(t, r.Health().Ready)
	})
}
