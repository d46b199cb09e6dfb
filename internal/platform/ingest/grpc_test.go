package ingest

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/ingest/eventpb"
	"github.com/braid-go/braid/mapping"
)

// call uses Google's client, which shares no code with the server.
func (r rig) call(ctx context.Context, method string, in, out proto.Message) error {
	conn, err := grpc.NewClient(strings.TrimPrefix(r.URL, "http://"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(r.TB, err)
	defer conn.Close()
	return conn.Invoke(metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+r.Token), "/EventService/"+method, in, out)
}

func (r rig) submit(in *eventpb.EventRequest) (*eventpb.EventResponse, error) {
	out := new(eventpb.EventResponse)
	return out, r.call(r.TB.Context(), "SubmitEvent", in, out)
}

func (r rig) submitBatch(in ...*eventpb.EventRequest) (*eventpb.BatchEventResponse, error) {
	out := new(eventpb.BatchEventResponse)
	return out, r.call(r.TB.Context(), "SubmitBatch", &eventpb.BatchEventRequest{Events: in}, out)
}

func messageOf(payload string) *eventpb.EventRequest {
	return &eventpb.EventRequest{Type: "t", Source: "s", PayloadJson: []byte(payload)}
}

func structOf(t *testing.T, value any) *structpb.Struct {
	s, err := structpb.NewStruct(map[string]any{"a": value, "b": "c"})
	require.NoError(t, err)
	return s
}

func assertStatus(t *testing.T, err error, code codes.Code, text string) {
	t.Helper()
	assert.Equal(t, code, status.Code(err), err)
	assert.ErrorContains(t, err, text)
}

func assertUnavailable(t *testing.T, r rig) {
	_, err := r.submit(messageOf("{}"))
	assertStatus(t, err, codes.Unavailable, "has not confirmed")
	_, err = r.submitBatch(messageOf("{}"))
	assertStatus(t, err, codes.Unavailable, "has not confirmed")
}

func TestGRPCTakesStructsAndJSON(t *testing.T) {
	r := newRig(t, kafkatest.Patience)
	one, err := r.submit(&eventpb.EventRequest{Type: "t", Source: "s", Payload: structOf(t, 123456789012), Metadata: structOf(t, nil)})
	require.NoError(t, err)
	assert.Equal(t, []string{"t", "s", "RECEIVED"}, []string{one.Type, one.Source, one.Status})
	want := []string{`{"id":"` + one.Id + `","type":"t","source":"s","timestamp":"` + one.Timestamp +
		`","payload":{"a":123456789012,"b":"c"},"metadata":{"a":null,"b":"c"},"status":"RECEIVED"}`}
	assert.Equal(t, want, r.records())

	exact := messageOf("\uFEFF{\"n\":\n9007199254740993}\n")
	exact.MetadataJson = []byte(`{"m":1.10}`)
	batch, err := r.submitBatch(slices.Repeat([]*eventpb.EventRequest{exact}, maxBatch)...)
	require.NoError(t, err)
	require.Len(t, batch.Events, maxBatch)
	for _, e := range batch.Events {
		want = append(want, `{"id":"`+e.Id+`","type":"t","source":"s","timestamp":"`+e.Timestamp+
			`","payload":{"n":9007199254740993},"metadata":{"m":1.10},"status":"RECEIVED"}`)
	}
	assert.Equal(t, want, r.records())
}

func TestGRPCRefusalsPublishNothing(t *testing.T) {
	r := newRig(t, kafkatest.Patience)
	refused := func(in *eventpb.EventRequest, code codes.Code, text string) {
		t.Helper()
		_, err := r.submit(in)
		assertStatus(t, err, code, text)
		_, err = r.submitBatch(messageOf("{}"), in)
		assertStatus(t, err, code, "[1]."+text)
	}
	for _, payload := range []string{"", " ", "[]", `{"a":`, `{"a":01}`, `{},"id":"forged"`, "{}{}", "{\"a\":\"\xff\"}", "{\"a\":\"\n\"}", nested(mapping.MaxDepth + 1)} {
		refused(messageOf(payload), codes.InvalidArgument, "payload")
	}
	refused(&eventpb.EventRequest{}, codes.InvalidArgument, "type is required")
	refused(&eventpb.EventRequest{Payload: structOf(t, math.NaN())}, codes.InvalidArgument, "payload has no JSON form")
	refused(&eventpb.EventRequest{Metadata: structOf(t, 1), MetadataJson: []byte("{}")}, codes.InvalidArgument, "metadata is given twice")
	refused(messageOf(sized(maxEvent)), codes.ResourceExhausted, "payload")

	_, err := r.submit(messageOf(sized(maxEventBytes)))
	assertStatus(t, err, codes.ResourceExhausted, "1048576")
	_, err = r.submitBatch(messageOf(sized(maxBatchBytes)))
	assertStatus(t, err, codes.ResourceExhausted, "16777216")
	_, err = r.submitBatch(slices.Repeat([]*eventpb.EventRequest{messageOf("{}")}, maxBatch+1)...)
	assertStatus(t, err, codes.InvalidArgument, "at most 500")
	assertStatus(t, r.call(t.Context(), "Other", messageOf("{}"), new(eventpb.EventResponse)), codes.Unimplemented, "")
	assert.Equal(t, http.StatusUnsupportedMediaType, r.Do("POST /EventService/SubmitEvent", eventOf("{}")).Status)
	for _, r.Token = range []string{"", "a-token-of-nothing"} {
		_, err = r.submit(messageOf("{}"))
		assertStatus(t, err, codes.Unauthenticated, "send the server's token")
	}
	assert.Empty(t, r.records())
}

func TestGeneratedCodeIsCurrent(t *testing.T) {
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{"../../../api"}})}
	files, err := compiler.Compile(t.Context(), "event_service.proto")
	require.NoError(t, err)
	generated := protodesc.ToFileDescriptorProto(eventpb.File_event_service_proto)
	assert.True(t, proto.Equal(protodesc.ToFileDescriptorProto(files[0]), generated), "run go generate")
}
