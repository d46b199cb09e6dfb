package topology_test

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline/pipelinetest"
	"github.com/braid-go/braid/topology"
)

func written[T any](name string, in topology.Channel[T]) topology.Stage[T] {
	return topology.Write(name, in, codec.JSON[T](), memory.NewTopic(name).Sink())
}

func adding(name string, in, out channel, d int) topology.Stage[int] {
	return topology.Map(name, in, out, func(_ context.Context, n int) (int, error) { return n + d, nil })
}

// plus declares the stage that a visitor inserts.
func plus(d int) func(topology.Node, channel, channel) topology.AnyStage {
	return func(_ topology.Node, in, out channel) topology.AnyStage {
		return adding(in.Name()+" to "+out.Name(), in, out, d)
	}
}

// diamond turns 0 into 11 and 101 at "write", and 1 at "audit". It dead-letters a negative number.
func diamond(t *testing.T) *topology.Topology {
	t.Helper()
	fork, side := topology.NewBroadcast[int]("fork"), topology.NewChannel[int]("side")
	top, err := topology.New(
		topology.Read("read", memory.NewTopic("in").Source(), codec.JSON[int](), a),
		adding("first", a, fork, 1).Label("team", "red"),
		adding("left", fork, b, 10).Label("team", "blue"),
		topology.Process("right", fork, b, func(ctx context.Context, m message.Message[int], out message.Emitter[int]) error {
			if m.Payload < 0 {
				return errors.New("negative")
			}
			return errors.Join(out.Emit(ctx, message.Child(m, m.Payload+100)), topology.To(side, out).Emit(ctx, m))
		}).AlsoTo(side).DeadLetter(memory.NewTopic("dead").Sink()),
		adding("last", b, c, 0),
		written("write", c),
		written("audit", side),
	)
	require.NoError(t, err)
	return top
}

func namesOf(nodes iter.Seq[topology.Node]) (names []string) {
	for n := range nodes {
		names = append(names, n.Name())
	}
	return names
}

func TestSelectorsChooseNodes(t *testing.T) {
	top := diamond(t)
	for _, c := range []struct {
		s    topology.Selector
		want []string
	}{
		{topology.Named("left", "none", "read"), []string{"read", "left"}},
		{topology.Labeled("team"), []string{"first", "left"}},
		{topology.Labeled("team", "blue"), []string{"left"}},
		{topology.OfConnector("kafka"), nil},
		{topology.OfConnector("memory").And(topology.OfPayload[int]()), []string{"write", "audit"}},
		{topology.OfPayload[[]byte]().Or(topology.OfKind(topology.KindProcess)), []string{"read", "right", "dead-letter"}},
		{topology.Not(topology.OfConnector()), []string{"first", "left", "right", "last"}},
	} {
		assert.Equal(t, c.want, namesOf(top.Select(c.s)))
	}
	assert.Equal(t, []string{"left", "right"}, namesOf(top.Producers("b")))
	assert.Equal(t, []string{"left", "right"}, namesOf(top.Consumers("fork")))
	assert.Equal(t, []string{"right"}, namesOf(top.Producers("dead-letter")))
}

func TestAVisitorChangesOnlyWhatItSelects(t *testing.T) {
	named := topology.Named
	type visitors = []topology.Visitor
	for name, c := range map[string]struct {
		visitors     visitors
		write, audit []int
	}{
		"before one branch":   {visitors{topology.InsertBefore(named("left"), plus(1000))}, []int{1011, 101}, []int{1}},
		"before a fan-in":     {visitors{topology.InsertBefore(named("last"), plus(1000))}, []int{1011, 1101}, []int{1}},
		"after one producer":  {visitors{topology.InsertAfter(named("right"), plus(1000))}, []int{11, 1101}, []int{1001}},
		"after a source":      {visitors{topology.InsertAfter(named("read"), plus(1000))}, []int{1011, 1101}, []int{1001}},
		"before a broadcast":  {visitors{topology.InsertAfter(named("first"), plus(1000))}, []int{1011, 1101}, []int{1001}},
		"before every sink":   {visitors{topology.InsertBefore(topology.OfKind(topology.KindSink), plus(1000))}, []int{1011, 1101}, []int{1001}},
		"wrap neighbours":     {visitors{topology.Wrap(named("first", "left"), plus(1000), plus(10000))}, []int{22011, 11101}, []int{11001}},
		"remove at a fork":    {visitors{topology.Remove(named("first"))}, []int{10, 100}, []int{0}},
		"remove at a fan-in":  {visitors{topology.Remove(named("last"))}, []int{11, 101}, []int{1}},
		"remove what was put": {visitors{topology.InsertAfter(named("right"), plus(1000)), topology.Remove(named("b.after.right to b"))}, []int{11, 101}, []int{1001}},
		"insert twice":        {visitors{topology.InsertAfter(named("right"), plus(1000)), topology.InsertAfter(named("right"), plus(1000))}, []int{11, 2101}, []int{2001}},
		"replace": {visitors{topology.Replace(named("last"), func(topology.Node) stages {
			mid := topology.NewChannel[int]("mid")
			return stages{adding("x", b, mid, 1), adding("y", mid, c, 1)}
		})}, []int{13, 103}, []int{1}},
	} {
		t.Run(name, func(t *testing.T) {
			top := diamond(t)
			before := top.Mermaid()
			next, err := top.Visit(c.visitors...)
			require.NoError(t, err)
			assert.Equal(t, before, top.Mermaid())

			r := pipelinetest.Run(t, next, pipelinetest.Values("read", 0))
			assert.ElementsMatch(t, c.write, pipelinetest.Output[int](r, "write").Payloads())
			pipelinetest.Output[int](r, "audit").Expect(c.audit...)
			pipelinetest.Run(t, next, pipelinetest.Values("read", -1000000)).ExpectDeadLetters("-1000000")
		})
	}
}

func TestABranchGoesWithItsEndAndItsDeadLetterSink(t *testing.T) {
	next, err := diamond(t).Visit(topology.Replace(topology.Named("right", "audit"), func(topology.Node) stages { return nil }))
	require.NoError(t, err)
	assert.Equal(t, []string{"read", "first", "left", "last", "write"}, namesOf(next.Nodes()))

	fork, texts := topology.NewBroadcast[int]("fork"), topology.NewChannel[string]("texts")
	top, err := topology.New(source("read", fork), end("keep", fork), end("print", texts),
		topology.Map("format", fork, texts, func(context.Context, int) (string, error) { return "", nil }))
	require.NoError(t, err)
	_, err = top.Visit(topology.Remove(topology.Named("format")))
	assert.ErrorContains(t, err, "it turns int into string")
	next, err = top.Visit(topology.Remove(topology.Named("format", "print")))
	require.NoError(t, err)
	assert.Equal(t, []string{"read", "keep"}, namesOf(next.Nodes()))
}

func TestAVisitorSaysWhyItCannot(t *testing.T) {
	named := topology.Named
	for want, v := range map[string]topology.Visitor{
		`remove: the selector chooses no stage`:     topology.Remove(named("dead-letter")),
		`stage "right": it has several inputs or`:   topology.Remove(named("right")),
		`"fork" has other readers and channel "b"`:  topology.Remove(named("left")),
		`"c" is written by "last" but has no`:       topology.Remove(named("write")),
		`stage "read": it has no input of type int`: topology.InsertBefore(named("read"), plus(1)),
		`stage "write": it has no output of type`:   topology.Wrap(named("write"), plus(1), plus(1)),
		`two stages are named "left"`: topology.InsertBefore(named("left"), func(at topology.Node, in, out channel) topology.AnyStage {
			return step(at.Name(), in, out)
		}),
		`its Key needs the type`: topology.Configure(named("left"), func(s topology.Stage[any]) topology.Stage[any] {
			return s.Key(func(any) string { return "" })
		}),
	} {
		next, err := diamond(t).Visit(v)
		assert.ErrorContains(t, err, want)
		assert.Nil(t, next)
	}
}

func TestConfigureChangesAFailurePolicy(t *testing.T) {
	next, err := diamond(t).Visit(topology.Configure(topology.Named("right"), topology.Stage[any].Skip))
	require.NoError(t, err)
	assert.Empty(t, namesOf(next.Select(topology.Named("dead-letter"))))
	pipelinetest.Run(t, next, pipelinetest.Values("read", -5)).ExpectOutcomes("read", ack.Skipped)
}

func TestInterceptorsAreKeptOrTheVisitorRefuses(t *testing.T) {
	var calls atomic.Int32
	top := diamond(t).Intercept(interceptor.Before(func(context.Context, message.Message[int]) error {
		calls.Add(1)
		return nil
	}).On(topology.Named("first", "last")))
	replace := func(name string) topology.Visitor {
		return topology.Replace(topology.Named("last"), func(topology.Node) stages { return stages{step(name, b, c)} })
	}

	next, err := top.Visit(topology.Wrap(topology.Named("first"), plus(0), plus(0)), replace("last"))
	require.NoError(t, err)
	pipelinetest.Run(t, next, pipelinetest.Values("read", 0))
	assert.EqualValues(t, 3, calls.Load())

	_, err = top.Visit(replace("other"))
	assert.ErrorContains(t, err, "its interceptors would be lost")
}

func TestAStageOnADeadLetterChannelCanBeInsertedAndRemoved(t *testing.T) {
	type failed = topology.Failed[int]
	letters := topology.NewChannel[failed]("letters")
	top, err := topology.New(
		topology.Read("read", memory.NewTopic("in").Source(), codec.JSON[int](), a),
		topology.Consume("fail", a, func(context.Context, message.Message[int]) error { return errors.New("no") }).DeadLetterTo(letters),
		written("park", letters),
	)
	require.NoError(t, err)
	next, err := top.Visit(topology.InsertBefore(topology.Named("park"), func(_ topology.Node, in, out topology.Channel[failed]) topology.AnyStage {
		return topology.Filter("drop", in, out, func(message.Message[failed]) bool { return false })
	}))
	require.NoError(t, err)
	assert.Empty(t, pipelinetest.Run(t, next, pipelinetest.Values("read", 1)).Records("park"))

	next, err = next.Visit(topology.Remove(topology.Named("drop")))
	require.NoError(t, err)
	assert.Equal(t, top.Mermaid(), next.Mermaid())
}
