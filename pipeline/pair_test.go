package pipeline_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// couple is a pipeline that pairs the numbers of one source with the same numbers, as text, of another.
type couple struct {
	*pipeline.Pipeline
	sources     [2]fakeSource
	left, right *partition

	mu       sync.Mutex
	pairs    []*ack.Staged
	origins  []string
	unpaired []string
}

func newCouple(t *testing.T, inFlight int, sharded bool) *couple {
	type (
		both = topology.Paired[int, string]
		one  = topology.Unpaired[int, string]
	)
	c := &couple{}
	texts, pairs, rest := topology.NewChannel[string]("texts"), topology.NewChannel[both]("pairs"), topology.NewChannel[one]("rest")
	c.Pipeline = ready(t,
		c.sources[0].stage().InFlight(inFlight, 0),
		topology.Read("other", &c.sources[1], codec.String(), texts).InFlight(inFlight, 0),
		topology.Pair("pair", in, texts, pairs, topology.Pairing[int, string]{
			Left: strconv.Itoa, Right: func(s string) string { return s }, Within: 10 * time.Minute, Unpaired: rest, Sharded: sharded,
		}),
		topology.Consume("pairs", pairs, func(_ context.Context, m message.Message[both]) error {
			c.mu.Lock()
			defer c.mu.Unlock()
			assert.Equal(t, strconv.Itoa(m.Payload.Left), m.Payload.Right)
			c.pairs, c.origins = append(c.pairs, m.StageAck()), append(c.origins, fmt.Sprint(slices.Collect(m.Records())))
			return nil
		}),
		topology.Consume("rest", rest, func(_ context.Context, m message.Message[one]) error {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.unpaired = append(c.unpaired, fmt.Sprint(m.Payload.Key, " left=", m.Payload.Left != nil))
			return nil
		}))
	c.left, c.right = c.sources[0].assign(&partition{id: 0}), c.sources[1].assign(&partition{id: 1})
	return c
}

// after lets time pass, confirms the pairs, and returns the messages that were given up on.
func (c *couple) after(d time.Duration) []string {
	time.Sleep(d)
	c.mu.Lock()
	for _, s := range c.pairs {
		s.Ack()
	}
	unpaired := slices.Clone(c.unpaired)
	c.mu.Unlock()
	time.Sleep(time.Second)
	return unpaired
}

func (c *couple) commits() []int { return []int{c.left.commit(), c.right.commit()} }

func TestAPairCommitsBothSidesAfterItsOutputAndGivesUpInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCouple(t, 0, false)
		c.left.deliver(1, 2, 2, 3)
		c.right.deliver(2, 1, 4)
		settle()
		assert.Equal(t, []int{0, 0}, c.commits())
		assert.Empty(t, c.after(0))
		assert.Equal(t, []int{2, 2}, c.commits())
		assert.ElementsMatch(t, []string{"[fake numbers[0]@0 fake numbers[1]@1]", "[fake numbers[0]@1 fake numbers[1]@0]"}, c.origins)

		assert.Empty(t, c.after(8*time.Minute))
		assert.True(t, c.Health().Live)
		assert.ElementsMatch(t, []string{"2 left=true", "3 left=true", "4 left=false"}, c.after(2*time.Minute))
		assert.Equal(t, []int{4, 3}, c.commits())
	})
}

func TestAPairCallsNothingUnpairedWhileTheOtherSideIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCouple(t, 0, false)
		c.sources[1].feed.Report(errDown)
		c.left.deliver(1)
		assert.Empty(t, c.after(time.Hour))
		c.sources[1].feed.Report(nil)
		assert.Empty(t, c.after(time.Minute))
		c.right.deliver(1)
		assert.Empty(t, c.after(time.Hour))
		assert.Equal(t, []int{1, 1}, c.commits())
	})
}

func TestAStopOrARevocationGivesWaitingMessagesBackAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCouple(t, 0, false)
		c.left.deliver(1)
		c.right.deliver(2)
		settle()
		began := time.Now()
		c.left.Revoke(within(t, time.Minute))
		assert.True(t, c.Health().Ready)
		c.Stop()
		require.NoError(t, c.Wait())
		assert.Less(t, time.Since(began), time.Second)
		assert.Empty(t, c.unpaired)
		assert.Equal(t, []int{0, 0}, c.commits())
	})
}

func TestAPairThatTheLimitStarvesFailsAndNamesBothSettings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCouple(t, 2, false)
		c.left.deliver(1, 2, 3, 4)
		c.right.deliver(4, 3, 2, 1)
		require.ErrorContains(t, c.Wait(), "raise its InFlight to cover Pairing.Within (10m0s)")
		assert.Empty(t, c.unpaired)
		assert.Equal(t, []int{0, 0}, c.commits())
	})
}

func TestAPairRefusesToGuessAboutAnotherInstance(t *testing.T) {
	for _, sharded := range []bool{false, true} {
		bubble(t, fmt.Sprint("sharded ", sharded), func(t *testing.T) {
			c := newCouple(t, 0, sharded)
			c.sources[1].feed.SetShared(true)
			c.left.deliver(1)
			if unpaired := c.after(time.Hour); sharded {
				assert.Len(t, unpaired, 1)
			} else {
				assert.Empty(t, unpaired)
				assert.ErrorContains(t, c.Wait(), `another instance reads part of source "other"`)
			}
		})
	}
}
