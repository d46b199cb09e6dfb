package cloudevents_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/cloudevents"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

var decodeText = cloudevents.Decode(codec.String())

func structured(value string) message.Message[[]byte] {
	stale := minimal("ce_subject=stale", "Content-Type=Application/CloudEvents+JSON; charset=UTF-8")
	return message.WithPayload(stale, []byte(value))
}

func withMembers(members string) message.Message[[]byte] {
	return structured(`{"specversion": "1.0", "id": "1", "source": "/s", "type": "t", ` + members + `}`)
}

func TestDecodeReadsWhatTheOfficialSDKWrites(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for i := range 100 {
		want, theirs := randomEvent(r), event.New()
		theirs.SetID(want.ID)
		theirs.SetSource(want.Source)
		theirs.SetType(want.Type)
		theirs.SetSubject(want.Subject)
		theirs.SetTime(want.Time)
		theirs.SetDataSchema(want.DataSchema)
		for name, value := range want.Extensions {
			theirs.SetExtension(name, value)
		}
		want.DataContentType = []string{"application/json", "text/plain", "application/octet-stream"}[i%3]
		require.NoError(t, theirs.SetData(want.DataContentType, []any{map[string]int{"a": i}, `"thé"`, []byte{0, 0xff}}[i%3]))
		value, err := json.Marshal(theirs)
		require.NoError(t, err)

		m, err := decodeText(t.Context(), structured(string(value)))
		require.NoError(t, err)
		got, _ := metadata.Get[cloudevents.Event](m)
		require.Equal(t, want, got)
		require.Equal(t, want, read(t, m), "the headers are those of binary mode")
		require.Equal(t, string(theirs.Data()), m.Payload)
	}
}

func TestStructuredData(t *testing.T) {
	for members, want := range map[string]string{
		`"data": "a"`:  `"a"`,
		`"data": null`: `null`,
		`"data": [1], "datacontenttype": "a/b+json; c=d"`: `[1]`,
		`"data": "", "datacontenttype": "text/xml"`:       ``,
		`"data_base64": "YQ==", "data": null`:             `a`,
		`"data_base64": ""`:                               ``,
	} {
		m, err := decodeText(t.Context(), withMembers(members))
		require.NoError(t, err)
		assert.Equal(t, want, m.Payload, members)
		assert.False(t, m.Tombstone(), members)
	}

	m, err := cloudevents.Decode(codec.JSON[int]())(t.Context(), withMembers(`"n": -5, "ok": true, "subject": null`))
	require.NoError(t, err)
	assert.True(t, m.Tombstone())
	e, _ := metadata.Get[cloudevents.Event](m)
	assert.Equal(t, cloudevents.Event{ID: "1", Source: "/s", Type: "t", Extensions: map[string]string{"n": "-5", "ok": "true"}}, e)
}

func TestDecodeReadsBinaryModeToo(t *testing.T) {
	m, err := decodeText(t.Context(), message.WithPayload(minimal(), []byte("tea")))
	require.NoError(t, err)
	e, _ := metadata.Get[cloudevents.Event](m)
	assert.Equal(t, []string{"1", "tea"}, []string{e.ID, m.Payload})
}

func TestDecodeRefusesInvalidEvents(t *testing.T) {
	for want, m := range map[string]message.Message[[]byte]{
		"JSON object":      structured(`["secret"]`),
		"UTF-8":            withMembers("\"subject\": \"secret\xff\""),
		"specversion":      structured(`{"id": "secret"}`),
		"id is missing":    structured(`{"specversion": "1.0"}`),
		"subject has":      withMembers(`"subject": 1`),
		"x has":            withMembers(`"x": {"secret": 1}`),
		"a-z":              withMembers(`"ID": "secret"`),
		"both":             withMembers(`"data": 1, "data_base64": ""`),
		"not Base64":       withMembers(`"data_base64": "secret!"`),
		"not a string":     withMembers(`"data": ["secret"], "datacontenttype": "text/xml"`),
		"invalid JSON for": withMembers(`"data": "secret"`),
		"formats":          message.WithPayload(minimal("content-type=application/cloudevents-batch+json"), []byte("[]")),
	} {
		_, err := cloudevents.Decode(codec.JSON[int]())(t.Context(), m)
		require.ErrorContains(t, err, want)
		assert.True(t, ack.IsPermanent(err))
		assert.NotContains(t, err.Error(), "secret")
	}
}
