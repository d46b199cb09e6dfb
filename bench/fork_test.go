package bench

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

const forkSize, joinSize = 8, 100

func oneStage(outputs func(n int) int, stage func(name string, in, out bytesChannel) bytesStage) workload {
	return workload{stages: 1, outputs: outputs, stage: func(_ int, name string, in, out bytesChannel) topology.AnyStage {
		return stage(name, in, out)
	}}
}

func forked(n int) int { return n * forkSize }

var (
	parts   = slices.Repeat([][]byte{payload}, forkSize)
	flatMap = oneStage(forked, func(name string, in, out bytesChannel) bytesStage {
		return topology.FlatMap(name, in, out, func(context.Context, []byte) ([][]byte, error) { return parts, nil })
	})
	emits = oneStage(forked, func(name string, in, out bytesChannel) bytesStage {
		return topology.Process(name, in, out, func(ctx context.Context, m message.Message[[]byte], out message.Emitter[[]byte]) error {
			for _, part := range parts {
				if err := out.Emit(ctx, message.Child(m, part)); err != nil {
					return err
				}
			}
			return nil
		})
	})
)

// BenchmarkFork gives each message eight children.
func BenchmarkFork(b *testing.B) {
	b.Run("flat-map", flatMap.bench)
	b.Run("process", emits.bench)
}

// BenchmarkJoin joins up to a hundred messages into one.
func BenchmarkJoin(b *testing.B) {
	batches, joined := 0, 0
	oneStage(func(int) int { return batches }, func(name string, in, out bytesChannel) bytesStage {
		return topology.Batch(name, in, out, topology.Batching{Count: joinSize}, func(_ context.Context, b message.Batch[[]byte]) ([]byte, error) {
			batches, joined = batches+1, joined+len(b.Messages)
			return payload, nil
		})
	}).bench(b)
	assert.Equal(b, b.N, joined)
	b.ReportMetric(float64(joined)/float64(batches), "messages/batch")
}

func TestAFlatMapIntoASinkAllocatesNoChildren(t *testing.T) {
	assert.Less(t, flatMap.allocations(t), 0.05)
}
