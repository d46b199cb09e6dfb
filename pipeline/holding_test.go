package pipeline_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

func TestDeduplicationLetsAnOpenWindowBeRebuilt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, r, log := &checkpointing{}, &results{}, &eventLog{}
		for i, second := range []int{1, 2, 3, 4, 11} {
			record := event("a", second, []int{1, 2, 2, 4, 8}[i])
			record.Origin = message.Origin{System: "fake", Offset: int64(i)}
			log.records = append(log.records, record)
		}
		sinks := r.of(memory.NewTopic("unused"), topology.Windows[int]{})[2:]
		ready(t, topology.Read("read", src, ints, in),
			topology.Deduplicate("once", in, mid, topology.Deduplication{TTL: time.Hour}, strconv.Itoa),
			topology.Aggregate("sum", mid, totals, topology.Windows[int]{Size: 10 * time.Second, Late: late, Idle: time.Hour}, add),
			sinks[0], sinks[1])
		a, deliver := log.tenure(src.feed, 0)
		deliver(3)
		settle()
		a.Revoke(within(t, time.Second))
		log.flush()
		_, deliver = log.tenure(src.feed, 0)
		deliver(5)
		settle()
		emitted, _ := r.take()
		assert.Equal(t, []string{"a 0s-10s 7"}, emitted)
	})
}

// pairsThrough pairs the numbers of two sources. The right ones pass through before, and the pairs go to after.
func pairsThrough(t *testing.T, before, after func() error) (left, right *partition, paired, unpaired *atomic.Int64) {
	type (
		both = topology.Paired[int, int]
		one  = topology.Unpaired[int, int]
	)
	var sources [2]fakeSource
	paired, unpaired = new(atomic.Int64), new(atomic.Int64)
	pairs, rest := topology.NewChannel[both]("pairs"), topology.NewChannel[one]("rest")
	ready(t, sources[0].stage(), topology.Read("other", &sources[1], ints, mid),
		topology.Map("before", mid, out, func(_ context.Context, n int) (int, error) { return n, before() }),
		topology.Pair("pair", in, out, pairs, topology.Pairing[int, int]{Left: strconv.Itoa, Right: strconv.Itoa, Within: time.Minute, Unpaired: rest}),
		topology.Consume("pairs", pairs, func(context.Context, message.Message[both]) error {
			err := after()
			if err == nil {
				paired.Add(1)
			}
			return err
		}),
		topology.Consume("rest", rest, func(context.Context, message.Message[one]) error {
			unpaired.Add(1)
			return nil
		}))
	return sources[0].assign(&partition{}), sources[1].assign(&partition{id: 1}), paired, unpaired
}

func downFor(d time.Duration) func() error {
	until := time.Now().Add(d)
	return func() error {
		if time.Now().Before(until) {
			return errDown
		}
		return nil
	}
}

func TestAPairCallsNothingUnpairedUnderBackPressure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		left, right, paired, unpaired := pairsThrough(t, downFor(0), downFor(5*time.Minute))
		left.deliver(upTo(101)...)
		time.Sleep(time.Second)
		right.deliver(upTo(100)...)
		time.Sleep(10 * time.Minute)
		assert.EqualValues(t, 100, paired.Load())
		assert.EqualValues(t, 1, unpaired.Load())
	})
}

func TestAPairCallsNothingUnpairedWhileAStageOnTheOtherSideIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		left, right, paired, unpaired := pairsThrough(t, downFor(5*time.Minute), downFor(0))
		left.deliver(1, 2, 3)
		right.deliver(1, 2)
		time.Sleep(10 * time.Minute)
		assert.EqualValues(t, 2, paired.Load())
		assert.EqualValues(t, 1, unpaired.Load())
	})
}

func TestAWindowRefusesTheLateMessagesOfAnother(t *testing.T) {
	stages := new(results).of(memory.NewTopic("events"), topology.Windows[int]{Size: time.Minute})
	_, err := topology.New(stages[0], stages[1], stages[2],
		topology.Aggregate("stragglers", late, totals, topology.Windows[int]{Size: time.Hour, Late: out}, add), new(fakeSink).stage(out))
	assert.ErrorContains(t, err, `gets the messages of "sum"`)
}

func TestARevocationDoesNotWaitBehindAnotherPartitionsDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, sink := &fakeSource{}, &fakeSink{}
		ready(t, src.stage(), topology.Delay("delay", in, out, time.Hour), sink.stage(out))
		stays, goes := src.assign(&partition{}), src.assign(&partition{id: 1})
		for n, part := range []*partition{stays, goes, stays, goes} {
			part.deliver(n)
			settle()
		}
		began := time.Now()
		goes.Revoke(within(t, time.Minute))
		assert.Less(t, time.Since(began), time.Second)
		time.Sleep(2 * time.Hour)
		assert.Equal(t, []int{0, 2}, sink.numbers())
		assert.Equal(t, []int{2, 0}, []int{stays.commit(), goes.commit()})
		assert.Equal(t, ack.Abandoned, goes.outcome(t, 1).Status)
	})
}

func TestDuplicatesOfABadMessageTakeLinearTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const copies = 300
		src, looks := &fakeSource{}, new(atomic.Int64)
		ready(t, src.stage(), topology.Deduplicate("once", in, out, topology.Deduplication{TTL: time.Hour}, func(int) string {
			looks.Add(1)
			return "same"
		}), topology.Consume("slow", out, func(context.Context, msg) error {
			time.Sleep(time.Second)
			return errBoom
		}).Buffer(8).Skip())
		part := src.assign(&partition{})
		part.deliver(upTo(copies)...)
		time.Sleep(2 * copies * time.Second)
		assert.Equal(t, copies, part.commit())
		assert.Less(t, looks.Load(), int64(3*copies))
	})
}

func TestRecordsTimestampsCloseNoWindowOfRetimedMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topic, r := memory.NewTopic("events"), &results{}
		stages := r.of(topic, topology.Windows[int]{})
		topic.Append(event("a", 1000, 1), event("a", 1000, 2), event("a", 1000, 11))
		start(t, stages[0], stages[2], stages[3],
			topology.MapMessage("retime", in, mid, func(_ context.Context, m msg) (msg, error) {
				if m.Payload == 2 {
					time.Sleep(3 * time.Minute)
				}
				return m.WithTarget(message.Target{Time: dawn.Add(time.Duration(m.Payload) * time.Second)}), nil
			}).Buffer(8),
			topology.Aggregate("sum", mid, totals, topology.Windows[int]{Size: 10 * time.Second, Late: late}, add))
		time.Sleep(3*time.Minute + time.Second)
		emitted, missed := r.take()
		assert.Equal(t, []string{"a 0s-10s 3"}, emitted)
		assert.Empty(t, missed)
	})
}
