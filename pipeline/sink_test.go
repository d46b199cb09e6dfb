package pipeline_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

func TestAPipelinedSinkRepeatsOnlyWhatFailedAndInOrder(t *testing.T) {
	for seed := range uint64(20) {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, flights := rand.New(rand.NewPCG(seed, 0)), 0
			sink := &fakeSink{flight: func(_ context.Context, batch []connector.Write) error {
				flights++
				time.Sleep(time.Millisecond)
				for i := r.IntN(2 * len(batch)); i < len(batch); i++ { // the connection breaks here
					batch[i].Err = errDown
				}
				return nil
			}}
			src, part := finite(1000)
			p := start(t, src.stage(), sink.stage(in))
			require.NoError(t, p.Wait())
			assert.Equal(t, upTo(1000), sink.numbers())
			assert.Equal(t, 1000, part.commit())
			assert.EqualValues(t, 1000, p.Stats().Stage("write").Succeeded)
			assert.Less(t, flights, 100)
		})
	}
}

func TestOneRefusedWriteIsDeadLetteredAlone(t *testing.T) {
	for _, whole := range []bool{false, true} {
		bubble(t, fmt.Sprint("whole batch refused ", whole), func(t *testing.T) {
			src, part := finite(50)
			failed := topology.NewChannel[topology.Failed[int]]("failed")
			sink := &fakeSink{flight: func(_ context.Context, batch []connector.Write) error {
				time.Sleep(time.Millisecond)
				for i, w := range batch {
					if number(w.Value) == 17 {
						if batch[i].Err = ack.Permanent(errBoom); whole {
							return batch[i].Err
						}
					}
				}
				return nil
			}}
			var letters []int
			p := start(t, src.stage(), sink.stage(in).DeadLetterTo(failed),
				topology.Consume("letters", failed, func(_ context.Context, m message.Message[topology.Failed[int]]) error {
					letters = append(letters, m.Payload.Input)
					return nil
				}))
			require.NoError(t, p.Wait())
			assert.Equal(t, slices.Delete(upTo(50), 17, 18), sink.numbers())
			assert.Equal(t, []int{17}, letters)
			assert.Equal(t, 50, part.commit())
			assert.EqualValues(t, 49, p.Stats().Stage("write").Succeeded)
		})
	}
}

func TestASinksTimeoutCoversTheConfirmation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, _ := finite(1)
		err := start(t, src.stage(), (&fakeSink{flight: never}).stage(in).Timeout(time.Second).Retry(topology.Backoff{})).Wait()
		require.ErrorContains(t, err, "after 3 attempts: timed out after 1s")
	})
}

func TestASlowSinkHoldsBackAnEndlessFork(t *testing.T) {
	for name, sink := range map[string]*fakeSink{
		"one at a time": {write: func(ctx context.Context, _ *connector.Write) error { return never(ctx, nil) }},
		"pipelined":     {flight: never},
	} {
		bubble(t, name, func(t *testing.T) {
			src, _ := finite(1)
			var emitted atomic.Int64
			p := start(t, src.stage(), sink.stage(out).Buffer(1024),
				topology.Process("endless", in, out, func(ctx context.Context, _ msg, out message.Emitter[int]) error {
					for {
						if err := out.Emit(ctx, message.New(0)); err != nil {
							return err
						}
						emitted.Add(1)
					}
				}))
			time.Sleep(10 * time.Minute)
			assert.LessOrEqual(t, emitted.Load(), int64(1024+2*64))
			assert.True(t, p.Health().Live, "it is the destination that is slow")
			p.Stop()
			require.ErrorIs(t, p.Wait(), ack.ErrAbandoned)
		})
	}
}

func TestAConcurrentPipelinedSinkKeepsAKeyInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, part := finite(20)
		part.key = func(int) []byte { return []byte("k") }
		sink := &fakeSink{flight: func(ctx context.Context, batch []connector.Write) error {
			return takes(time.Duration(20-number(batch[0].Value))*time.Millisecond)(ctx, batch)
		}}
		require.NoError(t, start(t, src.stage(), sink.stage(in).Concurrency(4)).Wait())
		assert.Equal(t, upTo(20), sink.numbers())
	})
}

// hostedSink is a sink whose test speaks for it to the host.
type hostedSink struct {
	fakeSink
	host   connector.Host
	linger time.Duration
}

func (s *hostedSink) Info() connector.Info {
	info := s.fakeSink.Info()
	info.Linger = s.linger
	return info
}

func (s *hostedSink) Open(_ context.Context, h connector.Host) (connector.Writer, error) {
	s.host = h
	return s, nil
}

func TestATimeoutInAReportedOutageDeadLettersNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, sink, letters := &fakeSource{}, &hostedSink{fakeSink: fakeSink{flight: never}}, &fakeSink{}
		ready(t, src.stage(), topology.Write("write", in, ints, sink),
			topology.Defaults().Timeout(time.Second).Retry(topology.Backoff{}).DeadLetter(letters))
		sink.host.Report(errDown)
		src.assign(&partition{}).deliver(0, 1, 2)
		settle()
		assert.Empty(t, letters.numbers())
	})
}

func TestASinkThatHasFailedIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, part := finite(3)
		sink := &hostedSink{}
		sink.flight = func(context.Context, []connector.Write) error {
			sink.host.Fail(errBoom)
			return errDown
		}
		require.EqualError(t, start(t, src.stage(), topology.Write("write", in, ints, sink).Skip()).Wait(), `stage "write": boom`)
		assert.Zero(t, part.commit())
	})
}

func TestAnIdleSinkLingersForAFullerBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sizes []int
		src, sink := &fakeSource{}, &hostedSink{linger: time.Second}
		sink.flight = func(_ context.Context, batch []connector.Write) error {
			sizes = append(sizes, len(batch))
			return nil
		}
		p := ready(t, src.stage(), topology.Write("write", in, ints, sink))
		part := src.assign(&partition{})
		for range 3 {
			time.Sleep(300 * time.Millisecond)
			part.deliver(0)
		}
		settle()
		part.deliver(upTo(64)...)
		time.Sleep(10 * time.Millisecond)
		assert.Equal(t, 67, part.commit(), "a full batch does not wait")
		p.Stop()
		require.NoError(t, p.Wait())
		assert.Equal(t, []int{3, 64}, sizes)
	})
}

func TestARevocationInterruptsAWriteThatNobodyWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := &fakeSource{}
		sink := &fakeSink{flight: func(ctx context.Context, batch []connector.Write) error {
			if number(batch[0].Value) == 0 {
				return never(ctx, batch)
			}
			return nil
		}}
		ready(t, src.stage(), sink.stage(in))
		stuck, other := src.assign(&partition{}), src.assign(&partition{id: 1})
		stuck.deliver(0)
		settle()
		other.deliver(1)
		stuck.Revoke(within(t, time.Second))
		settle()
		assert.Equal(t, []int{1}, sink.numbers())
	})
}
