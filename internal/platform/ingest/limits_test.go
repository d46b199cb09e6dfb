package ingest

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/ingest/eventpb"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/mapping"
)

func zipped(t *testing.T, content []byte) []byte {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write(content)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return compressed.Bytes()
}

// callRaw sends the bytes of a message, and returns the status and its text.
func callRaw(t *testing.T, compressed bool, size int, message io.Reader) (status, text string) {
	api, _ := platformtest.API(t)
	new(Service).Register(api)
	frame := binary.BigEndian.AppendUint32([]byte{0}, uint32(size))
	request := httptest.NewRequest(http.MethodPost, "/EventService/SubmitEvent", io.MultiReader(bytes.NewReader(frame), message))
	if request.Header.Set("Content-Type", "application/grpc"); compressed {
		frame[0] = 1
		request.Header.Set("Grpc-Encoding", "gzip")
	}
	answer := httptest.NewRecorder()
	api.Mux.ServeHTTP(answer, request)
	return answer.Result().Trailer.Get("Grpc-Status"), answer.Result().Trailer.Get("Grpc-Message")
}

func TestAMessageIsNotReadOrInflatedPastItsLimit(t *testing.T) {
	long := bytes.NewReader(make([]byte, 4*maxEventBytes))
	status, _ := callRaw(t, false, long.Len(), long)
	assert.Equal(t, "8", status)
	assert.GreaterOrEqual(t, long.Len(), 3*maxEventBytes-1)

	bomb := zipped(t, make([]byte, 4*maxEventBytes))
	status, text := callRaw(t, true, len(bomb), bytes.NewReader(bomb))
	assert.Equal(t, "8", status)
	assert.Contains(t, text, "the rest is not inflated")

	small := zipped(t, []byte("\x0a\x01t"))
	_, text = callRaw(t, true, len(small), bytes.NewReader(small))
	assert.Equal(t, "source is required", text)
}

func TestStructsHaveTheLimitsOfJSON(t *testing.T) {
	r := newRig(t, kafkatest.Patience)
	of := func(value any) *eventpb.EventRequest {
		return &eventpb.EventRequest{Type: "t", Source: "s", Payload: structOf(t, value)}
	}
	deep := func(levels int) *eventpb.EventRequest {
		var value any = 1
		for range levels - 1 {
			value = map[string]any{"a": value}
		}
		return of(value)
	}
	_, err := r.submitBatch(deep(mapping.MaxDepth))
	require.NoError(t, err)
	_, err = r.submitBatch(deep(mapping.MaxDepth + 1))
	assertStatus(t, err, codes.InvalidArgument, "[0].payload")
	_, err = r.submitBatch(deep(1000))
	assertStatus(t, err, codes.InvalidArgument, "at most 128 levels")
	_, err = r.submitBatch(messageOf("{}"), of(strings.Repeat("x", maxEventBytes)))
	assertStatus(t, err, codes.ResourceExhausted, "[1] has")
	_, err = r.submitBatch(slices.Repeat([]*eventpb.EventRequest{of(strings.Repeat("\x01", 140_000))}, 21)...)
	assertStatus(t, err, codes.ResourceExhausted, "also as JSON")
	assert.Len(t, r.records(), 1)
}

// checkAccepted holds a record against the standard library's parser.
func checkAccepted(t *testing.T, events []accepted) {
	for _, a := range events {
		var e envelope.Event
		require.NoError(t, json.Unmarshal(a.record, &e), "%q", a.record)
		assert.Equal(t, a.Event, e)
		assert.NotContains(t, string(a.record), "\n")
	}
}

func FuzzREST(f *testing.F) {
	for _, seed := range []string{batchOf(2), `[{"metadata":{"k":[1e9]},"payload":{` + "\n" + `"\u00e9":null},"source":"\ud83d\ude00","type":"t"}]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if events, fault := parse(body, parseBatch); fault == nil {
			assert.True(t, json.Valid(trim(body)), "%q", body)
			checkAccepted(t, events)
		}
	})
}

func FuzzGRPC(f *testing.F) {
	seed, err := proto.Marshal(&eventpb.BatchEventRequest{Events: []*eventpb.EventRequest{messageOf(`{"a":[1]}`), messageOf("{}")}})
	require.NoError(f, err)
	f.Add(seed)
	f.Add([]byte("\x0a\x12\x0a\x01t\x12\x01s\x1a\x0a\x0a\x08\x0a\x01a\x12\x03\x1a\x01b"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if events, fault := decodeBatch(data); fault == nil {
			var batch eventpb.BatchEventRequest
			require.NoError(t, proto.Unmarshal(data, &batch))
			assert.Len(t, events, len(batch.Events))
			checkAccepted(t, events)
		}
	})
}
