package bench

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func discard[T any](ch topology.Channel[T]) topology.AnyStage {
	return topology.Consume(ch.Name(), ch, func(context.Context, message.Message[T]) error { return nil })
}

// serial returns a key function that never repeats a key.
func serial() func([]byte) string {
	var n atomic.Int64
	return func([]byte) string { return strconv.FormatInt(n.Add(1), 10) }
}

// detour is a workload whose first stage writes to one channel, and whose sink is fed
// from another. The extra stages lie in between.
func detour[T any](outputs func(int) int, first func(in bytesChannel) topology.AnyStage, last topology.Channel[T], extra ...topology.AnyStage) workload {
	return workload{outputs: outputs, whole: func(in, out bytesChannel) []topology.AnyStage {
		return append(extra, first(in), topology.Map("last", last, out, func(context.Context, T) ([]byte, error) { return payload, nil }))
	}}
}

// BenchmarkStage runs one stage of each kind that the other benchmarks lack, between a source and a sink.
func BenchmarkStage(b *testing.B) {
	fork, side := topology.NewBroadcast[[]byte]("fork"), topology.NewChannel[[]byte]("side")
	b.Run("route", oneStage(nil, func(name string, in, out bytesChannel) bytesStage {
		return topology.Route(name, in, topology.When(func(message.Message[[]byte]) bool { return false }, out), topology.Otherwise(out))
	}).bench)
	toFork := func(in bytesChannel) topology.AnyStage { return topology.Map("first", in, fork, pass) }
	b.Run("broadcast-2", detour(nil, toFork, fork, discard(fork)).bench)
	b.Run("timeout", oneStage(nil, func(name string, in, out bytesChannel) bytesStage {
		return topology.Map(name, in, out, pass).Timeout(time.Minute)
	}).bench)
	b.Run("rate-limit", oneStage(nil, func(name string, in, out bytesChannel) bytesStage {
		return topology.RateLimit(name, in, out, 1e9, time.Second)
	}).bench)
	b.Run("delay", oneStage(nil, func(name string, in, out bytesChannel) bytesStage {
		return topology.Delay(name, in, out, time.Millisecond)
	}).bench)
	b.Run("deduplicate", oneStage(nil, func(name string, in, out bytesChannel) bytesStage {
		return topology.Deduplicate(name, in, out, topology.Deduplication{TTL: time.Hour}, serial())
	}).bench)

	gathered := topology.NewChannel[topology.Gathered[[]byte, []byte]]("gathered")
	b.Run("scatter-8", detour(nil, func(in bytesChannel) topology.AnyStage {
		return topology.Scatter("scatter", in, gathered, 8, func([]byte) [][]byte { return parts }, pass)
	}, gathered).bench)

	counts := topology.NewChannel[topology.Windowed[int]]("counts")
	b.Run("window", detour(func(int) int { return 0 }, func(in bytesChannel) topology.AnyStage {
		return topology.Aggregate("count", in, counts, topology.Windows[[]byte]{Size: 1000 * time.Hour, Late: side}, func(n int, _ []byte) int { return n + 1 })
	}, counts, discard(side)).bench)

	pairs, rest := topology.NewChannel[topology.Paired[[]byte, []byte]]("pairs"), topology.NewChannel[topology.Unpaired[[]byte, []byte]]("rest")
	b.Run("fork-and-pair", detour(nil, toFork, pairs, discard(rest), topology.Map("side", fork, side, pass),
		topology.Pair("pair", fork, side, pairs, topology.Pairing[[]byte, []byte]{Left: serial(), Right: serial(), Within: time.Hour, Unpaired: rest})).bench)
}

// BenchmarkInlet sends one message at a time, and waits for its outcome.
func BenchmarkInlet(b *testing.B) {
	in := topology.NewChannel[[]byte]("in")
	inlet := topology.NewInlet("inlet", in)
	t, err := topology.New(inlet, discard(in))
	require.NoError(b, err)
	p := pipeline.Start(b.Context(), t, pipeline.Config{})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := inlet.Send(b.Context(), message.New(payload)); err != nil {
			b.Fatal(err)
		}
	}
	p.Stop()
	require.NoError(b, p.Wait())
}
