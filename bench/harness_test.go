package bench

import (
	"context"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

const (
	stages    = 5
	batchSize = 1000
)

// payload is shared and read-only, so that only the overhead is measured.
var payload = make([]byte, 100)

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

// generator is a source of n records that counts its commits.
type generator struct {
	n, delivered, committed int
	to                      connector.Assignment
}

func (*generator) Info() connector.Info { return connector.Info{System: "bench"} }

func (g *generator) Open(_ context.Context, feed connector.Feed) (connector.Reader, error) {
	g.to = feed.Assign(connector.Partition{})
	return g, nil
}

func (g *generator) Read(context.Context) error {
	first, n := g.delivered, min(batchSize, g.n-g.delivered)
	if n == 0 {
		return io.EOF
	}
	g.delivered += n
	g.to.Deliver(connector.Batch{Records: span{first, n}, Commit: func(n int) { g.committed = first + n }})
	return nil
}

func (*generator) Close(context.Context) error { return nil }

// keys are the records' keys, in turn.
var keys = func() (keys [10_000][]byte) {
	for i := range keys {
		keys[i] = fmt.Append(nil, i)
	}
	return keys
}()

type span struct{ first, n int }

func (s span) Len() int { return s.n }

func (span) Value(int) ([]byte, int) { return payload, len(payload) }

func (s span) Attributes(i int) ([]byte, message.Headers, time.Time) {
	return keys[(s.first+i)%len(keys)], nil, time.Time{}
}

func (s span) Origin(i int) message.Origin {
	return message.Origin{System: "bench", Offset: int64(s.first + i)}
}

// counter is a sink that counts its records.
type counter struct{ written int }

func (*counter) Info() connector.Info { return connector.Info{System: "bench"} }

func (c *counter) Open(context.Context, connector.Host) (connector.Writer, error) { return c, nil }

func (c *counter) Write(_ context.Context, batch []connector.Write) error {
	c.written += len(batch)
	return nil
}

func (*counter) Close(context.Context) error { return nil }

type (
	bytesChannel = topology.Channel[[]byte]
	bytesStage   = topology.Stage[[]byte]
)

// workload is a source, a chain of stages and a sink.
type workload struct {
	stages  int
	stage   func(i int, name string, in, out bytesChannel) topology.AnyStage
	outputs func(n int) int // the records written for n read; n if nil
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
	src, sink := &generator{n: n}, &counter{}
	in := topology.NewChannel[[]byte]("in")
	all := []topology.AnyStage{topology.Read("read", src, codec.Bytes(), in)}
	for i := range w.stages {
		name := fmt.Sprint("stage", i)
		out := topology.NewChannel[[]byte](name)
		all, in = append(all, w.stage(i, name, in, out)), out
	}
	t, err := topology.New(append(all, topology.Write("write", in, codec.Bytes(), sink))...)
	require.NoError(tb, err)
	if w.reshape != nil {
		t = w.reshape(t)
	}
	require.NoError(tb, pipeline.Run(tb.Context(), t))
	require.Equal(tb, n, src.committed)
	if w.outputs != nil {
		n = w.outputs(n)
	}
	require.Equal(tb, n, sink.written)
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
