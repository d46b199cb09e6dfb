package pipeline_test

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/topology"
)

// resume runs a window over a log from its commit to its end, and commits.
func resume(t *testing.T, log *eventLog) (emitted []string, missed []int, err error) {
	src, r, w := &checkpointing{}, &results{}, tenSeconds
	w.Slide, w.Grace = 5*time.Second, 5*time.Second
	stages := r.of(memory.NewTopic("unused"), w)
	stages[0] = topology.Read("read", src, ints, in)
	p := ready(t, stages...)
	_, deliver := log.tenure(src.feed, 0)
	deliver(len(log.records))
	settle()
	p.Stop()
	err = p.Wait()
	log.flush()
	emitted, missed = r.take()
	return emitted, missed, err
}

func sampleLog(records int) *eventLog {
	all := connector.RecordSlice{event("a", 1, 1), event("a", 11, 2), event("a", 4, 4), event("a", 15, 8), event("a", 100, 0)}
	for i := range all {
		all[i].Origin.Offset = int64(i)
	}
	return &eventLog{records: all[:records]}
}

func TestAStoredCheckpointIsWrittenAndResumedFrom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := sampleLog(4)
		_, _, err := resume(t, first)
		require.NoError(t, err)
		sample, err := os.ReadFile("testdata/v1/checkpoint.json")
		require.NoError(t, err)
		assert.Equal(t, string(sample), first.stored)
		assert.EqualValues(t, 1, first.committed)

		log := sampleLog(5)
		log.committed, log.stored = 1, string(sample)
		emitted, missed, err := resume(t, log)
		require.NoError(t, err)
		assert.Equal(t, []string{"a 5s-15s 2", "a 10s-20s 10", "a 15s-25s 8"}, emitted, "the watermark reopens nothing")
		assert.Empty(t, missed, "the offset covers the record at 4 s")
	})
}

func TestACheckpointThatCannotBeReadIsRefusedAndLeftAlone(t *testing.T) {
	for stored, want := range map[string]string{
		`{"braid":2,"windows":[1]}`:                                             "version 2, from a newer release",
		`{ "more": true, "braid": 3 }`:                                          "version 3, from a newer release",
		`{"braid":1,"windows":{"sum":{"size"`:                                   "damaged checkpoint",
		`{"braid":1,"windows":{"sum":{"size":10000000000,"slide":5000000000}}}`: "damaged checkpoint",
	} {
		bubble(t, stored, func(t *testing.T) {
			log := sampleLog(5)
			log.stored = stored
			emitted, _, err := resume(t, log)
			assert.ErrorContains(t, err, want)
			assert.Empty(t, emitted)
			assert.Zero(t, log.committed)
			assert.Equal(t, stored, log.stored)
		})
	}
}

func TestAnotherClientsCommitMetadataIsPassedOver(t *testing.T) {
	for _, stored := range []string{"consumer-1-5f3a", "AgAAAYx0\x00\xff", `{"Braid":2,"windows":7}`, `["braid"]`, "null"} {
		bubble(t, stored, func(t *testing.T) {
			log := sampleLog(5)
			log.stored = stored
			emitted, _, err := resume(t, log)
			require.NoError(t, err)
			assert.Len(t, emitted, 5)
		})
	}
}
