package bench

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/bench/internal/load"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

const stages = 5

var payload = load.Payload

// touch is the work of one trivial stage.
//
//go:noinline
func touch(b []byte) {
	if len(b) != len(payload) {
		panic("the payload has changed")
	}
}

func step(_ context.Context, b []byte) ([]byte, error) {
	touch(b)
	return b, nil
}

type (
	bytesChannel = topology.Channel[[]byte]
	bytesStage   = topology.Stage[[]byte]
)

// workload is a source, a chain of stages and a sink.
type workload struct {
	stages  int
	stage   func(i int, name string, in, out bytesChannel) topology.AnyStage
	outputs func(n int) int // the records written for n read; n if nil
	source  load.Generator
	whole   func(in, out bytesChannel) []topology.AnyStage // in place of a chain
	reshape func(*topology.Topology) *topology.Topology
}

// maps is the five-stage chain, with an option on each stage.
func maps(option func(i int, s bytesStage) bytesStage) workload {
	return workload{stages: stages, stage: func(i int, name string, in, out bytesChannel) topology.AnyStage {
		return option(i, topology.Map(name, in, out, step))
	}}
}

var plainChain = maps(func(_ int, s bytesStage) bytesStage { return s })

// run sends n records through, and checks that all were written and committed.
func (w workload) run(tb testing.TB, n int) {
	src, sink := &w.source, &load.Counter{}
	src.N = n
	in := topology.NewChannel[[]byte]("in")
	all := []topology.AnyStage{topology.Read("read", src, codec.Bytes(), in)}
	for i := range w.stages {
		name := fmt.Sprint("stage", i)
		out := topology.NewChannel[[]byte](name)
		all, in = append(all, w.stage(i, name, in, out)), out
	}
	if w.whole != nil {
		out := topology.NewChannel[[]byte]("out")
		all, in = append(all, w.whole(in, out)...), out
	}
	t, err := topology.New(append(all, topology.Write("write", in, codec.Bytes(), sink))...)
	require.NoError(tb, err)
	if w.reshape != nil {
		t = w.reshape(t)
	}
	require.NoError(tb, pipeline.Run(tb.Context(), t))
	require.Equal(tb, n, src.Committed)
	if w.outputs != nil {
		n = w.outputs(n)
	}
	require.Equal(tb, n, sink.Written)
}

func (w workload) bench(b *testing.B) {
	b.ReportAllocs()
	w.run(b, b.N)
}

// allocations returns how many allocations a message takes, start-up included.
func (w workload) allocations(t *testing.T) float64 {
	const n = 200_000
	return testing.AllocsPerRun(1, func() { w.run(t, n) }) / n
}
