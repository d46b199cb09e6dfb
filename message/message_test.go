package message_test

import (
	"context"
	"errors"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/pipeline/pipelinetest"
	"github.com/braid-go/braid/topology"
)

type (
	text    = message.Message[string]
	emitter = message.Emitter[string]
	tenant  string
)

var (
	in, out = topology.NewChannel[string]("in"), topology.NewChannel[string]("out")
	read    = topology.Read("read", memory.NewTopic("from").Source(), codec.String(), in)
	write   = topology.Write("write", out, codec.String(), memory.NewTopic("to").Sink())
	errBoom = errors.New("boom")

	one = pipelinetest.Values("read", "a")
	// refuseBad makes the sink fail on the value "bad".
	refuseBad = pipelinetest.FailWrites("write", func(r message.Record) error {
		if string(r.Value) == "bad" {
			return errBoom
		}
		return nil
	})
)

func process(f func(context.Context, text, emitter) error) topology.Stage[string] {
	return topology.Process("work", in, out, f)
}

// emitting is a stage that emits what f returns.
func emitting(f func(text) []text) topology.Stage[string] {
	return process(func(ctx context.Context, m text, out emitter) (err error) {
		for _, o := range f(m) {
			err = errors.Join(err, out.Emit(ctx, o))
		}
		return err
	})
}

func run(t *testing.T, stages []topology.AnyStage, options ...pipelinetest.Option) *pipelinetest.Result {
	t.Helper()
	top, err := topology.New(append(stages, read)...)
	require.NoError(t, err)
	return pipelinetest.Run(t, top, options...)
}

func between(stage topology.AnyStage) []topology.AnyStage { return []topology.AnyStage{stage, write} }

func TestAChildThatIsNeverEmittedHoldsNothingBack(t *testing.T) {
	r := run(t, between(emitting(func(m text) []text {
		message.Join("unused", m.Envelope, message.Child(m, "unused").Envelope)
		return nil
	})), one)
	r.ExpectOutcomes("read", ack.Succeeded)
	r.ExpectCommitted("read", 1)
}

func TestAnInputWaitsForEveryEmitOfItselfAndItsDescendants(t *testing.T) {
	for name, outputs := range map[string]func(text) []text{
		"itself twice":       func(m text) []text { return []text{m, m} },
		"itself and a child": func(m text) []text { return []text{m, message.Child(m, "c")} },
		"one child twice":    func(m text) []text { c := message.Child(m, "c"); return []text{c, c} },
		"bare messages":      func(text) []text { return []text{{Payload: "x"}, message.New("y")} },
	} {
		for last := range 2 {
			synctest.Test(t, func(t *testing.T) {
				shares, settled := make(chan *ack.Staged, 2), make(chan ack.Outcome, 2)
				run(t, []topology.AnyStage{
					emitting(func(m text) []text {
						m.OnSettled(func(o ack.Outcome) { settled <- o })
						return outputs(m)
					}),
					topology.Consume("hold", out, func(_ context.Context, m text) error {
						shares <- m.StageAck()
						return nil
					}),
				}, one, pipelinetest.During(func(context.Context) {
					held := []*ack.Staged{<-shares, <-shares}
					held[1-last].Ack()
					synctest.Wait()
					assert.Empty(t, settled, name)
					held[last].Ack()
				})).ExpectCommitted("read", 1)
				assert.Len(t, settled, 1, name)
			})
		}
	}
}

func TestABareMessageInheritsFromTheInputAndKeepsWhatItWasGiven(t *testing.T) {
	r := run(t, between(emitting(func(text) []text {
		return []text{{Payload: "x"}, message.New("y").WithTopic("other").With(tenant("own"))}
	})), pipelinetest.Messages("read", message.New("a").WithKey([]byte("k")).With(tenant("acme"))))
	pipelinetest.ExpectMetadata(pipelinetest.Output[string](r, "write"), tenant("acme"), "own").ExpectKeys("k", "k").ExpectTopics("to", "other")
}

func TestAFailureReachesEveryAncestorWithItsStageButNoSibling(t *testing.T) {
	var parent, sibling text
	r := run(t, between(emitting(func(m text) []text {
		parent, sibling = message.Child(m, "parent"), message.Child(m, "fine")
		return []text{sibling, message.Child(parent, "bad")}
	})), one, refuseBad, pipelinetest.ExpectError())

	r.ExpectCommitted("read", 0)
	middle, err := parent.Wait(t.Context())
	require.NoError(t, err)
	for _, o := range []ack.Outcome{middle, r.Outcomes("read")[0]} {
		assert.ErrorIs(t, o.Err, errBoom)
		assert.ErrorContains(t, o.Err, `stage "write" failed`)
	}
	sibling.OnSettled(func(o ack.Outcome) { middle = o }) // at once, since it has settled
	assert.Equal(t, ack.Outcome{}, middle)
}

func TestAJoinEmittedThroughAStagedAcknowledgementSettlesAllItsParents(t *testing.T) {
	var (
		first text
		share *ack.Staged
	)
	r := run(t, []topology.AnyStage{write.Skip(), process(func(ctx context.Context, m text, out emitter) error {
		if share == nil {
			first, share = m, m.StageAck()
			return nil
		}
		defer share.Ack()
		return out.Via(share).Emit(ctx, message.Join(first.Payload+m.Payload, first.Envelope, m.Envelope))
	})}, pipelinetest.Values("read", "b", "ad"), refuseBad)
	r.ExpectOutcomes("read", ack.Skipped, ack.Skipped)
}

func TestAnEmitterIsClosedOnceItsCallOrItsShareHasEnded(t *testing.T) {
	var stale []emitter
	r := run(t, between(process(func(ctx context.Context, m text, out emitter) error {
		for _, e := range stale {
			assert.ErrorIs(t, e.Emit(ctx, m), message.ErrEmitterClosed)
		}
		share := m.StageAck()
		share.Ack()
		stale = append(stale, out, out.Via(share))
		return nil
	})), pipelinetest.Values("read", "a", "b"))
	pipelinetest.Output[string](r, "write").Expect()
}

func TestEmittingASettledMessageFailsTheInputWhateverTheHandlerReturns(t *testing.T) {
	var kept []text
	r := run(t, between(process(func(ctx context.Context, m text, out emitter) error {
		for _, old := range kept {
			assert.ErrorIs(t, out.Emit(ctx, old), ack.ErrSettled)
		}
		kept = append(kept, m)
		return nil
	}).Skip()), pipelinetest.Values("read", "a", "b"), pipelinetest.ExpectError())
	r.ExpectOutcomes("read", ack.Succeeded, ack.Failed)
}

func TestAMapKeepsAMessagesIdentityAndEachBranchGetsANewOne(t *testing.T) {
	all := topology.NewBroadcast[*string]("all")
	var (
		mapped   text
		branches []message.Message[*string]
	)
	branch := func(name string, err error) topology.AnyStage {
		return topology.Consume(name, all, func(_ context.Context, m message.Message[*string]) error {
			branches = append(branches, m.With(tenant(name)))
			return err
		}).Skip()
	}
	run(t, []topology.AnyStage{
		topology.Filter("see", in, out, func(m text) bool { mapped = m; return true }),
		topology.Map("point", out, all, func(_ context.Context, s string) (*string, error) { return &s, nil }),
		branch("left", errBoom), branch("right", nil),
	}, one)

	for want, env := range map[ack.Status][]message.Envelope{
		ack.Skipped: {mapped.Envelope, branches[0].Envelope}, ack.Succeeded: {branches[1].Envelope},
	} {
		for _, e := range env {
			o, err := e.Wait(t.Context())
			require.NoError(t, err)
			assert.Equal(t, want, o.Status)
		}
	}
	assert.Same(t, branches[0].Payload, branches[1].Payload)
	own, _ := metadata.Get[tenant](branches[1])
	assert.Equal(t, tenant("right"), own, "an entry of the left branch would have stood")
}

func TestAMessageInNoPipelineHasNoOutcomeAndSaysSo(t *testing.T) {
	m := message.Child(message.New(1), "child")
	m.StageAck().Nack(errBoom)
	_, err := m.Wait(t.Context())
	assert.ErrorContains(t, err, "in no pipeline")
	assert.ErrorContains(t, emitter{}.Emit(t.Context(), m), "pipelinetest")
}

func TestAHandlerCanEmitEveryLinkOfALongChainOnAFlatStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(256 << 10))
	const links = 100_000
	r := run(t, []topology.AnyStage{
		process(func(ctx context.Context, m text, out emitter) (err error) {
			for i := 0; i < links && err == nil; i++ {
				m = message.Child(m, "link")
				err = out.Emit(ctx, m)
			}
			return err
		}),
		topology.Consume("count", out, func(context.Context, text) error { return nil }),
	}, one, pipelinetest.Timeout(time.Minute))
	r.ExpectCommitted("read", 1)
	assert.EqualValues(t, links, r.Stats.Stage("count").Succeeded)
}
