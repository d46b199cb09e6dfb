package pipeline_test

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func TestAnInletsFailureGoesToItsCallerAlone(t *testing.T) {
	inlet, sink := topology.NewInlet("http", in), &fakeSink{}
	stages := []topology.AnyStage{inlet, topology.Map("check", in, out, failOn(1, errBoom)), sink.stage(out)}
	for range 2 { // it serves one pipeline after another
		p := start(t, stages...)
		outcome, err := inlet.Send(t.Context(), message.New(1))
		require.EqualError(t, err, `stage "check" failed on a message sent to "http": boom`)
		assert.Equal(t, ack.Failed, outcome.Status)

		_, err = inlet.Send(t.Context(), message.New(2).WithKey([]byte("k")))
		require.NoError(t, err)
		require.ErrorContains(t, start(t, stages...).Wait(), "still running")

		p.Stop()
		require.NoError(t, p.Wait())
		_, err = inlet.Send(t.Context(), message.New(3))
		require.ErrorIs(t, err, pipeline.ErrStopped)
	}
	assert.Equal(t, []int{2, 2}, sink.numbers())
	assert.Equal(t, []byte("k"), sink.all()[0].Key)
}

func TestAnInletsDeadLetterIsItsPayload(t *testing.T) {
	inlet, letters := topology.NewInlet("http", in), &fakeSink{}
	start(t, inlet, topology.Consume("check", in, func(context.Context, msg) error { return errBoom }).DeadLetter(letters))
	outcome, err := inlet.Send(t.Context(), message.New(7))
	require.NoError(t, err)
	assert.Equal(t, ack.DeadLettered, outcome.Status)
	assert.Equal(t, []int{7}, letters.numbers())
}

func TestAnInletWaitsOnlyAsLongAsItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inlet, k := topology.NewInlet("http", in), &keeper{}
		send := func(n int) error {
			_, err := inlet.Send(within(t, time.Second), message.New(n))
			return err
		}
		require.ErrorContains(t, send(0), "has not started")

		p := ready(t, inlet.InFlight(1, 0), k.stage())
		require.ErrorContains(t, send(1), "outcome is unknown")
		require.ErrorIs(t, send(2), context.DeadlineExceeded, "it is full")
		k.ack(1)
		p.Pause()
		require.ErrorIs(t, send(3), context.DeadlineExceeded, "it is paused")
		assert.Equal(t, 1, k.count())

		p.Resume()
		sent, err := inlet.Submit(t.Context(), message.New(4))
		require.NoError(t, err)
		p.Stop()
		outcome, err := sent.Wait(t.Context())
		require.NoError(t, err)
		assert.Equal(t, ack.Abandoned, outcome.Status)
		require.ErrorIs(t, p.Wait(), ack.ErrAbandoned)
	})
}

func TestGoexitBehindAnInletStopsThePipeline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inlet := topology.NewInlet("inlet", in)
		ready(t, inlet, topology.Consume("c", in, func(_ context.Context, m msg) error {
			if m.Payload == 0 {
				runtime.Goexit()
			}
			return nil
		}))
		_, _ = inlet.Send(t.Context(), message.New(0))
		synctest.Wait()
		_, err := inlet.Send(within(t, time.Hour), message.New(1))
		assert.ErrorIs(t, err, pipeline.ErrStopped)
	})
}

type badJSON struct{}

func (badJSON) MarshalJSON() ([]byte, error) { panic("bug") }

func TestAPanicInMakingADeadLetterFailsTheMessage(t *testing.T) {
	ch := topology.NewChannel[badJSON]("bad")
	inlet := topology.NewInlet("inlet", ch)
	start(t, inlet, topology.Write("w", ch, codec.JSON[badJSON](), &fakeSink{}).DeadLetter(&fakeSink{}))
	_, err := inlet.Send(t.Context(), message.New(badJSON{}))
	assert.ErrorContains(t, err, "cannot be dead-lettered: panic: bug")
}

func TestAFullInletAdmitsOneForEachThatFinishesInAnyOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, total = 8, 300
		inlet, k := topology.NewInlet("inlet", in), &keeper{}
		p := ready(t, inlet.InFlight(limit, 0), k.stage())
		var open []int
		for n := range total {
			go func() {
				sent, err := inlet.Submit(t.Context(), message.New(n))
				if assert.NoError(t, err) && n%3 == 0 { // A caller that waits wakes the inlet too.
					_, _ = sent.Wait(t.Context())
				}
			}()
			synctest.Wait()
			if n >= limit {
				require.Equal(t, n, k.count(), "it is full")
				i := n * n % 7 % limit // often the oldest
				k.ack(open[i])
				open = slices.Delete(open, i, i+1)
				synctest.Wait()
			}
			require.Equal(t, n+1, k.count())
			open = append(open, n)
		}

		p.Stop()
		for _, n := range slices.Backward(open) {
			synctest.Wait()
			k.staged(n).Ack()
		}
		ended := make(chan error, 1)
		go func() { ended <- p.Wait() }()
		synctest.Wait()
		require.Len(t, ended, 1, "the last to finish ends the drain")
		require.NoError(t, <-ended)
	})
}

func TestSendersThatOutnumberAnInletsRoomAllGetThrough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inlet := topology.NewInlet("inlet", in)
		ready(t, inlet.InFlight(3, 0), topology.Consume("c", in, func(context.Context, msg) error {
			runtime.Gosched()
			return nil
		}).Concurrency(3).Unordered())
		var senders sync.WaitGroup
		for range 8 {
			senders.Go(func() {
				for n := range 500 {
					_, err := inlet.Submit(within(t, time.Second), message.New(n))
					assert.NoError(t, err)
				}
			})
		}
		senders.Wait()
	})
}
