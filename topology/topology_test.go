package topology_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline/pipelinetest"
	"github.com/braid-go/braid/topology"
)

type (
	stages  = []topology.AnyStage
	channel = topology.Channel[int]
)

var a, b, c = topology.NewChannel[int]("a"), topology.NewChannel[int]("b"), topology.NewChannel[int]("c")

// described is a source that is never opened.
type described struct {
	connector.Source
	info connector.Info
}

func (d described) Info() connector.Info { return d.info }

func source(name string, out channel) topology.Stage[[]byte] {
	return topology.Read(name, described{}, codec.JSON[int](), out)
}

func step(name string, in, out channel) topology.Stage[int] {
	return topology.Map(name, in, out, func(_ context.Context, n int) (int, error) { return n, nil })
}

func end[T any](name string, in topology.Channel[T]) topology.Stage[T] {
	return topology.Consume(name, in, func(context.Context, message.Message[T]) error { return nil })
}

// faults returns the lines of the error of New.
func faults(t *testing.T, all ...topology.AnyStage) []string {
	t.Helper()
	top, err := topology.New(all...)
	require.Error(t, err)
	assert.Nil(t, top)
	return strings.Split(err.Error(), "\n  - ")[1:]
}

func TestEveryWiringFaultIsReportedAtOnceByNameWithItsRemedy(t *testing.T) {
	x, y := topology.NewChannel[int]("x"), topology.NewChannel[int]("y")
	assert.ElementsMatch(t, []string{
		`channel "a" is read by "left" and "right": declare it with NewBroadcast to give each a copy, or split it with Route`,
		`channel "b" is written by "left" but has no consumer: end it with Write or Consume`,
		`channel "c" is read by "read" but has no producer: add a stage that writes to it`,
		`two stages are named "read": rename one`,
		`the stages ping -> pong -> ping form a cycle: use Retry, or loop through a topic`,
		`stage "right": Buffer must be at least 1`,
	}, faults(t, source("read", a), step("left", a, b), end("right", a).Buffer(0), end("read", c), step("ping", x, y), step("pong", y, x)))
}

func TestAMistakeInTheGraphIsReportedOnce(t *testing.T) {
	failed, text := topology.NewChannel[topology.Failed[int]]("failed"), topology.NewChannel[string]("a")
	read, done := source("read", a), end("end", a)
	for want, all := range map[string]stages{
		`there are no stages`:                                                {topology.Defaults()},
		`not made by a constructor`:                                          {read, done, nil},
		`a consume stage has no name`:                                        {read, end("", a)},
		`one of its channels has no name`:                                    {read, step("s", a, channel{})},
		`named "a", of int and, at stage "end", of string`:                   {read, end("end", text)},
		`channel "a" is declared both with NewChannel and with NewBroadcast`: {read, end("end", topology.NewBroadcast[int]("a"))},
		`the stages s -> s form a cycle`:                                     {read, step("s", a, a)},
		`channel "failed" is written by "end" but has no consumer`:           {read, done.DeadLetterTo(failed)},
		`stage "end" asks for redelivery, but source "read" cannot`:          {read, step("s", a, b), end("end", b).Redeliver()},
		`Defaults takes only the failure policy`:                             {read, done, topology.Defaults().Concurrency(2)},
		`stage "read": its source or its codec is nil`:                       {topology.Read("read", nil, codec.JSON[int](), a), done},
	} {
		if got := faults(t, all...); assert.Len(t, got, 1, want) {
			assert.Contains(t, got[0], want)
		}
	}
}

func TestAMisusedOptionIsReportedWithItsStage(t *testing.T) {
	s := end("s", a)
	for want, stage := range map[string]topology.AnyStage{
		"Concurrency must be at least 1":       s.Concurrency(0),
		"the Key function is nil":              s.Key(nil),
		"Key keeps an order":                   s.Key(func(int) string { return "" }).Unordered(),
		"InFlight limits a source or an inlet": s.InFlight(1, 0),
		"AlsoTo is for Process stages":         s.AlsoTo(),
		"Timeout must not be negative":         s.Timeout(-1),
		"Retry has a negative setting":         s.Retry(topology.Backoff{Max: -1}),
		"Retry needs a Factor of at least 1":   s.Retry(topology.Backoff{Factor: math.NaN()}),
		"the DeadLetter sink is nil":           s.DeadLetter(nil),
		"the DeadLetterTo channel has no name": s.DeadLetterTo(topology.Channel[topology.Failed[int]]{}),
		"its function is nil":                  topology.Consume("s", a, nil),
		"its sink or its codec is nil":         topology.Write("s", a, nil, nil),
		"it has no cases: add some with When":  topology.Route("s", a),
	} {
		if got := faults(t, source("read", a), stage); assert.Len(t, got, 1, want) {
			assert.Contains(t, got[0], `stage "s": `+want)
		}
	}
	_, err := topology.New(source("read", a), s)
	assert.NoError(t, err, "an option changes a copy")
}

func TestAConnectorsConfigurationErrorIsReportedWithItsStage(t *testing.T) {
	cause := errors.New("Brokers is empty")
	_, err := topology.New(topology.Read("read", described{info: connector.Info{Err: cause}}, codec.JSON[int](), a), end("end", a))
	assert.ErrorIs(t, err, cause)
	assert.ErrorContains(t, err, `stage "read": Brokers is empty`)
}

func TestStagesMayComeInAnyOrderAndShareADeadLetterSink(t *testing.T) {
	shared := memory.NewTopic("shared").Sink()
	top, err := topology.New(
		end("end", b).DeadLetter(shared), step("step", a, b).DeadLetter(shared),
		source("one", a), source("two", a).DeadLetter(memory.NewTopic("own").Sink()))
	require.NoError(t, err)

	var names []string
	for _, s := range pipelinetest.Run(t, top).Stats {
		names = append(names, s.Name)
	}
	assert.Equal(t, []string{"one", "two", "step", "end"}, names[:4])
	assert.ElementsMatch(t, []string{"dead-letter", "dead-letter-2"}, names[4:])
}

func TestAMessageThatMatchesNoRouteFailsWithoutARetry(t *testing.T) {
	route := topology.Route("route", a, topology.When(func(m message.Message[int]) bool { return m.Payload > 0 }, b))
	r := pipelinetest.Stage(t, route.Retry(topology.Backoff{}).Skip(), pipelinetest.Values("a", 1, -1))
	r.ExpectOutcomes("a", ack.Succeeded, ack.Skipped)
	assert.ErrorContains(t, r.Outcomes("a")[1].Err, "add one with Otherwise")
	assert.Zero(t, r.Stats.Stage("route").Retried)
}

func TestEmittingToAnUndeclaredChannelStopsThePipelineWhateverThePolicy(t *testing.T) {
	stage := topology.Process("s", a, b, func(ctx context.Context, m message.Message[int], out message.Emitter[int]) error {
		_ = topology.To(c, out).Emit(ctx, m)
		return nil
	})
	r := pipelinetest.Stage(t, stage.Skip(), pipelinetest.Values("a", 1), pipelinetest.ExpectError())
	assert.ErrorContains(t, r.Err, `channel "c" is not an output of this stage: declare it with AlsoTo`)
	r.ExpectCommitted("a", 0)
}
