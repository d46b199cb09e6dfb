package archive

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/message"
)

const replayA = "POST /api/pipelines/a/dead-letters/replay"

func (f *fixture) replayed(body string) int {
	f.tb.Helper()
	return platformtest.Expect[Replayed](f.client, http.StatusOK, replayA, body).Replayed
}

func TestAReplayWritesTheOriginalRecords(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		first, binary, empty, tombstone := raw(0, "{}"), record("in", 1, "\xff"), record("in", 2, ""), record("in", 3, "")
		first.Key, first.Headers = []byte("\x00key"), message.Headers{{Key: "h", Value: []byte("\xff")}, {Key: "h"}}
		tombstone.Value = nil
		f.kafka.CreateTopic(envelope.ReplayTopic("a"), 1)
		f.put(dead("a", first, "why"), dead("a", binary, ""), dead("a", empty, ""), dead("a", tombstone, ""), dead("b", first, ""))

		letters := f.letters("a", "replayed=false")
		require.Len(t, letters, 4)
		assert.Equal(t, binary.Value, letters[2].RecordBase64)
		assert.Equal(t, DeadLetter{
			ID: letters[3].ID, EventID: "e0", Version: 1, Error: "why", Attempts: 3, Origin: "kafka events.raw[0]@0", FailedAt: letters[3].FailedAt, Record: first.Value,
		}, letters[3])

		assert.Zero(t, f.replayed(`{"ids":[]}`))
		assert.Equal(t, 1, f.replayed(fmt.Sprintf(`{"ids":[%d,%d]}`, letters[3].ID, f.letters("b", "")[0].ID)))
		assert.NotZero(t, f.letters("a", "replayed=true")[0].ReplayedAt)
		assert.Equal(t, 3, f.replayed(""))
		assert.Zero(t, f.replayed("{}"))
		assert.Len(t, f.letters("b", "replayed=false"), 1)

		sent := f.kafka.Read(envelope.ReplayTopic("a"))
		require.Len(t, sent, 4)
		assert.Equal(t, [][]byte{first.Value, binary.Value, {}, nil}, [][]byte{sent[0].Value, sent[1].Value, sent[2].Value, sent[3].Value})
		assert.Equal(t, [][]byte{first.Key, nil}, [][]byte{sent[0].Key, sent[1].Key})
		assert.Equal(t, []kgo.RecordHeader{{Key: "h", Value: []byte("\xff")}, {Key: "h"}}, sent[0].Headers)
		assert.Equal(t, []kgo.RecordHeader{{Key: envelope.HeaderEvent, Value: []byte("rec_in_0_1")}}, sent[1].Headers)

		assert.Equal(t, http.StatusBadRequest, f.client.Do(replayA, `{"id":[1]}`).Status)
		assert.Equal(t, http.StatusNotFound, f.client.Do("POST /api/pipelines/c/dead-letters/replay", "").Status)
		assert.Equal(t, http.StatusNotFound, f.client.Do("GET /api/pipelines/c/dead-letters", "").Status)
	})
}

func TestReplaysAtOnceSendEachLetterOnce(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		var letters []message.Record
		for n := range replayCount + 1 {
			letters = append(letters, dead("a", raw(n, "{}"), "no"))
		}
		f.put(letters...)
		var (
			replays errgroup.Group
			total   atomic.Int64
		)
		for range 2 {
			replays.Go(func() error {
				done, err := f.replay(t.Context(), "a", nil)
				total.Add(int64(done.Replayed))
				return err
			})
		}
		require.NoError(t, replays.Wait())
		assert.EqualValues(t, len(letters), total.Load())
		assert.Len(t, f.kafka.Read(envelope.ReplayTopic("a")), len(letters))
	})
}

func TestALetterThatTheBrokerRefusesIsNotMarked(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	f.put(dead("a", raw(1, "{}"), "no"))
	f.kafka.Fake.ControlKey(int16(kmsg.Produce), func(r kmsg.Request) (kmsg.Response, error, bool) {
		f.kafka.Fake.KeepControl()
		topic, response := r.(*kmsg.ProduceRequest).Topics[0], r.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{
			{Partition: topic.Partitions[0].Partition, ErrorCode: kerr.InvalidRecord.Code},
		}}}
		return response, nil, true
	})
	assert.Equal(t, http.StatusInternalServerError, f.client.Do(replayA, "").Status)
	assert.Len(t, f.letters("a", "replayed=false"), 1)
}

func TestAFaultyReplayRequestIsRefusedOnce(t *testing.T) {
	api, client := platformtest.API(t)
	new(Archive).Register(api)
	for _, body := range []string{`{"id":[1]}`, `{"ids":[` + strings.Repeat("1,", maxReplayIDs) + `1]}`, `{"ids":[` + strings.Repeat("{},", 100) + `1]}`} {
		assert.Len(t, platformtest.Expect[struct{ Errors []any }](client, http.StatusBadRequest, "POST /api/pipelines/p/dead-letters/replay", body).Errors, 1)
	}
}
