package inproc

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/bench/internal/load"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

const forkSize, joinSize = 8, 100

var in, out = topology.NewChannel[[]byte]("in"), topology.NewChannel[[]byte]("out")

// braid sends b.N messages through a stage, and returns how many were written.
func braid(b *testing.B, stage topology.AnyStage) (written int) {
	src, sink := &load.Generator{N: b.N}, &load.Counter{}
	t, err := topology.New(topology.Read("read", src, codec.Bytes(), in), stage, topology.Write("write", out, codec.Bytes(), sink))
	require.NoError(b, err)
	b.ReportAllocs()
	require.NoError(b, pipeline.Run(b.Context(), t))
	require.Equal(b, b.N, src.Committed)
	return sink.Written
}

func eachThreadCount(b *testing.B, run func(b *testing.B, threads int)) {
	for _, threads := range []int{1, 2} {
		b.Run(fmt.Sprint("benthos-threads=", threads), func(b *testing.B) { run(b, threads) })
	}
}

// BenchmarkChain is five trivial stages. Braid's is in package bench, beside plain Go.
func BenchmarkChain(b *testing.B) {
	b.Run("watermill", chainByWatermill)
	eachThreadCount(b, func(b *testing.B, threads int) {
		read, written := benthos(b, layout{threads, 1000, 5}, func(batch service.MessageBatch) service.MessageBatch {
			for _, m := range batch {
				if data, err := m.AsBytes(); err != nil || len(data) != len(load.Payload) {
					panic("the payload has changed")
				}
			}
			return batch
		})
		require.Equal(b, read, written)
	})
}

func BenchmarkFork(b *testing.B) {
	b.Run("watermill", forkByWatermill)
	eachThreadCount(b, func(b *testing.B, threads int) {
		read, written := benthos(b, layout{threads, joinSize, 1}, func(batch service.MessageBatch) service.MessageBatch {
			children := make(service.MessageBatch, 0, len(batch)*forkSize)
			for _, m := range batch {
				for range forkSize {
					children = append(children, m.Copy())
				}
			}
			return children
		})
		require.Equal(b, read*forkSize, written)
	})
	b.Run("braid", func(b *testing.B) {
		parts := slices.Repeat([][]byte{load.Payload}, forkSize)
		fork := topology.FlatMap("fork", in, out, func(context.Context, []byte) ([][]byte, error) { return parts, nil })
		require.Equal(b, b.N*forkSize, braid(b, fork))
	})
}

// In BenchmarkJoin, Benthos has its input grouped already, while Braid collects its own.
func BenchmarkJoin(b *testing.B) {
	b.Run("watermill", joinByWatermill)
	eachThreadCount(b, func(b *testing.B, threads int) {
		read, written := benthos(b, layout{threads, joinSize, 1}, func(batch service.MessageBatch) service.MessageBatch { return batch[:1] })
		require.Equal(b, read/joinSize, written)
	})
	b.Run("braid", func(b *testing.B) {
		join := topology.Batch("join", in, out, topology.Batching{Count: joinSize}, func(_ context.Context, batch message.Batch[[]byte]) ([]byte, error) {
			return batch.Messages[0].Payload, nil
		})
		require.InDelta(b, b.N/joinSize, braid(b, join), float64(b.N/joinSize/100+1))
	})
}
