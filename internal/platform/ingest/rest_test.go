package ingest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/mapping"
)

type problem struct {
	Status int
	Detail string
	Errors []struct{ Location string }
}

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}
func sized(bytes int) string { return `{"a":"` + strings.Repeat("x", bytes) + `"}` }
func batchOf(n int) string   { return "[" + strings.Repeat(eventOf("{}")+",", n-1) + eventOf("{}") + "]" }

func TestEventIsWrittenAsItIsAnswered(t *testing.T) {
	r := newRig(t, kafkatest.Patience)
	const exact = `{"n":12345678901234567890123,"f":1.10,"s":"<\u00e9é😀>"}`
	for name, c := range map[string]struct{ body, payload, metadata string }{
		"exact":         {eventOf(exact), exact, ""},
		"BOM and CRLF":  {"\uFEFF \r\n" + eventOf(" {\r\n \"a\": \"b c\"\r\n} ") + "\r\n", `{"a":"b c"}`, ""},
		"metadata":      {`{"metadata":{"k":1},"payload":{},"source":"s","type":"t"}`, `{}`, `{"k":1}`},
		"null metadata": {eventOf(`{},"metadata":null`), `{}`, ""},
		"large":         {eventOf(sized(maxEvent - 300)), sized(maxEvent - 300), ""},
		"nested":        {eventOf(nested(mapping.MaxDepth)), nested(mapping.MaxDepth), ""},
	} {
		answer := r.Do("POST /api/events", c.body)
		require.Equal(t, http.StatusAccepted, answer.Status, name)
		var e envelope.Event
		require.NoError(t, json.Unmarshal([]byte(answer.Body), &e), name)
		assert.Regexp(t, `^evt_[0-9a-f-]{36}$`, e.ID, name)
		assert.NotZero(t, e.Timestamp, name)
		assert.Equal(t, []string{"t", "s", "RECEIVED", c.payload, c.metadata}, []string{e.Type, e.Source, string(e.Status), string(e.Payload), string(e.Metadata)}, name)
		records := r.kafka.Read(envelope.RawTopic)
		last := records[len(records)-1]
		assert.Equal(t, []string{e.ID, answer.Body}, []string{string(last.Key), string(last.Value)}, name)
	}
}

func TestBatchKeepsItsOrder(t *testing.T) {
	r := newRig(t, kafkatest.Patience)
	assert.Equal(t, platformtest.Answer{Status: http.StatusAccepted, Body: "[]"}, r.Do("POST /api/events/batch", "[]"))
	answer := r.Do("POST /api/events/batch", batchOf(maxBatch))
	assert.Len(t, r.records(), maxBatch)
	assert.Equal(t, platformtest.Answer{Status: http.StatusAccepted, Body: "[" + strings.Join(r.records(), ",") + "]"}, answer)
}

func TestRefusalsPublishNothing(t *testing.T) {
	r := newRig(t, kafkatest.Patience)
	refused := func(route, body string, status int, field string) {
		t.Helper()
		p := platformtest.Expect[problem](r.Client, status, route, body)
		location := ""
		if len(p.Errors) > 0 {
			location = p.Errors[0].Location
		}
		assert.Equal(t, field, location, "%.80s: %s", body, p.Detail)
		assert.Equal(t, status, p.Status)
		assert.Less(t, len(p.Detail), 400)
	}
	named := func(name string) string { return `{"type":` + name + `,"source":"s","payload":{}}` }
	for body, field := range map[string]string{
		`null`: "", `[]`: "", `{"type":"t"`: "", eventOf(`{"a":01}`): "", eventOf(`{"a":1,}`): "", eventOf(nested(50_000)): "",
		`{}`: "type", named(`" "`): "type", named(`1`): "type", named(`null`): "type", named(`"a","type":"b"`): "type",
		named("\"\xff\""): "type", named(`"\u0000"`): "type", named(`"` + strings.Repeat("x", 256) + `"`): "type",
		`{"type":"t","payload":{}}`: "source", `{"type":"t","source":"s"}`: "payload",
		eventOf(`null`): "payload", eventOf(`[]`): "payload", eventOf(`"{}"`): "payload", eventOf(`{},"payload":{}`): "payload",
		eventOf("{\"a\":\"\xff\"}"): "payload", eventOf(nested(mapping.MaxDepth + 1)): "payload",
		eventOf(`{},"metadata":1`): "metadata", eventOf(`{},"metadata":` + nested(mapping.MaxDepth+1)): "metadata", eventOf(`{},"paylod":1`): "paylod",
	} {
		refused("POST /api/events", body, http.StatusBadRequest, field)
		refused("POST /api/events/batch", "["+eventOf("{}")+","+body+"]", http.StatusBadRequest, strings.TrimSuffix("[1]."+field, "."))
	}
	for _, rest := range []string{"x", "}", ",", `"a`, "t", "{", "-", "[", eventOf("{}")} {
		refused("POST /api/events", eventOf("{}")+rest, http.StatusBadRequest, "")
	}
	refused("POST /api/events", "", http.StatusBadRequest, "")
	refused("POST /api/events", eventOf(sized(maxEvent)), http.StatusRequestEntityTooLarge, "payload")
	refused("POST /api/events/batch", eventOf("{}"), http.StatusBadRequest, "")
	refused("POST /api/events/batch", batchOf(maxBatch+1), http.StatusBadRequest, "")
	refused("POST /api/events/batch", fmt.Sprintf("[%s,%s]", eventOf("{}"), eventOf(sized(maxEvent))), http.StatusRequestEntityTooLarge, "[1].payload")
	r.Token = ""
	refused("POST /api/events", eventOf("{}"), http.StatusUnauthorized, "")
	assert.Empty(t, r.records())
}

func TestBodyLimits(t *testing.T) {
	api, _ := platformtest.API(t)
	new(Service).Register(api)
	for path, limit := range map[string]int{"/api/events": maxEventBytes, "/api/events/batch": maxBatchBytes} {
		answer := httptest.NewRecorder()
		api.Mux.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, path, strings.NewReader(strings.Repeat(" ", limit+1))))
		assert.Equal(t, http.StatusRequestEntityTooLarge, answer.Code)
		assert.Contains(t, answer.Body.String(), fmt.Sprint(limit))
	}
}
