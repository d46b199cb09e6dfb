package cloudevents_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/binding/spec"
	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/cloudevents"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

var prefixes = map[cloudevents.Binding]string{cloudevents.Kafka: "ce_", cloudevents.AMQP: "cloudEvents_", cloudevents.AMQPColon: "cloudEvents:"}

func randomEvent(r *rand.Rand) cloudevents.Event {
	optional := func(s string) string { return []string{"", s}[r.IntN(2)] }
	e := cloudevents.Event{
		ID: fmt.Sprint(r.Uint64()), Source: fmt.Sprint("/shop/", r.IntN(9)), Type: "order.placed",
		Subject: optional("thé 100%"), DataSchema: optional("urn:order"), DataContentType: optional("text/plain; charset=utf-8"),
	}
	if r.IntN(2) == 0 {
		e.Time = time.Unix(r.Int64N(1<<33), r.Int64N(1e9)).UTC()
	}
	if r.IntN(2) == 0 {
		e.Extensions = map[string]string{"partitionkey": optional("k"), fmt.Sprint("x", r.IntN(9)): "世"}
	}
	return e
}

func withHeaders(m message.Message[string], pairs ...string) message.Message[string] {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		m = m.WithHeader(name, []byte(value))
	}
	return m
}

func minimal(pairs ...string) message.Message[string] {
	return withHeaders(withHeaders(message.New(""), "ce_specversion=1.0", "ce_id=1", "ce_source=/s", "ce_type=t"), pairs...)
}

func read(t testing.TB, m message.Message[string]) cloudevents.Event {
	m, err := cloudevents.Read(t.Context(), m)
	require.NoError(t, err)
	e, ok := metadata.Get[cloudevents.Event](m)
	require.True(t, ok)
	return e
}

// Each event is written over the one before it, in any binding.
func TestRoundTripLeavesNothingStale(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	m := withHeaders(message.New(""), "tenant=acme", "CE_Stale=x", "Content-Type=a/b")
	for range 300 {
		want, b := randomEvent(r), cloudevents.Binding(r.IntN(3))
		var err error
		m, err = cloudevents.Write(m, b, want)
		require.NoError(t, err)
		require.Equal(t, want, read(t, m))
		require.Equal(t, "tenant", m.Headers()[0].Key)
		for _, h := range m.Headers()[1:] {
			require.True(t, h.Key == "content-type" || strings.HasPrefix(h.Key, prefixes[b]), h.Key)
		}
	}
	m = cloudevents.Strip(m)
	assert.Len(t, m.Headers(), 1)
	_, ok := metadata.Get[cloudevents.Event](m)
	assert.False(t, ok)
}

func TestAgreesWithTheOfficialSDK(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		want, b := randomEvent(r), cloudevents.Binding(r.IntN(3))
		m, err := cloudevents.Write(message.New(""), b, want)
		require.NoError(t, err)

		v1, theirs := spec.WithPrefix(strings.ToLower(prefixes[b])).Version("1.0"), event.New()
		for _, h := range m.Headers() {
			if h.Key == "content-type" {
				theirs.SetDataContentType(string(h.Value))
			} else {
				require.NoError(t, v1.SetAttribute(theirs.Context, strings.ToLower(h.Key), string(h.Value)))
			}
		}
		require.NoError(t, theirs.Validate())
		require.Equal(t, []any{want.ID, want.Source, want.Type, want.Subject, want.DataSchema, want.Time},
			[]any{theirs.ID(), theirs.Source(), theirs.Type(), theirs.Subject(), theirs.DataSchema(), theirs.Time().UTC()})

		back := message.New("")
		add := func(name string, value any) {
			text, err := types.Format(value)
			require.NoError(t, err)
			back = back.WithHeader(name, []byte(text))
		}
		for _, a := range v1.Attributes() {
			if value := a.Get(theirs.Context); value != nil && a.Kind() == spec.DataContentType {
				add("content-type", value)
			} else if value != nil {
				add(a.PrefixedName(), value)
			}
		}
		for name, value := range theirs.Extensions() {
			add(prefixes[b]+name, value)
		}
		require.Equal(t, want, read(t, back))
	}
}

func TestBindingsAreNotMixed(t *testing.T) {
	m := minimal("ce_subject=old", "cloudEvents:specversion=1.0", "cloudEvents:id=2", "cloudEvents:source=/b", "cloudEvents:type=u")
	assert.Equal(t, cloudevents.Event{ID: "2", Source: "/b", Type: "u"}, read(t, m))
}

func TestReadRefusesInvalidEvents(t *testing.T) {
	_, err := cloudevents.Read(t.Context(), message.New(""))
	assert.ErrorIs(t, err, cloudevents.ErrNotEvent)
	for header, want := range map[string]string{
		"ce_specversion=0.3":   "specversion",
		"ce_id=":               "id is missing",
		"ce_type=secret\xff":   "UTF-8",
		"ce_source=%secret":    "source",
		"ce_time=secret":       "RFC 3339",
		"ce_dataschema=secret": "absolute",
		"ce_a-secret=x":        "a-z",
		"content-type=Application/CloudEvents+json": "structured",
	} {
		_, err := cloudevents.Read(t.Context(), minimal(header))
		require.ErrorContains(t, err, want)
		assert.True(t, ack.IsPermanent(err))
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestWriteRefusesInvalidEvents(t *testing.T) {
	for want, spoil := range map[string]func(*cloudevents.Event){
		"id is missing":     func(e *cloudevents.Event) { e.ID = "" },
		"source is missing": func(e *cloudevents.Event) { e.Source = "" },
		"type is missing":   func(e *cloudevents.Event) { e.Type = "" },
		"reserved":          func(e *cloudevents.Event) { e.Extensions = map[string]string{"id": "2"} },
		"a-z":               func(e *cloudevents.Event) { e.Extensions = map[string]string{"traceID": "2"} },
		"structured":        func(e *cloudevents.Event) { e.DataContentType = "application/cloudevents+json" },
	} {
		e := read(t, minimal())
		spoil(&e)
		_, err := cloudevents.Write(message.New(""), cloudevents.Kafka, e)
		assert.ErrorContains(t, err, want)
		assert.True(t, ack.IsPermanent(err))
	}
}

func BenchmarkReadAndWrite(b *testing.B) {
	m := minimal("ce_time=2018-04-05T03:56:24Z", "ce_partitionkey=k")
	b.ReportAllocs()
	for b.Loop() {
		if _, err := cloudevents.Write(m, cloudevents.Kafka, read(b, m)); err != nil {
			b.Fatal(err)
		}
	}
}

func TestALeapSecondIsATime(t *testing.T) {
	assert.Equal(t, time.Date(2017, 1, 1, 0, 0, 0, 0, time.UTC), read(t, minimal("ce_time=2016-12-31T23:59:60Z")).Time)
}

func TestWriteIsStricterThanRead(t *testing.T) {
	for header, want := range map[string]string{
		"content-type=json":        "media type",
		"ce_source=my shop":        "URI reference",
		"ce_dataschema=urn:a b":    "absolute URI",
		"ce_subject=\uFFFE":        "noncharacter",
		"ce_extension=a\U0001FFFF": "noncharacter",
	} {
		_, err := cloudevents.Write(message.New(""), cloudevents.Kafka, read(t, minimal(header)))
		assert.ErrorContains(t, err, want)
	}
}

// RabbitMQ's connector lists the headers that are not strings in "amqp-types".
func TestNativeAMQPTypes(t *testing.T) {
	m := withHeaders(message.New(""), `amqp-types={"cloudEvents_sig":"bytes","cloudEvents_time":"timestamp","retries":"int32"}`,
		"cloudEvents_specversion=1.0", "cloudEvents_id=1", "cloudEvents_source=/s", "cloudEvents_type=t",
		"cloudEvents_sig=\x00\xff", "cloudEvents_time=2018-04-05T03:56:24Z", "retries=1")
	e := read(t, m)
	assert.Equal(t, map[string]string{"sig": "AP8="}, e.Extensions)

	m, err := cloudevents.Write(m, cloudevents.AMQP, e)
	require.NoError(t, err)
	types, _ := m.Headers().Get("amqp-types")
	assert.JSONEq(t, `{"retries":"int32"}`, string(types), "the attributes are now strings")
}

func FuzzRead(f *testing.F) {
	f.Add("ce_time=2018-04-05t03:56:24.5+01:00\nce_dataschema=urn:a\ncontent-type=a/b; c=d\nCE_x=y")
	f.Add(`amqp-types={"ce_x":"bytes"}` + "\nce_x=\xff")
	f.Fuzz(func(t *testing.T, lines string) {
		m := minimal()
		headers := m.Headers()
		for line := range strings.SplitSeq(lines, "\n") {
			name, value, _ := strings.Cut(line, "=")
			headers = append(headers, message.Header{Key: name, Value: []byte(value)})
		}
		m = m.WithTarget(message.Target{DropHeaders: true, Headers: headers})

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		m, err := cloudevents.Read(t.Context(), m)
		runtime.ReadMemStats(&after)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20+256*len(lines)))
		if err != nil {
			require.True(t, ack.IsPermanent(err))
			return
		}
		want, _ := metadata.Get[cloudevents.Event](m)
		if m, err = cloudevents.Write(m, cloudevents.AMQP, want); err == nil {
			got := read(t, m)
			require.True(t, want.Time.Equal(got.Time))
			got.Time = want.Time
			require.Equal(t, want, got)
		}
	})
}
