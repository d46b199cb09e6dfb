package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/archive"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/server"
	"github.com/braid-go/braid/internal/platform/web"
)

const toLong = `"fieldMappings":[{"sourceField":"n","destinationField":"n","conversion":"TO_LONG"}]`

// deploy creates and deploys a pipeline that writes to the topic of its name.
func (in *instance) deploy(name, source, rest string) {
	in.TB.Helper()
	in.expect(http.StatusCreated, "POST /api/pipelines", fmt.Sprintf(`{"name":%q,"sourceTopic":%q,"destinationTopic":%[1]q,%[3]s}`, name, source, rest))
	in.expect(http.StatusOK, "POST /api/pipelines/"+name+"/versions/1/deploy", "")
}

func (in *instance) send(payload string) (id string) {
	return platformtest.Expect[envelope.Event](in.Client, http.StatusAccepted, "POST /api/events", `{"type":"t","source":"s","payload":`+payload+`}`).ID
}

func (in *instance) letters(pipeline string) []archive.DeadLetter {
	return platformtest.Expect[web.Page[archive.DeadLetter]](in.Client, http.StatusOK, "GET /api/pipelines/"+pipeline+"/dead-letters", "").Content
}

func (in *instance) awaitLetters(pipeline string, n int) (letters []archive.DeadLetter) {
	in.await(func() bool {
		letters = in.letters(pipeline)
		return len(letters) >= n
	})
	require.Len(in.TB, letters, n)
	return letters
}

// awaitOutcomes returns an event once it has its payload and so many outcomes.
func (in *instance) awaitOutcomes(id string, n int) (e archive.StoredEvent) {
	in.await(func() bool {
		answer := in.Do("GET /api/events/"+id, "")
		return answer.Status == http.StatusOK && json.Unmarshal([]byte(answer.Body), &e) == nil && len(e.Outcomes) == n && string(e.Payload) != "null"
	})
	return e
}

func TestARecordTooLargeForADeadLetterStopsNothingAndIsReplayedWhole(t *testing.T) {
	for name, existing := range map[string][]string{"created by the deploy": nil, "with a low limit": {"max.message.bytes=2000"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := start(t, server.Config{})
			source := in.kafka.Topic(1, "max.message.bytes=4000000")
			if existing != nil {
				in.kafka.CreateTopic("events.failed", 1, existing...)
			}
			large := `{"n":"` + platformtest.Noise(1_200_000) + `"}`
			record := &kgo.Record{Topic: source, Key: []byte("k"), Value: []byte(large), Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("t")}}}
			require.NoError(t, in.kafka.Client(kgo.ProducerBatchMaxBytes(4_000_000)).ProduceSync(t.Context(), record).FirstErr())
			in.kafka.Produce(source, kafkatest.Records(`{"n":"1"}`)...)
			in.deploy("p", source, `"envelope":false,`+toLong)

			assert.Equal(t, []string{`{"n":1}`}, kafkatest.Values(in.kafka.Await("p", 1)))
			assert.Equal(t, existing != nil, len(in.kafka.Await("events.failed", 1)[0].Value) == 0, "is a stub")
			letter := in.awaitLetters("p", 1)[0]
			assert.Equal(t, large, string(letter.Record), "the archive has the whole record")
			assert.Equal(t, "rec_"+source+"_0_0", letter.EventID)

			in.expect(http.StatusOK, "PUT /api/pipelines/p", fmt.Sprintf(
				`{"sourceTopic":%q,"destinationTopic":"p","envelope":false,"fieldMappings":[{"sourceField":"n","destinationField":"n"}]}`, source))
			in.expect(http.StatusOK, "POST /api/pipelines/p/versions/2/deploy", "")
			in.await(func() bool { return strings.Contains(in.Do("GET /api/pipelines/p", "").Body, `"ACTIVE"`) })
			in.expect(http.StatusOK, "POST /api/pipelines/p/dead-letters/replay", "")
			replay := in.kafka.Await(envelope.ReplayTopic("p"), 1)[0]
			assert.Equal(t, large, string(replay.Value), "the replay is whole")
			assert.Equal(t, "k", string(replay.Key))
			assert.Contains(t, replay.Headers, record.Headers[0])
			letter = in.awaitLetters("p", 2)[0]
			assert.Contains(t, letter.Error, `topic "p" refuses the record`, "an output that is too large is a dead letter too")
			assert.Equal(t, large, string(letter.Record))
		})
	}
}

func TestABarePipelineGivesItsOutcomeToTheEventThatItRead(t *testing.T) {
	t.Parallel()
	in := start(t, server.Config{})
	const bare = `"envelope":false,"fieldMappings":[{"sourceField":"payload.n","destinationField":"n","conversion":"TO_LONG"}]`
	in.deploy("bare", envelope.RawTopic, bare)
	in.deploy("first", envelope.RawTopic, toLong)
	in.deploy("second", "first", bare)
	good, bad := in.send(`{"n":1}`), in.send(`{"n":"x"}`)
	assert.Equal(t, envelope.Processed, in.awaitOutcomes(good, 3).Status)
	assert.Equal(t, envelope.Failed, in.awaitOutcomes(bad, 2).Status)
	assert.Equal(t, bad, in.awaitLetters("bare", 1)[0].EventID)
	assert.EqualValues(t, 2, in.status().Counts["events"])

	in.deploy("legacy", "rows", bare)
	in.kafka.Produce("rows", kafkatest.Records(`{"id":"1","payload":{"n":1}}`, `{"id":"1","payload":{"n":2}}`)...)
	assert.JSONEq(t, `{"id":"1","payload":{"n":2}}`, string(in.awaitOutcomes("rec_rows_0_1", 1).Payload), "it only looks like an envelope")
}

func TestANewPipelineHasNoLettersOfADeletedOneOfItsName(t *testing.T) {
	t.Parallel()
	in := start(t, server.Config{})
	in.deploy("p", envelope.RawTopic, toLong)
	in.send(`{"n":"x"}`)
	old := in.awaitLetters("p", 1)[0]

	in.expect(http.StatusNoContent, "DELETE /api/pipelines/p", "")
	in.deploy("p", envelope.RawTopic, `"enabled":false,`+toLong)
	assert.Empty(t, in.letters("p"))
	assert.JSONEq(t, `{"replayed":0}`, in.Do("POST /api/pipelines/p/dead-letters/replay", fmt.Sprintf(`{"ids":[%d]}`, old.ID)).Body)

	in.await(func() bool { return in.Do("POST /api/pipelines/p/resume", "").Status == http.StatusOK })
	assert.NotEqual(t, old.ID, in.awaitLetters("p", 1)[0].ID, "the same record has failed again")
}

func TestAPipelineCannotTakeTheNameOfARoleWithALag(t *testing.T) {
	t.Parallel()
	in := start(t, server.Config{Roles: []string{server.Admin}})
	for _, name := range []string{server.Archive, "detect"} {
		assert.Contains(t, in.expect(http.StatusBadRequest, "POST /api/pipelines", `{"name":"`+name+`","sourceTopic":"a","destinationTopic":"b"}`), "platform's own")
	}
}

func TestHiddenValuesAreInNoOutputErrorOrLog(t *testing.T) {
	t.Parallel()
	const secret = "hush-hush"
	in := start(t, server.Config{})
	const mappings = `"fieldMappings":[{"sourceField":"user.card","destinationField":"card","conversion":"MASK"},
		{"sourceField":"user.pin","excluded":true}, {"sourceField":"id","excluded":true}, {"sourceField":"user","destinationField":"copy"},
		{"sourceField":"user","destinationField":"text","conversion":"TO_STRING"}, {"sourceField":"user","destinationField":"flat","conversion":"FLATTEN"},
		{"sourceField":"user.card","destinationField":"card2","conversion":"TO_LOWER"}, {"sourceField":"n","destinationField":"n","conversion":"TO_LONG"}]`
	in.deploy("p", "rows", `"envelope":false,`+mappings)
	good := strings.ReplaceAll(`{"id":"S","payload":1,"user":{"p\u0069n":"S","pin":{"a":"S"},"c\u0061rd":"S"}}`, "S", secret)
	bad := []string{`{"n":"` + secret + `"}`, `{"user":{"pin":` + secret + `}}`}
	in.kafka.Produce("rows", kafkatest.Records(append(bad, good)...)...)

	output := in.kafka.Await("p", 1)[0]
	shown := []string{string(output.Value), fmt.Sprintf("%s", output.Headers), in.Do("GET /api/status", "").Body, in.Do("GET /api/pipelines/p/runtime", "").Body}
	for i, letter := range in.awaitLetters("p", len(bad)) {
		shown = append(shown, letter.Error, in.Do("POST /api/pipelines/p/test", bad[i]).Body)
	}
	in.stop()
	assert.NotContains(t, strings.Join(shown, "\n")+in.log.String(), secret)
}

func TestTheArchiveReadsFurtherTopicsOnceTheyExist(t *testing.T) {
	t.Parallel()
	in := start(t, server.Config{ArchiveTopics: []string{"mine", "never", envelope.RawTopic}})
	in.expect(http.StatusOK, "POST /api/topics", `{"name":"mine"}`)
	in.kafka.Produce("mine", kafkatest.Records(`{"n":1}`, `{"id":"e","type":"t","payload":{"n":2}}`)...)
	assert.Equal(t, "mine", in.awaitOutcomes("rec_mine_0_0", 0).Source)
	assert.JSONEq(t, `{"n":2}`, string(in.awaitOutcomes("e", 0).Payload))
	assert.EqualValues(t, 2, in.status().Counts["events"])
}
