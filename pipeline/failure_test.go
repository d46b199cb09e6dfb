package pipeline_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func TestAFailureStopsThePipelineAndIsDeliveredAgain(t *testing.T) {
	topic, sink := memory.Of("numbers", "0", "1", "2", "3", "4", "5", "6", "7", "8", "9"), &fakeSink{}
	read := topology.Read("read", topic.Source(), ints, in)

	err := start(t, read, topology.Map("check", in, out, failOn(5, errBoom)), sink.stage(out)).Wait()
	require.ErrorIs(t, err, errBoom)
	require.EqualError(t, err, `stage "check" failed on memory numbers[0]@5: boom`)
	assert.EqualValues(t, 5, topic.Committed())
	assert.Equal(t, upTo(5), sink.numbers(), "nothing overtakes the message that failed")

	require.NoError(t, start(t, read, topology.Map("check", in, out, identity), sink.stage(out)).Wait())
	assert.Equal(t, upTo(10), sink.numbers())
}

func TestNothingQueuedBehindAFailureOvertakesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, part := finite(100)
		sink := &fakeSink{}
		slow := func(ctx context.Context, n int) (int, error) {
			time.Sleep(time.Millisecond)
			return failOn(5, errBoom)(ctx, n)
		}
		require.ErrorIs(t, start(t, src.stage(), topology.Map("check", in, out, slow).Buffer(200), sink.stage(out)).Wait(), errBoom)
		assert.Equal(t, upTo(5), sink.numbers())
		assert.Equal(t, 5, part.commit())
		assert.Equal(t, ack.Abandoned, part.outcome(t, 6).Status)
	})
}

func TestAFailedMessageGoesNoFurther(t *testing.T) {
	src, part := finite(3)
	sink := &fakeSink{}
	p := start(t, src.stage(),
		topology.Map("second", in, mid, func(_ context.Context, n int) (int, error) { return n, errBoom }).Skip(),
		topology.Map("mask", mid, out, identity), sink.stage(out))
	require.NoError(t, p.Wait())
	assert.Empty(t, sink.all())
	assert.Equal(t, 3, part.commit())
	assert.Equal(t, ack.Skipped, part.outcome(t, 0).Status)
	assert.ErrorIs(t, part.outcome(t, 0).Err, errBoom)
}

func TestAForkSettlesOnceBothBranchesAreDone(t *testing.T) {
	type emit = message.Emitter[int]
	for name, c := range map[string]struct {
		branch func(context.Context, msg, emit) error
		want   ack.Status
	}{
		"fails":   {func(context.Context, msg, emit) error { return errBoom }, ack.Failed},
		"filters": {func(context.Context, msg, emit) error { return nil }, ack.Succeeded},
		"emits":   {func(ctx context.Context, m msg, out emit) error { return out.Emit(ctx, m) }, ack.Succeeded},
	} {
		bubble(t, name, func(t *testing.T) {
			src, part := finite(1)
			fork, proceed := topology.NewBroadcast[int]("fork"), make(chan struct{})
			p := start(t, topology.Read("read", src, ints, fork),
				topology.Consume("a", fork, func(_ context.Context, m msg) error {
					s := m.StageAck()
					s.Ack()
					s.Ack()
					return nil
				}),
				topology.Process("b", fork, out, func(ctx context.Context, m msg, out emit) error {
					<-proceed
					return c.branch(ctx, m, out)
				}).Buffer(1),
				new(fakeSink).stage(out))
			time.Sleep(time.Second)
			part.locked(func() { assert.Empty(t, part.outcomes) })
			close(proceed)
			assert.Equal(t, c.want == ack.Failed, p.Wait() != nil)
			assert.Equal(t, c.want, part.outcome(t, 0).Status)
		})
	}
}

func TestAHandlerThatOverrunsGetsFreshContextsAndThenADeadLetter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, part := finite(1)
		sink, letters, calls := &fakeSink{}, &fakeSink{}, 0
		overrun := func(ctx context.Context, m msg, out message.Emitter[int]) error {
			calls++
			assert.NoError(t, ctx.Err())
			assert.NoError(t, out.Emit(ctx, m))
			time.Sleep(60 * time.Millisecond)
			return nil
		}
		require.NoError(t, start(t, src.stage(), sink.stage(out),
			topology.Process("slow", in, out, overrun).Timeout(50*time.Millisecond).Retry(topology.Backoff{}).DeadLetter(letters)).Wait())
		assert.Equal(t, 3, calls)
		assert.Empty(t, sink.all(), "a failed attempt leaves no output")
		require.Len(t, letters.all(), 1)
		assert.Equal(t, "3", header(letters.all()[0], topology.HeaderAttempts))
		assert.ErrorIs(t, part.outcome(t, 0).Err, context.DeadlineExceeded)
	})
}

func TestATimeoutDoesNotCountOrCancelDownstreamWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, part := finite(2)
		forward := func(ctx context.Context, m msg, out message.Emitter[int]) error { return out.Emit(ctx, m) }
		require.NoError(t, start(t, src.stage(),
			topology.Process("quick", in, out, forward).Timeout(time.Second),
			topology.Consume("slow", out, func(ctx context.Context, _ msg) error {
				time.Sleep(time.Minute)
				return ctx.Err()
			})).Wait())
		assert.Equal(t, 2, part.commit())
	})
}

func TestADownstreamFailureNeverShowsInEmit(t *testing.T) {
	for name, fail := range map[string]func() error{"error": func() error { return errBoom }, "panic": func() error { panic(errBoom) }} {
		bubble(t, name, func(t *testing.T) {
			src, _ := finite(1)
			err := start(t, src.stage(),
				topology.Process("split", in, out, func(ctx context.Context, m msg, out message.Emitter[int]) error {
					assert.NoError(t, out.Emit(ctx, message.Child(m, 1)))
					assert.NoError(t, out.Emit(ctx, message.Child(m, 2)))
					return nil
				}),
				topology.Consume("end", out, func(context.Context, msg) error { return fail() })).Wait()
			require.ErrorIs(t, err, errBoom)
			stageErr, _ := errors.AsType[*ack.StageError](err)
			assert.Equal(t, "end", stageErr.Stage)
		})
	}
}

func TestRetriesFollowTheSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, _ := finite(1)
		var at []time.Time
		err := start(t, src.stage(), topology.Consume("end", in, func(context.Context, msg) error {
			at = append(at, time.Now())
			return errBoom
		}).Retry(topology.Backoff{Attempts: 4, Initial: time.Second, Max: 5 * time.Second, Factor: 3})).Wait()
		require.ErrorContains(t, err, "after 4 attempts")
		for i, want := range []time.Duration{time.Second, 3 * time.Second, 5 * time.Second} {
			assert.InDelta(t, want*9/10, at[i+1].Sub(at[i]), float64(want/10))
		}
	})
}

func TestAnOutageSpendsNoAttemptsAndDeadLettersNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, part := finite(3)
		sink, letters, back := &fakeSink{}, &fakeSink{}, time.Now().Add(time.Hour)
		p := start(t, src.stage(), sink.stage(out), topology.Defaults().Retry(topology.Backoff{Attempts: 2}).DeadLetter(letters),
			topology.Map("call", in, out, func(_ context.Context, n int) (int, error) {
				if time.Now().Before(back) {
					return 0, errDown
				}
				return n, nil
			}))
		time.Sleep(30 * time.Minute)
		h := p.Health()
		assert.False(t, h.Ready)
		assert.True(t, h.Live)
		assert.Equal(t, `stage "call" is waiting: down`, h.Reason)
		require.NoError(t, p.Wait())
		assert.Equal(t, upTo(3), sink.numbers())
		assert.Empty(t, letters.all())
		assert.Equal(t, 3, part.commit())
	})
}

func TestRedeliveryReturnsTheMessageAndGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topic, sink, failures := memory.Of("numbers", "0", "1", "2"), &fakeSink{}, 0
		p := start(t, topology.Read("read", topic.Source(), ints, in), sink.stage(out),
			topology.Map("flaky", in, out, func(_ context.Context, n int) (int, error) {
				if n == 1 && failures < 2 {
					failures++
					return 0, errBoom
				}
				return n, nil
			}).Redeliver())
		require.NoError(t, p.Wait())
		assert.Equal(t, []int{0, 2, 1}, sink.numbers())
		assert.EqualValues(t, 2, p.Stats().Stage("flaky").Redelivered)
	})
}

func TestAnUnavailableNackIsNeverSkipped(t *testing.T) {
	src, part := finite(1)
	err := start(t, src.stage(), topology.Consume("async", in, func(_ context.Context, m msg) error {
		go m.StageAck().Nack(errDown)
		return nil
	}).Skip()).Wait()
	require.ErrorIs(t, err, errDown)
	assert.Zero(t, part.commit())
}

func TestMisuseLeavesTheInputUncommittedWhateverThePolicy(t *testing.T) {
	var kept msg
	for want, misuse := range map[string]func(context.Context, message.Emitter[int]) error{
		"already settled": func(ctx context.Context, out message.Emitter[int]) error { return out.Emit(ctx, kept) },
		"declare it with AlsoTo": func(ctx context.Context, out message.Emitter[int]) error {
			return topology.To(mid, out).Emit(ctx, message.New(1))
		},
	} {
		bubble(t, want, func(t *testing.T) {
			src, part := finite(2)
			err := start(t, src.stage(), new(fakeSink).stage(out),
				topology.Process("careless", in, out, func(ctx context.Context, m msg, out message.Emitter[int]) error {
					if m.Payload == 0 {
						kept = m
					} else {
						assert.ErrorContains(t, misuse(ctx, out), want)
					}
					return nil
				}).Skip()).Wait()
			require.ErrorContains(t, err, want)
			assert.Equal(t, 1, part.commit())
		})
	}
}

func TestAnAttemptThatFailsDoesNotLoseTheOtherParentsOfItsOutput(t *testing.T) {
	src, part := finite(2)
	var (
		first msg
		held  *ack.Staged
	)
	err := start(t, src.stage(), new(fakeSink).stage(out),
		topology.Process("join", in, out, func(ctx context.Context, m msg, out message.Emitter[int]) error {
			if m.Payload == 0 {
				first, held = m, m.StageAck()
				return nil
			}
			assert.NoError(t, out.Emit(ctx, message.Join(1, first.Envelope, m.Envelope)))
			held.Ack()
			return ack.Permanent(errBoom)
		}).Retry(topology.Backoff{}).Skip()).Wait()
	require.ErrorContains(t, err, "cannot commit fake numbers[0]@0")
	assert.Zero(t, part.commit())
}

func TestPanicsOutsideHandlersAreErrorsToo(t *testing.T) {
	end := func(f func(msg)) topology.Stage[int] {
		return topology.Consume("end", in, func(_ context.Context, m msg) error {
			f(m)
			return nil
		})
	}
	for want, stage := range map[string]topology.Stage[int]{
		"key function: panic: boom":        end(func(msg) {}).Concurrency(2).Key(func(int) string { panic(errBoom) }),
		"settlement callback: panic: boom": end(func(m msg) { m.OnSettled(func(ack.Outcome) { panic(errBoom) }) }),
		"runtime.Goexit":                   end(func(msg) { runtime.Goexit() }),
	} {
		bubble(t, want, func(t *testing.T) {
			src, _ := finite(3)
			assert.ErrorContains(t, start(t, src.stage(), stage).Wait(), want)
		})
	}
}

func TestLogsNameFailuresButNoPayload(t *testing.T) {
	var log logs
	topic := memory.Of("cards", "4111111111111111")
	require.NoError(t, startWith(t, pipeline.Config{Logger: log.logger()}, topology.Read("read", topic.Source(), ints, in),
		topology.Consume("check", in, func(context.Context, msg) error { return errBoom }).Skip()).Wait())
	assert.Contains(t, log.String(), `msg="message skipped" stage=check origin="memory cards[0]@0" attempts=1 error=boom`)
	assert.NotContains(t, log.String(), "4111")
}
