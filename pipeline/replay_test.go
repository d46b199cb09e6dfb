package pipeline_test

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// overtaking is the ways from in to mid on which the number 2 is passed by what follows it.
func overtaking() map[string][]topology.AnyStage {
	slowly := func(ctx context.Context, n int) (int, error) {
		if n == 2 {
			return n, takes(time.Second)(ctx, nil)
		}
		return n, nil
	}
	return map[string][]topology.AnyStage{
		"concurrency": {topology.Map("work", in, mid, slowly).Concurrency(4)},
		"two ways": {
			topology.Route("route", in, topology.When(func(m msg) bool { return m.Payload == 2 }, out), topology.Otherwise(mid)),
			topology.Map("work", out, mid, slowly).Buffer(1),
		},
		"a staged acknowledgement": {topology.Process("work", in, mid, func(ctx context.Context, m msg, to message.Emitter[int]) error {
			s := m.StageAck()
			go func() {
				defer s.Ack()
				_, _ = slowly(ctx, m.Payload)
				_ = to.Via(s).Emit(ctx, m)
			}()
			return nil
		})},
	}
}

// through returns the stages of r.of, with another way to another window stage.
func (r *results) through(topic *memory.Topic, window topology.AnyStage, way ...topology.AnyStage) []topology.AnyStage {
	return append(slices.Replace(r.of(topic, topology.Windows[int]{}), 1, 2, window), way...)
}

var tenSeconds = topology.Windows[int]{Size: 10 * time.Second, Late: late, Idle: time.Hour}

func TestALateMessageIsLateEvenIfItOvertakes(t *testing.T) {
	for name, way := range overtaking() {
		bubble(t, name, func(t *testing.T) {
			topic, r := memory.NewTopic("events"), &results{}
			topic.Append(event("a", 1, 1), event("b", 11, 2), event("a", 3, 4))
			topic.Close()
			require.NoError(t, start(t, r.through(topic, topology.Aggregate("sum", mid, totals, tenSeconds, add), way...)...).Wait())
			emitted, missed := r.take()
			assert.Equal(t, []string{"a 0s-10s 1"}, emitted)
			assert.Equal(t, []int{4}, missed)
			assert.EqualValues(t, 1, topic.Committed())
		})
	}
}

func TestAFoldThatPanicsOutOfTurnFollowsThePolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topic, letters, r := memory.NewTopic("events"), memory.NewTopic("letters"), &results{}
		topic.Append(event("a", 1, 2), event("b", 2, 4), event("b", 3, 8), event("b", 11, 16))
		topic.Close()
		window := topology.Aggregate("sum", mid, totals, tenSeconds, func(sum, n int) int {
			if n == 4 {
				panic(errBoom)
			}
			return sum + n
		})
		way := overtaking()["concurrency"]

		for _, stops := range []topology.AnyStage{window, window.Redeliver()} {
			require.ErrorIs(t, start(t, r.through(topic, stops, way...)...).Wait(), errBoom)
			emitted, _ := r.take()
			assert.Empty(t, emitted)
			assert.Zero(t, topic.Committed())
		}

		require.NoError(t, start(t, r.through(topic, window.DeadLetter(letters.Sink()), way...)...).Wait())
		emitted, _ := r.take()
		assert.Equal(t, []string{"a 0s-10s 2", "b 0s-10s 8"}, emitted)
		assert.Equal(t, []string{"4"}, letters.Values())
	})
}

func TestARenamedWindowEmitsNoPartialTotal(t *testing.T) {
	for size, want := range map[time.Duration][]string{
		10 * time.Second: {"a 10s-20s 2", "a 20s-30s 16"},
		20 * time.Second: {"a 20s-40s 16"},
	} {
		bubble(t, size.String(), func(t *testing.T) {
			topic, r, w := memory.NewTopic("events"), &results{}, tenSeconds
			w.Grace = 5 * time.Second
			topic.Append(event("a", 1, 1), event("a", 11, 2), event("a", 9, 4), event("a", 15, 0))
			topic.Close()
			require.NoError(t, start(t, r.of(topic, w)...).Wait())
			emitted, _ := r.take()
			require.Equal(t, []string{"a 0s-10s 5"}, emitted)

			topic.Append(event("a", 21, 16), event("a", 100, 0))
			w.Size = size
			require.NoError(t, start(t, r.through(topic, topology.Aggregate("renamed", in, totals, w, add))...).Wait())
			emitted, missed := r.take()
			assert.Equal(t, want, emitted)
			assert.Contains(t, missed, 4, "what is not counted is reported")
		})
	}
}

func TestAWindowThatGetsItsOldNameBackEmitsNoPartialTotal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topic, r, w := memory.NewTopic("events"), &results{}, tenSeconds
		w.Grace = 5 * time.Second
		run := func(name string, events ...message.Record) []string {
			topic.Append(events...)
			topic.Close()
			require.NoError(t, start(t, r.through(topic, topology.Aggregate(name, in, totals, w, add))...).Wait())
			emitted, _ := r.take()
			return emitted
		}
		require.Equal(t, []string{"a 0s-10s 1"}, run("sum", event("a", 1, 1), event("a", 15, 2)))
		require.Equal(t, []string{"a 10s-20s 10"}, run("renamed", event("a", 21, 4), event("a", 19, 8), event("a", 25, 16)))
		assert.Equal(t, []string{"a 20s-30s 20"}, run("sum", event("a", 100, 0)))
	})
}

func TestHalfOfAWrittenPairIsNeverCalledUnpairedForCertain(t *testing.T) {
	type one = topology.Unpaired[int, int]
	pairs, rest := topology.NewChannel[topology.Paired[int, int]]("pairs"), topology.NewChannel[one]("rest")
	synctest.Test(t, func(t *testing.T) {
		left, right, written, maybe := memory.NewTopic("left"), memory.NewTopic("right"), memory.NewTopic("pairs"), map[string]bool{}
		stages := []topology.AnyStage{
			topology.Read("left", left.Source(), ints, in), topology.Read("right", right.Source(), ints, out),
			topology.Pair("pair", in, out, pairs, topology.Pairing[int, int]{Left: strconv.Itoa, Right: strconv.Itoa, Within: 10 * time.Minute, Unpaired: rest}),
			topology.Write("write", pairs, codec.JSON[topology.Paired[int, int]](), written.Sink()),
			topology.Consume("rest", rest, func(_ context.Context, m message.Message[one]) error {
				maybe[m.Payload.Key] = m.Payload.MaybePaired
				return nil
			}),
		}
		left.Append(event("", 0, 1), event("", 0, 2))
		right.Append(event("", 0, 2))
		p := start(t, stages...)
		settle()
		p.Stop()
		require.NoError(t, p.Wait())
		require.Len(t, written.Values(), 1)
		require.Equal(t, []int64{0, 1}, []int64{left.Committed(), right.Committed()}, "1 waits, and holds 2 back")

		p = start(t, stages...)
		settle()
		left.Append(event("", 0, 3))
		time.Sleep(time.Hour)
		p.Stop()
		require.NoError(t, p.Wait())
		assert.Equal(t, map[string]bool{"1": true, "2": true, "3": false}, maybe)
	})
}

func TestWhatWaitsForItsTurnInAWindowIsBounded(t *testing.T) {
	if raceDetector {
		t.Skip("a million messages take too long")
	}
	topic := memory.NewTopic("events")
	topic.Append(event("a", 1, 1))
	topic.Close()
	fork := topology.FlatMap("fork", in, mid, func(context.Context, int) ([]int, error) { return make([]int, 1<<20+1), nil }).Concurrency(2)
	err := start(t, new(results).through(topic, topology.Aggregate("sum", mid, totals, tenSeconds, add).Skip(), fork)...).Wait()
	assert.ErrorContains(t, err, "wait for their turn in a window")
	assert.Zero(t, topic.Committed())
}
