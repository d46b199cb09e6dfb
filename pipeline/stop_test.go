package pipeline_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func TestAStopWaitsForARunningHandlerUntilTheDeadline(t *testing.T) {
	run := func(t *testing.T, deadline time.Duration) (*partition, *fakeSink, error) {
		src, part := finite(10)
		letters := &fakeSink{}
		p := startWith(t, pipeline.Config{DrainTimeout: deadline}, src.stage(),
			topology.Consume("slow", in, func(ctx context.Context, _ msg) error {
				select {
				case <-time.After(500 * time.Millisecond):
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			}).DeadLetter(letters))
		synctest.Wait()
		p.Stop()
		return part, letters, p.Wait()
	}
	bubble(t, "finished and committed", func(t *testing.T) {
		part, _, err := run(t, 5*time.Second)
		require.NoError(t, err)
		assert.Equal(t, 1, part.commit(), "the intake stopped within the batch")
	})
	bubble(t, "abandoned, not dead-lettered", func(t *testing.T) {
		part, letters, err := run(t, 50*time.Millisecond)
		require.ErrorIs(t, err, ack.ErrAbandoned)
		require.ErrorContains(t, err, `fake numbers[0]@0, 50ms old, is in the handler of stage "slow"`)
		assert.Zero(t, part.commit())
		assert.Empty(t, letters.all())
		assert.Equal(t, ack.Abandoned, part.outcome(t, 0).Status)
	})
}

func TestAHandlerThatReturnsNilWhenCancelledCommitsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, part := finite(1)
		p := start(t, src.stage(), topology.Consume("sloppy", in, func(ctx context.Context, _ msg) error {
			<-ctx.Done()
			return nil
		}))
		synctest.Wait()
		p.Stop()
		require.ErrorIs(t, p.Wait(), ack.ErrAbandoned)
		assert.Zero(t, part.commit())
		assert.Equal(t, ack.Abandoned, part.outcome(t, 0).Status)
	})
}

func TestCancellingTheContextDrainsTheQueues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type key struct{}
		ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, "kept"))
		src, part := finite(50)
		top, err := topology.New(src.stage(), topology.Consume("slow", in, func(ctx context.Context, _ msg) error {
			time.Sleep(time.Millisecond)
			assert.Equal(t, "kept", ctx.Value(key{}))
			return ctx.Err()
		}).Concurrency(2).Buffer(50))
		require.NoError(t, err)
		time.AfterFunc(3*time.Millisecond, cancel)
		require.NoError(t, pipeline.Run(ctx, top))
		assert.Equal(t, 50, part.commit())
	})
}

func TestAHandlerThatIgnoresItsContextIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, _ := finite(1)
		release := make(chan struct{})
		defer close(release)
		p := start(t, src.stage(), topology.Consume("deaf", in, func(context.Context, msg) error {
			<-release
			return nil
		}))
		synctest.Wait()
		began := time.Now()
		p.Stop()
		require.ErrorContains(t, p.Wait(), `stage "deaf" has not returned`)
		assert.Equal(t, 25*time.Second, time.Since(began), "the default drain and close timeouts")
		assert.Equal(t, 1, src.closes)
	})
}

func TestAStagedAckThatIsNeverCompletedIsAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, part := finite(1)
		var forgotten *ack.Staged
		p := start(t, src.stage(), topology.Consume("forgetful", in, func(_ context.Context, m msg) error {
			forgotten = m.StageAck()
			return nil
		}))
		synctest.Wait()
		p.Stop()
		require.ErrorContains(t, p.Wait(), `staged acknowledgement of stage "forgetful"`)
		forgotten.Ack()
		assert.Equal(t, ack.Abandoned, part.outcome(t, 0).Status)
		assert.Zero(t, part.commit())
	})
}

func TestAStopWithAnUnconfirmedWriteSaysThatItsOutcomeIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, part := finite(3)
		sink := &fakeSink{flight: never}
		p := start(t, src.stage(), sink.stage(in))
		synctest.Wait()
		p.Stop()
		require.ErrorContains(t, p.Wait(), "outcome of the unconfirmed writes is unknown")
		assert.Zero(t, part.commit())
		assert.Equal(t, 1, sink.closes)
	})
}

func TestStoppingIsPromptAtAnyPointOfTheStart(t *testing.T) {
	prompt := func(t *testing.T, p *pipeline.Pipeline) error {
		began := time.Now()
		p.Stop()
		p.Stop()
		err := p.Wait()
		assert.Zero(t, time.Since(began))
		assert.ErrorIs(t, p.WaitReady(t.Context()), pipeline.ErrStopped)
		return err
	}
	bubble(t, "before the start", func(t *testing.T) {
		src := &fakeSource{}
		top, err := topology.New(src.stage(), new(fakeSink).stage(in))
		require.NoError(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		require.NoError(t, prompt(t, pipeline.Start(ctx, top, pipeline.Config{})))
		assert.Nil(t, src.feed)
	})
	for name, open := range map[string]func(context.Context) error{
		"while dialling": func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		},
		"between refused connections": func(context.Context) error { return errDown },
	} {
		bubble(t, name, func(t *testing.T) {
			src, sink := &fakeSource{open: open}, &fakeSink{}
			p := start(t, src.stage(), sink.stage(in))
			time.Sleep(time.Hour)
			assert.False(t, p.Health().Ready)
			assert.True(t, p.Health().Live)
			require.NoError(t, prompt(t, p))
			assert.Equal(t, []int{0, 1}, []int{src.closes, sink.closes})
		})
	}
	bubble(t, "after the second of three connectors failed", func(t *testing.T) {
		sink, second, third := &fakeSink{}, &fakeSource{open: func(context.Context) error { return errBoom }}, &fakeSource{}
		p := start(t, topology.Read("second", second, ints, in), topology.Read("third", third, ints, in), sink.stage(in))
		synctest.Wait()
		require.ErrorIs(t, prompt(t, p), errBoom)
		assert.Equal(t, []int{1, 0, 0}, []int{sink.closes, second.closes, third.closes})
	})
}

func TestAReadErrorStopsThePipelineAfterTheDrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, part, reads := &fakeSource{}, &partition{}, 0
		src.read = func(context.Context) error {
			switch reads++; reads {
			case 1:
				src.assign(part).deliver(0, 1)
				return nil
			case 2:
				return errDown
			}
			return errBoom
		}
		require.EqualError(t, start(t, src.stage(), new(fakeSink).stage(in)).Wait(), `stage "read": boom`)
		assert.Equal(t, 2, part.commit())
		assert.Equal(t, 1, src.closes)
	})
}

func TestRunWithoutATopologyIsAnError(t *testing.T) {
	assert.ErrorContains(t, pipeline.Run(t.Context(), nil), "topology.New")
}

func TestSlowKeysStayWithinTheBuffer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := &fakeSource{}
		p := ready(t, src.stage(), topology.Consume("slow", in, func(context.Context, msg) error {
			time.Sleep(1500 * time.Millisecond)
			return nil
		}).Concurrency(4).Buffer(4))
		src.assign(&partition{key: func(n int) []byte { return []byte{byte(n % 2)} }}).deliver(upTo(50000)...)
		settle()
		p.Stop()
		assert.NoError(t, p.Wait())
	})
}

func TestASlowStageDrainsUnderTheDefaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := &fakeSource{}
		p := ready(t, src.stage(), topology.Consume("slow", in, func(context.Context, msg) error {
			time.Sleep(500 * time.Millisecond)
			return nil
		}).Concurrency(16))
		src.assign(&partition{}).deliver(upTo(5000)...)
		settle()
		p.Stop()
		assert.NoError(t, p.Wait())
	})
}
