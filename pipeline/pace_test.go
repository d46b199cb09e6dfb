package pipeline_test

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/topology"
)

func TestARateLimitSpacesMessagesAndSavesNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, sink := &fakeSource{}, &fakeSink{}
		p := ready(t, src.stage(), topology.RateLimit("limit", in, out, 2, time.Minute), sink.stage(out))
		time.Sleep(time.Hour)
		part := src.assign(&partition{})
		part.deliver(upTo(100)...)
		time.Sleep(100 * time.Second)
		assert.Equal(t, upTo(4), sink.numbers())
		p.Stop()
		require.NoError(t, p.Wait(), "a stop does not wait for the next turn")
		assert.Equal(t, 4, part.commit())
	})
}

func TestDelayedMessagesWaitSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, sink := &fakeSource{}, &fakeSink{}
		p := ready(t, src.stage(), topology.Delay("delay", in, out, time.Hour), sink.stage(out))
		part := src.assign(&partition{})
		part.deliver(upTo(5000)...)
		time.Sleep(59 * time.Minute)
		part.deliver(-1, -2)
		assert.Empty(t, sink.all())
		assert.True(t, p.Health().Live)
		time.Sleep(2 * time.Minute)
		assert.Equal(t, upTo(5000), sink.numbers())
		p.Stop()
		require.NoError(t, p.Wait())
		assert.Equal(t, 5000, part.commit())
		assert.Equal(t, ack.Abandoned, part.outcome(t, 5001).Status)
	})
}

func TestDeduplicationIsBoundedByTimeAndByKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, sink := &fakeSource{}, &fakeSink{}
		p := ready(t, src.stage(), sink.stage(out), topology.Deduplicate("once", in, out, topology.Deduplication{TTL: time.Hour, MaxKeys: 2}, strconv.Itoa))
		part := src.assign(&partition{})
		for _, numbers := range [][]int{{1, 1, 1}, {2, 1, 2}, {3}, {2}, {1}} {
			part.deliver(numbers...)
			settle()
		}
		time.Sleep(time.Hour)
		part.deliver(1)
		settle()
		assert.Equal(t, []int{1, 2, 3, 1, 1}, sink.numbers())
		assert.Equal(t, 10, part.commit())
		stats := p.Stats().Stage("once")
		assert.Equal(t, []int64{10, 5, 5}, []int64{stats.Received, stats.Succeeded, stats.Filtered})
	})
}

func TestADuplicateWaitsForTheFirstAndHasItsTurnIfThatFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, calls := &fakeSource{}, 0
		p := ready(t, src.stage(), topology.Deduplicate("once", in, out, topology.Deduplication{TTL: time.Hour}, strconv.Itoa),
			topology.Consume("slow", out, func(context.Context, msg) error {
				time.Sleep(time.Second)
				if calls++; calls == 1 {
					return errBoom
				}
				return nil
			}).Buffer(8).Skip())
		first, second := src.assign(&partition{}), src.assign(&partition{id: 1})
		first.deliver(7)
		time.Sleep(time.Millisecond)
		second.deliver(7, 7)
		time.Sleep(1500 * time.Millisecond)
		assert.Equal(t, []int{1, 0}, []int{first.commit(), second.commit()})
		settle()
		p.Stop()
		require.NoError(t, p.Wait())
		assert.Equal(t, 2, calls)
		assert.Equal(t, 2, second.commit())
	})
}
