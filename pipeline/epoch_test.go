package pipeline_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

type transactionalSource struct{ fakeSource }

func (s *transactionalSource) Info() connector.Info {
	return connector.Info{System: "fake", Transaction: s}
}

type transactionalSink struct {
	fakeSink
	of *transactionalSource
}

func (s *transactionalSink) Info() connector.Info { return s.of.Info() }

func TestOutcomesAreReportedWhenTheEpochHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := &transactionalSource{}
		sink, outages := &transactionalSink{of: src}, 0
		p := ready(t, topology.Read("read", src, ints, in), topology.Write("write", out, ints, sink),
			topology.Process("flaky", in, out, func(ctx context.Context, m msg, out message.Emitter[int]) error {
				assert.NoError(t, out.Emit(ctx, m))
				if outages++; outages == 1 {
					return errDown
				}
				return nil
			}))
		part := src.assign(&partition{})
		for offset, end := range []func(){func() { src.feed.EndEpoch(true) }, func() { src.feed.EndEpoch(false) }, p.Stop} {
			part.deliver(offset)
			require.NoError(t, src.feed.Drain(t.Context()))
			settle()
			part.locked(func() { assert.Len(t, part.outcomes, offset) })
			end()
			settle()
		}
		assert.Equal(t, upTo(3), sink.numbers(), "an attempt that is repeated writes nothing twice")
		for offset, want := range []ack.Status{ack.Succeeded, ack.Abandoned, ack.Abandoned} {
			assert.Equal(t, want, part.outcome(t, offset).Status)
		}
	})
}

func TestWhatAnEpochCannotCoverIsRejected(t *testing.T) {
	src := &transactionalSource{}
	read, write := topology.Read("read", src, ints, in), topology.Write("write", in, ints, &transactionalSink{of: src})
	for want, stages := range map[string][]topology.AnyStage{
		`sink "write" is outside the transaction`:       {read, new(fakeSink).stage(in)},
		`sink "dead-letter" is outside the transaction`: {read, write.DeadLetter(&fakeSink{})},
		`stage "keep" has effects`:                      {read, new(keeper).stage()},
		`source "read" and of "http"`:                   {read, topology.NewInlet("http", in), write},
		"a source that does not feed it":                {new(fakeSource).stage(), write},
	} {
		_, err := topology.New(stages...)
		assert.ErrorContains(t, err, want)
	}
}
