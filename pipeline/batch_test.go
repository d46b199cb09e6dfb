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

type batch = message.Batch[int]

// batches is a batch sink that keeps what it is given.
type batches struct {
	mu   sync.Mutex
	seen [][]int
}

func (s *batches) stage(b topology.Batching) topology.Stage[int] {
	return topology.ConsumeBatch("store", in, b, func(_ context.Context, b batch) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.seen = append(s.seen, b.Payloads())
		return nil
	})
}

func (s *batches) all() [][]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func sum(_ context.Context, b batch) (total int, _ error) {
	for _, m := range b.Messages {
		total += m.Payload
	}
	return total, nil
}

func TestABatchIsCompleteByCountBytesOrTime(t *testing.T) {
	parity := func(n int) []byte { return []byte{byte(n % 2)} }
	for name, c := range map[string]struct {
		batching    topology.Batching
		full, timed [][]int
	}{
		"count":   {topology.Batching{Count: 2}, [][]int{{1, 22}, {333, 4}}, [][]int{{5}}},
		"bytes":   {topology.Batching{Bytes: 4}, [][]int{{1, 22}, {333, 4}}, [][]int{{5}}},
		"time":    {topology.Batching{}, nil, [][]int{{1, 22, 333, 4, 5}}},
		"per key": {topology.Batching{Count: 3, PerKey: true}, [][]int{{1, 333, 5}}, [][]int{{22, 4}}},
	} {
		bubble(t, name, func(t *testing.T) {
			src, sink := &fakeSource{}, &batches{}
			ready(t, src.stage(), sink.stage(c.batching))
			part := src.assign(&partition{key: parity})
			part.deliver(1, 22, 333, 4, 5)
			time.Sleep(99 * time.Millisecond)
			assert.Equal(t, c.full, sink.all())
			time.Sleep(10 * time.Millisecond)
			assert.Equal(t, slices.Concat(c.full, c.timed), sink.all())
			assert.Equal(t, 5, part.commit())
		})
	}
}

func TestABatchHoldsItsParentsUntilItsOutputHasSettled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, k := &fakeSource{}, &keeper{}
		ready(t, topology.Read("read", src, ints, mid), topology.Batch("sum", mid, in, topology.Batching{Count: 3}, sum), k.stage())
		a, b := src.assign(&partition{id: 0}), src.assign(&partition{id: 1})
		a.deliver(1, 2)
		b.deliver(4)
		settle()
		assert.Equal(t, []int{0, 0}, []int{a.commit(), b.commit()})
		k.ack(7)
		assert.Equal(t, []int{2, 1}, []int{a.commit(), b.commit()})
	})
}

func TestABatchFlushesWhenNoMoreCanCome(t *testing.T) {
	patient := topology.Batching{Count: 100, Wait: 24 * time.Hour}
	bubble(t, "the in-flight limit is smaller, and the source ends", func(t *testing.T) {
		src, part := finite(95)
		sink, began := &batches{}, time.Now()
		require.NoError(t, start(t, src.stage().InFlight(10, 0), sink.stage(patient)).Wait())
		assert.Less(t, time.Since(began), time.Second)
		assert.Equal(t, upTo(95), slices.Concat(sink.all()...))
		assert.Equal(t, 95, part.commit())
	})
	bubble(t, "a partition is revoked, and then the pipeline stops", func(t *testing.T) {
		src, sink := &fakeSource{}, &batches{}
		p := ready(t, src.stage(), sink.stage(patient))
		a, b := src.assign(&partition{id: 0}), src.assign(&partition{id: 1})
		a.deliver(1)
		b.deliver(2)
		time.Sleep(time.Hour)
		assert.True(t, p.Health().Live, "it waits as it was told to")
		a.Revoke(within(t, time.Second))
		b.deliver(3)
		settle()
		assert.Equal(t, []int{1, 1}, []int{a.commit(), b.commit()})
		p.Stop()
		require.NoError(t, p.Wait())
		assert.Equal(t, [][]int{{1, 2}, {3}}, sink.all())
	})
}

func TestTheMessagesOfALostPartitionLeaveTheBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, proceed, sink := &fakeSource{}, make(chan struct{}), &fakeSink{}
		ready(t, src.stage(), sink.stage(out), topology.Batch("sum", in, out, topology.Batching{}, func(ctx context.Context, b batch) (int, error) {
			<-proceed
			return sum(ctx, b)
		}))
		lost, kept := src.assign(&partition{id: 0}), src.assign(&partition{id: 1})
		kept.deliver(1)
		settle()
		lost.deliver(10)
		kept.deliver(100)
		settle()
		lost.Revoke(within(t, 0))
		close(proceed)
		settle()
		assert.Equal(t, []int{1, 100}, sink.numbers())
		assert.Equal(t, []int{0, 2}, []int{lost.commit(), kept.commit()})
	})
}

func TestOneBadMessageOfABatchIsDeadLetteredAlone(t *testing.T) {
	for name, fail := range map[string]func(b batch, i int) error{
		"failed alone": func(b batch, i int) error {
			b.Fail(i, errBoom)
			return nil
		},
		"permanent for the batch": func(batch, int) error { return ack.Permanent(errBoom) },
		"unmarked for the batch":  func(batch, int) error { return errBoom },
		"a panic":                 func(batch, int) error { panic(errBoom) },
	} {
		bubble(t, name, func(t *testing.T) {
			src, part := finite(50)
			sink, letters := &fakeSink{}, &fakeSink{}
			p := start(t, src.stage(), sink.stage(out), topology.ProcessBatch("each", in, out, topology.Batching{Count: 50},
				func(ctx context.Context, b batch, out message.Emitter[int]) error {
					for _, m := range b.Messages {
						if m.Payload != 17 {
							assert.NoError(t, out.Emit(ctx, message.Child(m, m.Payload)))
						}
					}
					if i := slices.Index(b.Payloads(), 17); i >= 0 {
						return fail(b, i)
					}
					return nil
				}).Retry(topology.Backoff{}).DeadLetter(letters))
			require.NoError(t, p.Wait())
			assert.Equal(t, slices.Delete(upTo(50), 17, 18), sink.numbers())
			assert.Equal(t, []int{17}, letters.numbers())
			assert.Equal(t, 50, part.commit())
			assert.Equal(t, ack.Succeeded, part.outcome(t, 16).Status)
			stats := p.Stats().Stage("each")
			assert.Equal(t, []int64{50, 49, 1}, []int64{stats.Received, stats.Succeeded, stats.DeadLettered})
		})
	}
}

func TestOnlyTheFailedMessagesOfABatchAreRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, part := finite(4)
		sink := &fakeSink{}
		var calls [][]int
		require.NoError(t, start(t, src.stage(), sink.stage(out), topology.Batch("count", in, out, topology.Batching{Count: 4},
			func(_ context.Context, b batch) (good int, _ error) {
				calls = append(calls, b.Payloads())
				for i, n := range b.Payloads() {
					if n > len(calls) {
						b.Fail(i, errBoom)
					} else {
						good++
					}
				}
				return good, nil
			}).Retry(topology.Backoff{})).Wait())
		assert.Equal(t, [][]int{{0, 1, 2, 3}, {2, 3}, {3}}, calls)
		assert.Equal(t, []int{2, 1, 1}, sink.numbers())
		assert.Equal(t, 4, part.commit())
	})
}

func TestByDefaultABatchStopsAtItsBadMessage(t *testing.T) {
	src, part := finite(50)
	err := start(t, src.stage(), topology.ConsumeBatch("store", in, topology.Batching{}, func(_ context.Context, b batch) error {
		if slices.Contains(b.Payloads(), 17) {
			return ack.Permanent(errBoom)
		}
		return nil
	})).Wait()
	require.EqualError(t, err, `stage "store" failed on fake numbers[0]@17: boom`)
	assert.Equal(t, 17, part.commit())
}

func TestConcurrentBatchesKeepEachKeyInOrder(t *testing.T) {
	const n, keys = 5000, 20
	for _, perKey := range []bool{false, true} {
		bubble(t, fmt.Sprint("per key ", perKey), func(t *testing.T) {
			src, part := finite(n)
			part.key = func(n int) []byte { return []byte{byte(n % keys)} }
			sink, began, busy := &fakeSink{}, time.Now(), time.Duration(0)
			var mu sync.Mutex
			require.NoError(t, start(t, src.stage(), sink.stage(out), topology.ProcessBatch("each", in, out, topology.Batching{Count: 7, PerKey: perKey},
				func(ctx context.Context, b batch, out message.Emitter[int]) error {
					d := time.Duration(1+hash(uint64(b.Messages[0].Payload))%9) * time.Millisecond
					time.Sleep(d)
					mu.Lock()
					busy += d
					mu.Unlock()
					for _, m := range b.Messages {
						assert.NoError(t, out.Emit(ctx, m))
					}
					return nil
				}).Concurrency(4)).Wait())
			require.Len(t, sink.all(), n)
			assertOrderedByKey(t, sink.numbers(), keys)
			assert.Less(t, time.Since(began), busy, "the batches overlap")
		})
	}
}
