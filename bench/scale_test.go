package bench

import (
	"context"
	"fmt"
	"testing"

	"github.com/braid-go/braid/bench/internal/load"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/topology"
)

func pass(_ context.Context, b []byte) ([]byte, error) { return b, nil }

func chainOf(stages int, source load.Generator) workload {
	return workload{stages: stages, source: source, stage: func(_ int, name string, in, out bytesChannel) topology.AnyStage {
		return topology.Map(name, in, out, pass)
	}}
}

// tag is as many kinds of metadata as it has values.
type tag string

func (t tag) MergeKey() string { return string(t) }

// tagged adds entries to each message in one stage, and looks for another kind in the next.
func tagged(entries int) workload {
	var tags []any
	for i := range entries {
		tags = append(tags, tag(fmt.Sprint(i)))
	}
	return workload{stages: 2, stage: func(i int, name string, in, out bytesChannel) topology.AnyStage {
		if i == 1 {
			return topology.Filter(name, in, out, func(m message.Message[[]byte]) bool {
				_, found := metadata.Get[message.Target](m)
				return !found
			})
		}
		return topology.MapMessage(name, in, out, func(_ context.Context, m message.Message[[]byte]) (message.Message[[]byte], error) {
			for _, t := range tags {
				m = m.With(t)
			}
			return m, nil
		})
	}}
}

// BenchmarkScale varies one dimension of a chain at a time.
func BenchmarkScale(b *testing.B) {
	for _, n := range []int{1, 100, 1000} {
		b.Run(fmt.Sprint("partitions=", n), chainOf(stages, load.Generator{Partitions: n}).bench)
	}
	for _, n := range []int{10, 100_000, 1_000_000} {
		b.Run(fmt.Sprint("bytes=", n), chainOf(stages, load.Generator{Value: make([]byte, n)}).bench)
	}
	for _, n := range []int{5, 50, 500} {
		b.Run(fmt.Sprint("stages=", n), chainOf(n, load.Generator{}).bench)
	}
	for _, n := range []int{1, 2, 20} {
		b.Run(fmt.Sprint("metadata=", n), tagged(n).bench)
	}
}
