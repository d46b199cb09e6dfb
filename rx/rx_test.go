package rx_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reactivex/rxgo/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/pipeline/pipelinetest"
	"github.com/braid-go/braid/rx"
	"github.com/braid-go/braid/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	stream = rx.Stream[string]
	msg    = message.Message[string]
	obs    = rxgo.Observable
)

var (
	errBoom = errors.New("boom")
	three   = topology.Batching{Count: 3}
)

// bubble runs a subtest under synctest, which also fails it if a goroutine is left.
func bubble(t *testing.T, name string, f func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

func between(t *testing.T, source, sink *memory.Topic, stage topology.AnyStage) *topology.Topology {
	t.Helper()
	top, err := topology.New(
		topology.Read("read", source.Source(), codec.String(), in),
		stage,
		topology.Write("write", out, codec.String(), sink.Sink()),
	)
	require.NoError(t, err)
	return top
}

func run(t *testing.T, stage topology.AnyStage, options ...pipelinetest.Option) *pipelinetest.Result {
	t.Helper()
	top := between(t, memory.NewTopic("in"), memory.NewTopic("out"), stage)
	return pipelinetest.Run(t, top, append(options, pipelinetest.Timeout(time.Hour))...)
}

func values(v ...string) pipelinetest.Option { return pipelinetest.Values("read", v...) }

func written(r *pipelinetest.Result) pipelinetest.Outputs[string] {
	return pipelinetest.Output[string](r, "write")
}

// onWords applies operators to the words of the inputs.
func onWords(operators func(obs) rxgo.Iterable) func(stream) stream {
	return func(s stream) stream { return rx.Pipe[string](rx.FlatMap(s, words), operators) }
}

// text prints an item with its messages' payloads in their places.
func text(ctx context.Context, item any) (any, error) {
	switch v := item.(type) {
	case msg:
		return v.Payload, nil
	case []any:
		all := ""
		for _, item := range v {
			s, _ := text(ctx, item)
			all += s.(string)
		}
		return all, nil
	}
	return fmt.Sprint(item), nil
}

func twice(item rxgo.Item) obs { return rxgo.Just(item.V, item.V)() }

func fail(context.Context, any) (any, error) { return nil, errBoom }

func TestOperatorsThatDropOrRepeatItemsLeaveTheInputCommitted(t *testing.T) {
	minute := rxgo.WithDuration(time.Minute)
	count := func(item rxgo.Item) obs { return rxgo.Just(must(item.V.(obs).Count().Get()).V)() }
	for name, c := range map[string]struct {
		operators func(obs) rxgo.Iterable
		want      []string
	}{
		"Filter":           {func(o obs) rxgo.Iterable { return o.Filter(func(any) bool { return false }) }, nil},
		"Take":             {func(o obs) rxgo.Iterable { return o.Take(1) }, []string{"a"}},
		"Distinct":         {func(o obs) rxgo.Iterable { return o.Distinct(payload) }, []string{"a", "b", "c"}},
		"Last":             {func(o obs) rxgo.Iterable { return o.Last() }, []string{"c"}},
		"Count":            {func(o obs) rxgo.Iterable { return o.Count().Map(text) }, []string{"4"}},
		"FlatMap, Take":    {func(o obs) rxgo.Iterable { return o.FlatMap(twice).Take(2) }, []string{"a", "a"}},
		"endless Repeat":   {func(o obs) rxgo.Iterable { return o.Take(1).Repeat(rxgo.Infinite, nil).Take(2) }, []string{"a", "a"}},
		"BufferWithCount":  {func(o obs) rxgo.Iterable { return o.BufferWithCount(3).Map(text) }, []string{"aba", "c"}},
		"BufferWithTime":   {func(o obs) rxgo.Iterable { return o.BufferWithTime(minute).Map(text) }, []string{"abac"}},
		"timed buffer cut": {func(o obs) rxgo.Iterable { return o.BufferWithTimeOrCount(minute, 1).Take(0) }, nil},
		"Window":           {func(o obs) rxgo.Iterable { return o.WindowWithCount(3).FlatMap(count).Map(text) }, []string{"3", "1"}},
		"unread groups":    {func(o obs) rxgo.Iterable { return o.GroupBy(2, func(rxgo.Item) int { return 0 }).Take(0) }, nil},
		"observed twice": {func(o obs) rxgo.Iterable {
			o = o.Take(1).FlatMap(twice)
			return o.StartWith(o)
		}, []string{"a", "a", "a", "a"}},
	} {
		bubble(t, name, func(t *testing.T) {
			r := run(t, rx.Process("rx", in, out, onWords(c.operators)), values("a b a c"))
			written(r).Expect(c.want...)
			r.ExpectOutcomes("read", ack.Succeeded)
		})
		bubble(t, name+" in a batch", func(t *testing.T) {
			r := run(t, rx.ProcessBatch("rx", in, out, three, onWords(c.operators)), values("a b", "a", "c"))
			written(r).Expect(c.want...)
			r.ExpectCommitted("read", 3)
		})
	}
}

func must[T any](v T, _ error) T { return v }

func TestAFailureInAnyOperatorFailsTheInput(t *testing.T) {
	for name, c := range map[string]struct {
		build func(stream) stream
		cause string
	}{
		"error":           {onWords(func(o obs) rxgo.Iterable { return o.Map(fail) }), "boom"},
		"ContinueOnError": {onWords(func(o obs) rxgo.Iterable { return o.Map(fail, rxgo.WithErrorStrategy(rxgo.ContinueOnError)) }), "boom"},
		"pool":            {onWords(func(o obs) rxgo.Iterable { return o.Map(fail, rxgo.WithPool(3)) }), "boom"},
		"replaced":        {onWords(func(o obs) rxgo.Iterable { return o.Map(fail).OnErrorReturnItem("fine") }), "boom"},
		"retried":         {onWords(func(o obs) rxgo.Iterable { return o.Map(fail).Retry(3, func(error) bool { return true }) }), "boom"},
		"counted":         {onWords(func(o obs) rxgo.Iterable { return o.Map(fail).Count().Map(text) }), "boom"},
		"merged":          {onWords(func(o obs) rxgo.Iterable { return rxgo.Merge([]obs{o, o.Map(fail), o}) }), "boom"},
		"inner error": {onWords(func(o obs) rxgo.Iterable {
			return o.FlatMap(func(rxgo.Item) obs { return rxgo.Thrown(errBoom) }).IgnoreElements()
		}), "boom"},
		"panic":            {onWords(func(o obs) rxgo.Iterable { return o.Filter(func(any) bool { panic("boom") }) }), "panic: boom"},
		"panic in FlatMap": {onWords(func(o obs) rxgo.Iterable { return o.FlatMap(func(rxgo.Item) obs { panic("boom") }) }), "panic: boom"},
		"panic in Single":  {onWords(func(o obs) rxgo.Iterable { return o.Count().Filter(func(any) bool { panic("boom") }) }), "panic: boom"},
		"panic on the side": {onWords(func(o obs) rxgo.Iterable {
			o.DoOnNext(func(any) { time.Sleep(time.Second); panic("boom") })
			return o
		}), "panic: boom"},
		"panic in typed": {func(s stream) stream { return s.Filter(func(msg) bool { panic("boom") }) }, "panic: boom"},
		"panic in build": {func(stream) stream { panic("boom") }, "panic: boom"},
		"bad argument":   {onWords(func(o obs) rxgo.Iterable { return o.BufferWithCount(0) }), "count must be positive"},
		"bad group": {onWords(func(o obs) rxgo.Iterable {
			return o.GroupBy(1, func(rxgo.Item) int { return -1 }).FlatMap(func(i rxgo.Item) obs { return i.V.(obs) })
		}), "none is numbered -1"},
		"wrong type": {onWords(func(o obs) rxgo.Iterable { return o.Count() }), "item of type int64: it must be string"},
		"nil item":   {onWords(func(o obs) rxgo.Iterable { return o.Take(0).DefaultIfEmpty(nil) }), "item of type <nil>"},
		"incomparable key": {onWords(func(o obs) rxgo.Iterable {
			return o.Distinct(func(context.Context, any) (any, error) { return []int{}, nil })
		}), "cannot be compared"},
		"no observable": {onWords(func(obs) rxgo.Iterable { return nil }), "returned no stream"},
		"no stream":     {func(stream) stream { return stream{} }, "returned no stream"},
	} {
		for form, stage := range map[string]topology.AnyStage{
			"message": rx.Process("rx", in, out, c.build),
			"batch":   rx.ProcessBatch("rx", in, out, three, c.build),
		} {
			bubble(t, name+"/"+form, func(t *testing.T) {
				r := run(t, stage, values("a b c"), pipelinetest.ExpectError())
				assert.ErrorContains(t, r.Err, c.cause)
				r.ExpectCommitted("read", 0)
			})
		}
	}
}

func copyLater(s stream) stream { return rx.FlatMap(s, parentAndChild).Delay(time.Second) }

func TestMessagesOverlapInTimeUnlessTheyShareAKey(t *testing.T) {
	for keys, want := range map[string]time.Duration{"abc": time.Second, "kkk": 3 * time.Second} {
		bubble(t, keys, func(t *testing.T) {
			var inputs []msg
			for i := range keys {
				inputs = append(inputs, message.New(fmt.Sprint(i)).WithKey([]byte{keys[i]}))
			}
			start := time.Now()
			r := run(t, rx.Process("rx", in, out, copyLater), pipelinetest.Messages("read", inputs...))
			assert.Equal(t, want, time.Since(start).Truncate(time.Second))
			assert.Len(t, written(r).Messages, 6)
			if keys == "kkk" {
				written(r).Expect("0", "0", "1", "1", "2", "2")
			}
		})
	}
}

func TestAFailedOutputFailsEveryInputThatItDescendsFrom(t *testing.T) {
	first := onWords(func(o obs) rxgo.Iterable { return o.Last() })
	refuse := pipelinetest.FailWrites("write", func(message.Record) error { return errBoom })
	r := run(t, rx.ProcessBatch("rx", in, out, topology.Batching{Count: 3, Wait: time.Hour}, first), values("a", "b", "c"), refuse, pipelinetest.ExpectError())
	r.ExpectOutcomes("read", ack.Failed, ack.Failed, ack.Failed)
}

func TestAMessageInABatchKeepsItsOwnMetadata(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := run(t, rx.ProcessBatch("rx", in, out, three, copyLater),
			pipelinetest.Messages("read", message.New("a").WithKey([]byte("1")), message.New("b").WithKey([]byte("2"))))
		written(r).Expect("a", "a", "b", "b").ExpectKeys("1", "1", "2", "2").ExpectTopics("out", "copies", "out", "copies")
	})
}

func TestAFailedAttemptLeavesNoOutputBehind(t *testing.T) {
	flaky := func() func(stream) stream {
		var calls atomic.Int32
		return func(s stream) stream {
			return rx.Map(rx.FlatMap(s, words), func(_ context.Context, word string) (string, error) {
				if time.Sleep(time.Second); calls.Add(1) == 3 {
					return "", errBoom
				}
				return word, nil
			})
		}
	}
	bubble(t, "message", func(t *testing.T) {
		r := run(t, rx.Process("rx", in, out, flaky()).Retry(topology.Backoff{}), values("a b c"))
		written(r).Expect("a", "b", "c")
		r.ExpectOutcomes("read", ack.Succeeded)
	})
	bubble(t, "batch", func(t *testing.T) {
		r := run(t, rx.ProcessBatch("rx", in, out, three, flaky()).Retry(topology.Backoff{}), values("a", "b", "c"))
		written(r).Expect("a", "b", "c")
		r.ExpectOutcomes("read", ack.Succeeded, ack.Succeeded, ack.Succeeded)
	})
}

func TestOnlyTheBadMessageOfABatchIsDeadLettered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := run(t, rx.ProcessBatch("rx", in, out, three, func(s stream) stream {
			return rx.Map(s, func(_ context.Context, word string) (string, error) {
				if time.Sleep(time.Second); word == "bad" {
					return "", errBoom
				}
				return word, nil
			})
		}).DeadLetter(memory.NewTopic("dead").Sink()), values("a", "bad", "c"))
		written(r).Expect("a", "c")
		r.ExpectOutcomes("read", ack.Succeeded, ack.DeadLettered, ack.Succeeded)
	})
}

func TestCancellationIsNotCompletion(t *testing.T) {
	for name, build := range map[string]func(stream) stream{
		"Delay": func(s stream) stream { return s.Delay(24 * time.Hour) },
		"Never": onWords(func(obs) rxgo.Iterable { return rxgo.Never() }),
		"buffer": func(s stream) stream {
			return onWords(func(o obs) rxgo.Iterable { return o.TakeLast(5) })(s.Delay(24 * time.Hour))
		},
	} {
		bubble(t, name+" at the timeout", func(t *testing.T) {
			r := run(t, rx.Process("rx", in, out, build).Timeout(time.Second), values("a"), pipelinetest.ExpectError())
			assert.ErrorIs(t, r.Err, context.DeadlineExceeded)
			r.ExpectCommitted("read", 0)
		})
		bubble(t, name+" at the drain deadline", func(t *testing.T) {
			source, sink := memory.Of("in", "a"), memory.NewTopic("out")
			ctx, stop := context.WithTimeout(t.Context(), time.Second)
			defer stop()
			assert.Error(t, pipeline.Start(ctx, between(t, source, sink, rx.Process("rx", in, out, build)), quiet).Wait())
			assert.Zero(t, source.Committed())
			assert.Empty(t, sink.Values())
		})
	}
}

func TestTheInputIsHeldWhileAnyOperatorStillRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running, atSettlement atomic.Int32
		atSettlement.Store(-1)
		slow := func(m msg) bool {
			m.OnSettled(func(ack.Outcome) { atSettlement.Store(running.Load()) })
			running.Add(1)
			defer running.Add(-1)
			time.Sleep(time.Minute)
			return true
		}
		run(t, rx.Process("rx", in, out, func(s stream) stream {
			return onWords(func(o obs) rxgo.Iterable { return o.Take(1) })(rx.FlatMap(s, func(_ context.Context, m msg) ([]msg, error) {
				return []msg{m, m, m, m}, nil
			}).Filter(slow))
		}), values("a"))
		assert.Zero(t, atSettlement.Load())
	})
}

func TestANilFunctionIsAFaultOfTheTopology(t *testing.T) {
	_, err := topology.New(rx.Process("one", in, out, nil), rx.ProcessBatch("many", in, out, three, nil))
	assert.ErrorContains(t, err, `stage "one": its function is nil`)
	assert.ErrorContains(t, err, `stage "many": its function is nil`)
}
