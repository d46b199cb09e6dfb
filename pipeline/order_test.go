package pipeline_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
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

func assertOrderedByKey(t *testing.T, numbers []int, keys int) {
	t.Helper()
	last := map[int]int{}
	for _, n := range numbers {
		if before, ok := last[n%keys]; ok && before >= n {
			require.Failf(t, "out of order", "%d came after %d", n, before)
		}
		last[n%keys] = n
	}
}

func TestOrderSurvivesDelaysAndRetries(t *testing.T) {
	const n, keys = 100_000, 100
	for _, workers := range []int{1, 16} {
		bubble(t, fmt.Sprint(workers, " workers"), func(t *testing.T) {
			src, part := finite(n)
			part.key = func(n int) []byte { return []byte{byte(n % keys)} }
			sink, first := &fakeSink{}, topology.NewChannel[int]("first")
			stage := func(id uint64, in, out topology.Channel[int]) topology.Stage[int] {
				tried := make([]bool, n)
				return topology.Map(out.Name(), in, out, func(_ context.Context, n int) (int, error) {
					switch roll := hash(id, uint64(n)) % 100; {
					case roll < 3:
						time.Sleep(time.Duration(roll+1) * time.Millisecond)
					case roll < 5 && !tried[n]:
						tried[n] = true
						return 0, errBoom
					}
					return n, nil
				}).Concurrency(workers).Retry(topology.Backoff{Initial: time.Millisecond})
			}
			require.NoError(t, start(t, src.stage(), stage(1, in, first), stage(2, first, mid).Buffer(64),
				stage(3, mid, out).Key(func(n int) string { return fmt.Sprint(n % keys) }), sink.stage(out)).Wait())
			require.Len(t, sink.all(), n)
			assert.Equal(t, workers == 1, slices.IsSorted(sink.numbers()))
			assertOrderedByKey(t, sink.numbers(), keys)
		})
	}
}

func TestOnlyEqualKeysTakeTurns(t *testing.T) {
	same := func(int) []byte { return []byte("k") }
	for name, c := range map[string]struct {
		key       func(int) []byte
		unordered bool
		rounds    time.Duration
	}{
		"one key":    {key: same, rounds: 16},
		"many keys":  {key: func(n int) []byte { return []byte{byte(n)} }, rounds: 2},
		"no key":     {rounds: 2},
		"un-ordered": {key: same, unordered: true, rounds: 2},
	} {
		bubble(t, name, func(t *testing.T) {
			src, part := finite(16)
			part.key = c.key
			stage := topology.Consume("wait", in, func(context.Context, msg) error {
				time.Sleep(time.Minute)
				return nil
			}).Concurrency(8)
			if c.unordered {
				stage = stage.Unordered()
			}
			began := time.Now()
			require.NoError(t, start(t, src.stage(), stage).Wait())
			assert.Equal(t, c.rounds, time.Since(began)/time.Minute)
		})
	}
}

func TestEmitsFromSeveralGoroutinesDoNotOverlapDownstream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, _ := finite(5)
		total := 0 // the race detector guards it
		require.NoError(t, start(t, src.stage(),
			topology.Process("scatter", in, out, func(ctx context.Context, m msg, out message.Emitter[int]) error {
				late := m.StageAck()
				go func() {
					defer late.Ack()
					assert.NoError(t, out.Via(late).Emit(ctx, message.New(1)))
				}()
				var wg sync.WaitGroup
				for range 4 {
					wg.Go(func() { assert.NoError(t, out.Emit(ctx, message.Child(m, 1))) })
				}
				wg.Wait()
				return nil
			}),
			topology.Consume("sum", out, func(_ context.Context, m msg) error {
				time.Sleep(time.Millisecond)
				total += m.Payload
				return nil
			})).Wait())
		assert.Equal(t, 25, total)
	})
}

func TestAPipelinedSinkRepeatsFailedWritesInOrder(t *testing.T) {
	for seed := range uint64(20) {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			// A connection that confirms in order, and at times breaks with all that is on it.
			type write struct {
				record message.Record
				done   connector.Confirmation
			}
			var (
				mu     sync.Mutex
				wire   []write
				broken bool
				sink   = &fakeSink{}
				r      = rand.New(rand.NewPCG(seed, 0))
			)
			sink.write = func(_ context.Context, w *connector.Write) error {
				time.Sleep(100 * time.Microsecond)
				mu.Lock()
				defer mu.Unlock()
				if broken {
					broken = false
					return errDown
				}
				wire = append(wire, write{recordOf(w), w.Later()})
				return nil
			}
			src, part := finite(500)
			p := start(t, src.stage(), sink.stage(in))
			for part.commit() < 500 {
				time.Sleep(time.Millisecond)
				mu.Lock()
				for _, w := range wire {
					if broken = broken || r.IntN(40) == 0; broken {
						w.done.Done(errDown)
					} else {
						sink.keep(w.record)
						w.done.Done(nil)
					}
				}
				wire = nil
				mu.Unlock()
			}
			require.NoError(t, p.Wait())
			assert.Equal(t, upTo(500), sink.numbers(), "each once, and in order")
			assert.EqualValues(t, 500, p.Stats().Stage("write").Succeeded)
		})
	}
}

func TestOneRefusedWriteIsDeadLetteredAlone(t *testing.T) {
	src, part := finite(50)
	sink, letters := &fakeSink{}, &fakeSink{}
	sink.write = func(_ context.Context, w *connector.Write) error {
		if number(w.Value) == 17 {
			go w.Later().Done(ack.Permanent(errBoom))
		} else {
			sink.keep(recordOf(w))
			go w.Later().Done(nil)
		}
		return nil
	}
	p := start(t, src.stage(), sink.stage(in).DeadLetter(letters))
	require.NoError(t, p.Wait())
	assert.Len(t, sink.all(), 49)
	assert.Equal(t, []int{17}, letters.numbers())
	assert.Equal(t, 50, part.commit())
	assert.EqualValues(t, 49, p.Stats().Stage("write").Succeeded)
}

func TestASinksTimeoutCoversTheConfirmation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, _ := finite(1)
		var writes atomic.Int32
		silent := &fakeSink{write: func(_ context.Context, w *connector.Write) error {
			writes.Add(1)
			w.Later()
			return nil
		}}
		err := start(t, src.stage(), silent.stage(in).Timeout(time.Second).Retry(topology.Backoff{})).Wait()
		require.ErrorContains(t, err, "after 3 attempts: timed out after 1s")
		assert.EqualValues(t, 3, writes.Load())
	})
}

func TestASlowSinkHoldsBackAnEndlessFork(t *testing.T) {
	for name, c := range map[string]struct {
		write func(context.Context, *connector.Write) error
		most  int64
	}{
		"blocked": {func(ctx context.Context, _ *connector.Write) error {
			<-ctx.Done()
			return ctx.Err()
		}, 1024},
		"never confirming": {func(_ context.Context, w *connector.Write) error {
			w.Later()
			return nil
		}, 1<<17 + 1025},
	} {
		bubble(t, name, func(t *testing.T) {
			src, _ := finite(1)
			var emitted atomic.Int64
			p := start(t, src.stage(), (&fakeSink{write: c.write}).stage(out).Buffer(1024),
				topology.Process("endless", in, out, func(ctx context.Context, _ msg, out message.Emitter[int]) error {
					for {
						if err := out.Emit(ctx, message.New(0)); err != nil {
							return err
						}
						emitted.Add(1)
					}
				}))
			time.Sleep(10 * time.Minute)
			assert.LessOrEqual(t, emitted.Load(), c.most)
			assert.True(t, p.Health().Live, "it is the destination that is slow")
			p.Stop()
			require.ErrorIs(t, p.Wait(), ack.ErrAbandoned)
		})
	}
}
