package pipeline_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// keeper is a stage that keeps a staged ack on some messages.
type keeper struct {
	keeps func(n int) bool // all, if nil

	mu   sync.Mutex
	seen int
	held map[int]*ack.Staged
}

func (k *keeper) stage() topology.Stage[int] {
	k.held = map[int]*ack.Staged{}
	return topology.Consume("keep", in, func(_ context.Context, m msg) error {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.seen++; k.keeps == nil || k.keeps(m.Payload) {
			k.held[m.Payload] = m.StageAck()
		}
		return nil
	})
}

// ack completes some of the staged acks, and lets the pipeline catch up.
func (k *keeper) ack(numbers ...int) {
	for _, n := range numbers {
		k.staged(n).Ack()
	}
	settle()
}

func (k *keeper) staged(n int) *ack.Staged {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.held[n]
}

func (k *keeper) count() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.seen
}

// settle lets the fake clock run until the pipeline has nothing more to do.
func settle() { time.Sleep(time.Minute) }

func ready(t *testing.T, stages ...topology.AnyStage) *pipeline.Pipeline {
	p := start(t, stages...)
	require.NoError(t, p.WaitReady(t.Context()))
	return p
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func TestOnlyTheFinishedPrefixIsCommitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, k := &fakeSource{}, &keeper{}
		ready(t, src.stage(), k.stage())
		part := src.assign(&partition{})
		part.deliver(0, 1)
		part.deliver(2, 3)
		settle()
		k.ack(3, 1)
		assert.Zero(t, part.commit())
		k.ack(0)
		assert.Equal(t, 2, part.commit())
		k.ack(2)
		assert.Equal(t, 4, part.commit())
	})
}

func TestRevocationWaitsABoundedTimeAndFencesLateAcks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, k := &fakeSource{}, &keeper{}
		p := ready(t, src.stage(), k.stage())
		old := src.assign(&partition{})
		old.deliver(0, 1, 2)
		settle()
		time.AfterFunc(time.Second, func() { k.ack(0) })
		began := time.Now()
		old.Revoke(within(t, 5*time.Second))
		assert.Equal(t, 5*time.Second, time.Since(began))
		assert.Equal(t, 1, old.commit())

		returned := src.assign(&partition{next: 1, committed: 1})
		returned.deliver(11, 12)
		old.deliver(99)
		settle()
		k.ack(1, 2)
		assert.Equal(t, []int{1, 1}, []int{old.commit(), returned.commit()})
		assert.Equal(t, ack.Abandoned, old.outcome(t, 1).Status)
		k.ack(11, 12)
		assert.Equal(t, 3, returned.commit())
		assert.Equal(t, 5, k.count())

		began = time.Now()
		returned.Revoke(t.Context())
		assert.Zero(t, time.Since(began), "there is nothing to wait for")
		p.Stop()
		require.NoError(t, p.Wait())
	})
}

func TestAStuckHandlerBlocksNeitherARevocationNorOtherPartitions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, sink := &fakeSource{}, &fakeSink{}
		p := ready(t, src.stage(), sink.stage(out), topology.Map("work", in, out, func(ctx context.Context, n int) (int, error) {
			if n == 0 {
				<-ctx.Done()
			}
			return n, nil
		}).Concurrency(4).Buffer(8))
		stuck := src.assign(&partition{id: 0, key: func(int) []byte { return []byte("one") }})
		other := src.assign(&partition{id: 1})
		stuck.deliver(upTo(50)...) // enough to fill the queue and block the source
		settle()
		other.deliver(100, 101)
		settle()
		assert.ElementsMatch(t, []int{100, 101}, sink.numbers())
		stuck.Revoke(within(t, time.Second))
		settle()
		assert.Equal(t, []int{0, 2}, []int{stuck.commit(), other.commit()})
		assert.Zero(t, p.Stats().Stage("work").Queued, "abandoned messages leave the queue")
		p.Stop()
		require.NoError(t, p.Wait())
	})
}

func TestRevocationEndsTheRetriesOfAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := &fakeSource{}
		p := ready(t, src.stage(), topology.Map("call", in, out, failOn(0, errDown)), new(fakeSink).stage(out))
		part := src.assign(&partition{})
		part.deliver(0)
		settle()
		part.Revoke(within(t, 0))
		synctest.Wait()
		assert.Equal(t, ack.Abandoned, part.outcome(t, 0).Status)
		assert.True(t, p.Health().Ready)
	})
}

func TestTheLimitCountsFromTheOldestUnsettledRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, part := finite(100)
		k := &keeper{keeps: func(n int) bool { return n == 3 }}
		p := start(t, src.stage().InFlight(10, 0), k.stage())
		settle()
		assert.Equal(t, 13, k.count())
		assert.Equal(t, 10, p.Stats().Stage("read").InFlight)
		k.ack(3)
		require.NoError(t, p.Wait())
		assert.Equal(t, 100, part.commit())
	})
}

func TestARecordLargerThanTheByteLimitPassesAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, k := &fakeSource{}, &keeper{}
		ready(t, src.stage().InFlight(0, 4), k.stage())
		src.assign(&partition{}).deliver(1, 1234567, 2)
		settle()
		assert.Equal(t, 1, k.count())
		k.ack(1)
		assert.Equal(t, 2, k.count())
		k.ack(1234567)
		assert.Equal(t, 3, k.count())
		k.ack(2)
	})
}

func TestAHeldUpPartitionIsPausedSoThatOthersAreRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, k := &fakeSource{}, &keeper{keeps: func(n int) bool { return n == -1 }}
		slow, fast, reads := &partition{id: 0}, &partition{id: 1}, 0
		src.read = func(ctx context.Context) error {
			switch reads++; {
			case reads == 1:
				src.assign(fast)
				src.assign(slow).deliver(-1)
			case fast.next == 10_000:
				<-ctx.Done()
			default:
				if fast.deliver(upTo(100)...); !slow.isPaused() {
					slow.deliver(upTo(100)...)
				}
			}
			return nil
		}
		ready(t, src.stage().InFlight(100, 0), k.stage())
		settle()
		assert.True(t, slow.isPaused())
		assert.Equal(t, []int{0, 10_000}, []int{slow.commit(), fast.commit()})
		assert.Less(t, slow.next, 300, "no more of it is read")
		k.ack(-1)
		assert.False(t, slow.isPaused())
		assert.Equal(t, slow.next, slow.commit())
	})
}

func TestDrainWaitsForAllThatWasDelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, k := &fakeSource{}, &keeper{}
		p := ready(t, src.stage(), k.stage())
		part := src.assign(&partition{})
		part.deliver(0, 1)
		require.ErrorIs(t, src.feed.Drain(within(t, time.Second)), context.DeadlineExceeded)
		k.ack(0, 1)
		require.NoError(t, src.feed.Drain(t.Context()))

		part.deliver(2)
		settle()
		k.staged(2).Nack(errBoom)
		require.ErrorIs(t, src.feed.Drain(t.Context()), ack.ErrAbandoned)
		require.ErrorIs(t, p.Wait(), errBoom)
	})
}

func TestPauseStopsTheIntakeWithinABatchAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, part := finite(20)
		sink := &fakeSink{}
		p := start(t, src.stage(), sink.stage(out), topology.Map("slow", in, out, func(_ context.Context, n int) (int, error) {
			time.Sleep(time.Second)
			return n, nil
		}))
		time.Sleep(2500 * time.Millisecond)
		assert.Equal(t, 2, part.commit(), "progress within a batch is committed")
		p.Pause()
		time.Sleep(time.Hour)
		assert.Equal(t, 3, part.commit())
		assert.Equal(t, pipeline.Health{Ready: true, Live: true, Paused: true}, p.Health())
		p.Resume()
		require.NoError(t, p.Wait())
		assert.Equal(t, upTo(20), sink.numbers())
	})
}

func TestDrainFailsIfARevocationAbandonsRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, k := &fakeSource{}, &keeper{}
		ready(t, src.stage(), k.stage())
		part := src.assign(&partition{})
		part.deliver(0, 1)
		settle()
		go part.Revoke(within(t, time.Second))
		assert.Error(t, src.feed.Drain(within(t, time.Minute)), "commit is %d of 2", part.commit())
	})
}

func TestEmittingARevokedMessageDoesNotFailAHealthyInput(t *testing.T) {
	for _, policy := range []string{"default", "skip"} {
		bubble(t, policy, func(t *testing.T) {
			src, sink := &fakeSource{}, &fakeSink{}
			var kept []msg
			var shares []*ack.Staged
			st := topology.Process("pairs", in, out, func(ctx context.Context, m msg, e message.Emitter[int]) error {
				if len(kept) == 0 {
					kept, shares = append(kept, m), append(shares, m.StageAck())
					return nil
				}
				all, s := []msg{kept[0], m}, shares[0]
				kept, shares = nil, nil
				defer s.Ack()
				for _, k := range all {
					if err := e.Emit(ctx, k); err != nil {
						return err
					}
				}
				return nil
			})
			if policy == "skip" {
				st = st.Skip()
			}
			p := ready(t, src.stage(), st, sink.stage(out))
			a, b := src.assign(&partition{}), src.assign(&partition{id: 1})
			a.deliver(1)
			settle()
			a.Revoke(within(t, time.Second))
			b.deliver(2)
			settle()
			p.Stop()
			assert.NoError(t, p.Wait())
			assert.Equal(t, []int{2}, sink.numbers(), "b's commit %d", b.commit())
		})
	}
}
