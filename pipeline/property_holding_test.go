package pipeline_test

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// inner returns a channel within a step that takes several stages.
func inner[T any](s *step, name string) topology.Channel[T] {
	return topology.NewChannel[T](fmt.Sprint(name, s.id))
}

// ending adds a stage that finishes the work of the values in each payload.
func ending[T any](tr *trial, s *step, ch topology.Channel[T], values func(T) []int) {
	tr.extra = append(tr.extra, topology.Consume(ch.Name(), ch, func(_ context.Context, m message.Message[T]) error {
		time.Sleep(time.Millisecond)
		for _, v := range values(m.Payload) {
			tr.finish(work{"end", s.id, v})
		}
		return nil
	}).Buffer(2))
}

// sift plays one attempt on each message of a batch, and returns the values that passed.
func (tr *trial) sift(ctx context.Context, s *step, b batch) (good []msg, values []int) {
	time.Sleep(tr.delay(s, b.Messages[0].Payload))
	for i, m := range b.Messages {
		if err := tr.misbehave(ctx, s, m.Payload, false); err != nil {
			b.Fail(i, err)
		} else {
			good, values = append(good, m), append(values, m.Payload)
		}
	}
	return good, values
}

// holdingStage makes the steps that hold messages. Its batches would wait for longer
// than the test does, so only a flush can complete one that is not full.
func (tr *trial) holdingStage(s *step, in topology.Channel[int], to func(int) topology.Channel[int]) topology.Stage[int] {
	name, batching := fmt.Sprint(s.id), topology.Batching{Count: 2 + s.id*3, Wait: 24 * time.Hour, PerKey: s.id%2 == 0}
	switch s.kind {
	case flatStep:
		return topology.FlatMap(name, in, to(0), func(ctx context.Context, v int) (parts []int, _ error) {
			for i := range tr.choice(s, v, 4) {
				parts = append(parts, derive(s, v, i))
			}
			return parts, tr.misbehave(ctx, s, v, true)
		})
	case scatterStep:
		whole := inner[gathered](s, "gathered")
		tr.extra = append(tr.extra, topology.Map(whole.Name(), whole, to(0), func(_ context.Context, g gathered) (int, error) { return g.Results[1], nil }))
		return topology.Scatter(name, in, whole, 64, func(v int) []int { return []int{-1, v, -1} }, func(ctx context.Context, v int) (int, error) {
			if time.Sleep(tr.delay(s, v)); v < 0 {
				return 0, nil
			}
			return derive(s, v, 0), tr.misbehave(ctx, s, v, true)
		})
	case batchStep:
		return topology.ProcessBatch(name, in, to(0), batching, func(ctx context.Context, b batch, out message.Emitter[int]) (err error) {
			good, _ := tr.sift(ctx, s, b)
			for _, m := range good {
				err = cmp.Or(err, out.Emit(ctx, message.Child(m, derive(s, m.Payload, 0))))
			}
			return err
		})
	case delayStep:
		return topology.Delay(name, in, to(0), 2*time.Millisecond)
	case rateStep:
		return topology.RateLimit(name, in, to(0), 1, time.Millisecond)
	case dedupStep:
		return topology.Deduplicate(name, in, to(0), topology.Deduplication{TTL: time.Hour}, strconv.Itoa)
	case storeStep:
		return topology.ConsumeBatch(name, in, batching, func(ctx context.Context, b batch) error {
			_, values := tr.sift(ctx, s, b)
			for _, v := range values {
				tr.finish(work{"end", s.id, v})
			}
			return nil
		})
	case joinStep:
		joined := inner[[]int](s, "joined")
		ending(tr, s, joined, func(values []int) []int { return values })
		return topology.Batch(name, in, joined, batching, func(ctx context.Context, b batch) ([]int, error) {
			_, values := tr.sift(ctx, s, b)
			return values, nil
		})
	case pairStep:
		return tr.diamond(s, in)
	default:
		counts, missed := inner[total](s, "counts"), inner[int](s, "missed")
		ending(tr, s, counts, func(total) []int { return nil })
		ending(tr, s, missed, func(v int) []int { return []int{v} })
		return topology.Aggregate(name, in, counts, topology.Windows[int]{
			Size: 5 * time.Second, Late: missed, Time: func(v int) time.Time { return dawn.Add(time.Duration(rootOf(v)+tr.choice(s, v, 9)) * time.Second) },
		}, func(n, v int) int {
			tr.finish(work{"end", s.id, v})
			return n + 1
		})
	}
}

// diamond forks each value, delays one branch, and pairs the two again.
func (tr *trial) diamond(s *step, in topology.Channel[int]) topology.Stage[int] {
	fork, slow := topology.NewBroadcast[int](fmt.Sprint("fork", s.id)), inner[int](s, "slow")
	pairs, rest := inner[topology.Paired[int, int]](s, "pairs"), inner[topology.Unpaired[int, int]](s, "rest")
	ending(tr, s, pairs, func(p topology.Paired[int, int]) []int { return []int{p.Right} })
	ending(tr, s, rest, func(topology.Unpaired[int, int]) []int { return []int{-1} }) // which the model does not expect
	tr.extra = append(tr.extra,
		topology.Map(slow.Name(), fork, slow, func(_ context.Context, v int) (int, error) {
			time.Sleep(tr.delay(s, v))
			return v, nil
		}).Concurrency(3).Unordered(),
		topology.Pair(fork.Name(), fork, slow, pairs, topology.Pairing[int, int]{Left: strconv.Itoa, Right: strconv.Itoa, Within: time.Minute, Unpaired: rest}))
	return topology.Map(fmt.Sprint(s.id), in, fork, identity)
}
