package pipeline_test

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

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
