package pipeline_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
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

func TestWithheldOutputsDoNotOvertakeAFailure(t *testing.T) {
	for _, mode := range []string{"fused", "buffered"} {
		bubble(t, mode, func(t *testing.T) {
			src, _ := finite(1)
			var done []int
			c := topology.Consume("c", out, func(_ context.Context, m msg) error {
				if m.Payload == 1 {
					return errBoom
				}
				done = append(done, m.Payload)
				return nil
			})
			if mode == "buffered" {
				c = c.Buffer(8)
			}
			_ = start(t, src.stage(), topology.Process("p", in, out, func(ctx context.Context, m msg, e message.Emitter[int]) error {
				for i := range 4 {
					_ = e.Emit(ctx, message.Child(m, i))
				}
				return nil
			}).Retry(topology.Backoff{}), c).Wait()
			assert.Equal(t, []int{0}, done)
		})
	}
}

func TestAHandlerCanPaceItselfByItsChildrensOutcomes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, sink := &fakeSource{}, &fakeSink{}
		ready(t, src.stage(), topology.Process("p", in, out, func(ctx context.Context, m msg, e message.Emitter[int]) error {
			window := make(chan struct{}, 4)
			for i := range 10 {
				select {
				case window <- struct{}{}:
				case <-ctx.Done():
					return ctx.Err()
				}
				c := message.Child(m, i)
				c.OnSettled(func(ack.Outcome) { <-window })
				if err := e.Emit(ctx, c); err != nil {
					return err
				}
			}
			return nil
		}), sink.stage(out))
		src.assign(&partition{}).deliver(0)
		time.Sleep(time.Hour)
		assert.Equal(t, upTo(10), sink.numbers())
	})
}
