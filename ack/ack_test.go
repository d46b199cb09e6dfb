package ack_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline/pipelinetest"
	"github.com/braid-go/braid/topology"
)

var errBoom = errors.New("boom")

func consume(f func(message.Message[int])) topology.Stage[int] {
	return topology.Consume("work", topology.NewChannel[int]("in"), func(_ context.Context, m message.Message[int]) error {
		f(m)
		return nil
	})
}

func TestOnlyWhatEndedOnPurposeMayBeCommitted(t *testing.T) {
	for status, ok := range map[ack.Status]bool{
		ack.Succeeded: true, ack.Skipped: true, ack.DeadLettered: true, ack.Abandoned: false, ack.Failed: false, 9: false,
	} {
		assert.Equal(t, ok, ack.Outcome{Status: status}.OK(), "%v", status)
	}
}

func TestTheOutermostMarkOnAnErrorCounts(t *testing.T) {
	err := fmt.Errorf("call: %w", ack.Permanent(ack.Unavailable(errBoom)))
	assert.True(t, ack.IsPermanent(err))
	assert.False(t, ack.IsUnavailable(err))
	assert.True(t, ack.IsUnavailable(ack.Unavailable(err)))
	assert.ErrorIs(t, err, errBoom)
	assert.EqualError(t, err, "call: boom")
	assert.False(t, ack.IsPermanent(errBoom))
	assert.NoError(t, errors.Join(ack.Permanent(nil), ack.Unavailable(nil)))
}

func TestAPanicFailsTheMessageWithItsValueAndStack(t *testing.T) {
	r := pipelinetest.Stage(t, consume(func(message.Message[int]) { panic(errBoom) }), pipelinetest.Values("in", 1), pipelinetest.ExpectError())
	r.ExpectOutcomes("in", ack.Failed)
	assert.ErrorIs(t, r.Err, errBoom)
	assert.EqualError(t, r.Err, `stage "work" failed on memory in[0]@0: panic: boom`)
	var p *ack.PanicError
	require.ErrorAs(t, r.Err, &p)
	assert.Contains(t, string(p.Stack), "ack_test.go")
}

func TestCompletingAShareTwiceNeverStandsInForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var first, second *ack.Staged
		settled := make(chan ack.Outcome, 2)
		r := pipelinetest.Stage(t, consume(func(m message.Message[int]) {
			first, second = m.StageAck(), m.StageAck()
			m.OnSettled(func(o ack.Outcome) { settled <- o })
		}), pipelinetest.Values("in", 1), pipelinetest.During(func(context.Context) {
			synctest.Wait()
			first.Ack()
			first.Ack()
			first.Nack(errBoom)
			synctest.Wait()
			assert.Empty(t, settled)
			second.Ack()
		}))
		r.ExpectOutcomes("in", ack.Succeeded)
		assert.Len(t, settled, 1)
	})
}

func TestANackFollowsThePolicyOfTheStageThatTookTheShare(t *testing.T) {
	nack := func(cause error) topology.Stage[int] {
		return consume(func(m message.Message[int]) { go m.StageAck().Nack(cause) })
	}
	one := pipelinetest.Values("in", 1)
	pipelinetest.Stage(t, nack(errBoom).Skip(), one).ExpectOutcomes("in", ack.Skipped)
	for _, stage := range []topology.Stage[int]{nack(errBoom), nack(nil), nack(ack.Unavailable(errBoom)).Skip()} {
		r := pipelinetest.Stage(t, stage, one, pipelinetest.ExpectError())
		r.ExpectOutcomes("in", ack.Failed)
		r.ExpectCommitted("in", 0)
	}
}

func TestAckAndNackRunNoCallbackAndSoNeverBlock(t *testing.T) {
	for want, complete := range map[ack.Status]func(*ack.Staged){
		ack.Succeeded: (*ack.Staged).Ack,
		ack.Skipped:   func(s *ack.Staged) { s.Nack(errBoom) },
	} {
		synctest.Test(t, func(t *testing.T) {
			shares, outcomes := make(chan *ack.Staged, 1), make(chan ack.Outcome)
			pipelinetest.Stage(t, consume(func(m message.Message[int]) {
				m.OnSettled(func(o ack.Outcome) { outcomes <- o })
				shares <- m.StageAck()
			}).Skip(), pipelinetest.Values("in", 1), pipelinetest.During(func(context.Context) {
				synctest.Wait()
				complete(<-shares) // would deadlock if it ran the callback
				assert.Equal(t, want, (<-outcomes).Status)
			}))
		})
	}
}

func TestAShareTakenAfterSettlementIsAnErrorAndNotASecondSettlement(t *testing.T) {
	var kept message.Message[int]
	r := pipelinetest.Stage(t, consume(func(m message.Message[int]) {
		if m.Payload == 1 {
			kept = m
			return
		}
		late := kept.StageAck()
		assert.ErrorIs(t, late.Err(), ack.ErrSettled)
		late.Nack(errBoom)
	}), pipelinetest.Values("in", 1, 2), pipelinetest.ExpectError())
	assert.ErrorIs(t, r.Err, ack.ErrSettled)
	assert.Equal(t, ack.Outcome{}, r.Outcomes("in")[0])
}
