package bench

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

var (
	acrossBoundary = maps(func(i int, s bytesStage) bytesStage {
		if i == stages/2 {
			return s.Buffer(1024)
		}
		return s
	})
	retryUnused = maps(func(_ int, s bytesStage) bytesStage { return s.Retry(topology.Backoff{}) })
	filters     = workload{stages: stages, stage: func(_ int, name string, in, out bytesChannel) topology.AnyStage {
		return topology.Filter(name, in, out, func(m message.Message[[]byte]) bool {
			touch(m.Payload)
			return true
		})
	}}
	processes = workload{stages: stages, stage: func(_ int, name string, in, out bytesChannel) topology.AnyStage {
		return topology.Process(name, in, out, func(ctx context.Context, m message.Message[[]byte], out message.Emitter[[]byte]) error {
			touch(m.Payload)
			return out.Emit(ctx, m)
		})
	}}
)

// BenchmarkChain runs a source, five trivial stages and a sink. Only Braid's
// cases acknowledge their messages.
func BenchmarkChain(b *testing.B) {
	b.Run("calls", calls)
	b.Run("channels", channels)
	b.Run("braid", plainChain.bench)
	b.Run("braid-boundary", acrossBoundary.bench)
	b.Run("braid-retry", retryUnused.bench)
	b.Run("braid-filter", filters.bench)
	b.Run("braid-process", processes.bench)
}

// BenchmarkConcurrency runs one keyed stage over 10,000 keys in one partition.
func BenchmarkConcurrency(b *testing.B) {
	keyed := func(workers int, work func()) workload {
		return workload{stages: 1, stage: func(_ int, name string, in, out bytesChannel) topology.AnyStage {
			return topology.Map(name, in, out, func(_ context.Context, b []byte) ([]byte, error) {
				work()
				return b, nil
			}).Concurrency(workers)
		}}
	}
	spin := func() {
		for range 10_000 {
			touch(payload)
		}
	}
	b.Run("cpu-1", keyed(1, spin).bench)
	b.Run("cpu-2", keyed(2, spin).bench)
	b.Run("wait-1ms-256", keyed(256, func() { time.Sleep(time.Millisecond) }).bench)
	b.Run("trivial-16", keyed(16, func() {}).bench)
}

func TestMessagesAllocateByTheBatch(t *testing.T) {
	for name, w := range map[string]workload{
		"maps": plainChain, "boundary": acrossBoundary, "retry": retryUnused, "filters": filters, "processes": processes,
	} {
		assert.Less(t, w.allocations(t), 0.05, name)
	}
}

type envelope struct {
	seq  int
	body []byte
}

//go:noinline
func newEnvelope(seq int) *envelope { return &envelope{seq, payload} }

//go:noinline
func plainStep(e *envelope) (*envelope, error) {
	touch(e.body)
	return e, nil
}

func must(e *envelope, err error) *envelope {
	if err != nil {
		panic(err)
	}
	return e
}

func calls(b *testing.B) {
	b.ReportAllocs()
	chain := slices.Repeat([]func(*envelope) (*envelope, error){plainStep}, stages)
	for i := range b.N {
		e := newEnvelope(i)
		for _, f := range chain {
			e = must(f(e))
		}
	}
}

func channels(b *testing.B) {
	b.ReportAllocs()
	const buffer = 1024
	head := make(chan *envelope, buffer)
	go func() {
		defer close(head)
		for i := range b.N {
			head <- newEnvelope(i)
		}
	}()
	tail := head
	for range stages {
		in, out := tail, make(chan *envelope, buffer)
		go func() {
			defer close(out)
			for e := range in {
				out <- must(plainStep(e))
			}
		}()
		tail = out
	}
	n := 0
	for range tail {
		n++
	}
	require.Equal(b, b.N, n)
}
