package event_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/propagation"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/message"
)

const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

// goldenRecord is in users' databases, so it must stay readable.
const goldenRecord = "\x01\x01" + "\x01k" + "\x90\x02" +
	"\x0ece_specversion\x031.0" + "\x05ce_id\x02id" + "\x07ce_type\x06placed" + "\x09ce_source\x06orders" +
	"\x07ce_time\x1e2020-01-02T03:04:05.000000006Z" + "\x0ccontent-type\x10application/json" +
	"\x0cce_processid\x01p" + "\x0dce_keyversion\x011" + "\x0cce_consumers\x0dbilling,stock" +
	"\x06meta_a\x011" + "\x06meta_b\x00" + "\x0btraceparent\x37" + traceparent +
	`{"key":"k","n":7}`

func pairs(r message.Record) (all []string) {
	for _, h := range r.Headers {
		all = append(all, h.Key+": "+string(h.Value))
	}
	return all
}

func TestGoldenFormats(t *testing.T) {
	bubble(t, func(t *testing.T) {
		events, receipts := topicOf(), topicOf()
		c, kind := outbox(memstore.New(), events.Sink()), placedType(event.Handled, "out")
		kind.Versioned, kind.Consumers = true, []string{"billing", "stock"}
		c.Types = types(kind)
		r := newRig(t, c).run()
		newRig(t, consuming(events.Source(), receipts.Sink()), new(counter).as("h")).run()
		ctx := propagation.TraceContext{}.Extract(t.Context(), propagation.MapCarrier{"traceparent": traceparent})
		at := time.Date(2020, 1, 2, 4, 4, 5, 6, time.FixedZone("", 3600))
		_, err := r.Publish(ctx, placed{Key: "k", N: 7}, event.WithID("id"), event.WithProcessID("p"), event.WithTime(at),
			event.WithMetadata(map[string]string{"b": "", "a": "1"}))
		require.NoError(t, err)
		pass(time.Second)

		entries, err := c.Store.Load(ctx, "id")
		require.NoError(t, err)
		assert.Equal(t, goldenRecord, string(entries[0].Record))
		_, decoded, err := r.Resume(ctx, store.Event{Record: []byte(goldenRecord)})
		require.NoError(t, err)
		assert.Equal(t, placed{Key: "k", N: 7}, decoded.Payload)

		sent := events.Records()[0]
		assert.Equal(t, []string{"k", `{"key":"k","n":7}`}, []string{string(sent.Key), string(sent.Value)})
		assert.Equal(t, []string{
			"ce_specversion: 1.0", "ce_id: id", "ce_type: placed", "ce_source: orders", "ce_time: 2020-01-02T03:04:05.000000006Z",
			"content-type: application/json", "ce_processid: p", "ce_keyversion: 1", "ce_consumers: billing,stock",
			"meta_a: 1", "meta_b: ", "traceparent: " + traceparent,
		}, pairs(sent))

		receipt := receipts.Records()[0]
		assert.JSONEq(t, `{"event":"id","ok":true}`, string(receipt.Value))
		assert.Equal(t, []string{
			"ce_specversion: 1.0", "ce_id: " + header(receipt, "ce_id"), "ce_type: braid.receipt", "ce_source: billing",
			"ce_time: 2000-01-01T00:00:00Z", "content-type: application/json", "ce_subject: orders",
		}, pairs(receipt))
	})
}

func FuzzDecode(f *testing.F) {
	for i := range len(goldenRecord) + 1 {
		f.Add([]byte(goldenRecord[:i]))
	}
	f.Add([]byte("\x01\x00\x00\x02\x00\x00"))
	bus, err := event.NewBus(event.Config{Service: "orders", Types: types(placedType(event.None))})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, e, err := bus.Resume(t.Context(), store.Event{Record: data}); err == nil {
			assert.NotEmpty(t, e.ID)
		}
	})
}

// decimal is a format that has only the number.
type decimal struct{}

func (decimal) Encode(_ context.Context, _ string, p placed) ([]byte, error) {
	if p.N < 0 {
		return nil, errBoom
	}
	return strconv.AppendInt(nil, int64(p.N), 10), nil
}

func (decimal) Decode(_ context.Context, _ string, data []byte) (p placed, err error) {
	p.N, err = strconv.Atoi(string(data))
	return p, err
}

func TestFormatsAreToldApart(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var got list[placed]
		topic, kind := topicOf(), placedType(event.None, "out")
		kind.Codecs = map[string]codec.Codec[placed]{"Text/Decimal": decimal{}}
		c := event.Config{Types: types(kind), Routes: routes{"out": topic.Sink()}, Inputs: inputs{"in": topic.Source()}}
		newRig(t, c, event.On("h", got.take)).run()
		var r *rig
		formats := []string{event.JSON, event.MessagePack, "text/decimal"}
		for n, format := range formats {
			kind.Format = format
			r = newRig(t, event.Config{Types: types(kind), Routes: c.Routes}).run()
			r.publish(placed{N: n})
		}
		assert.Equal(t, formats, headers(topic.Records(), "content-type"))
		topic.Append(placedRecord("a", `{"n":3}`), placedRecord("b", `{"n":4}`, "content-type", "Application/JSON; charset=utf-8"))
		pass(time.Second)
		assert.Equal(t, []placed{{N: 0}, {N: 1}, {N: 2}, {N: 3}, {N: 4}}, got.all())

		_, err := r.Publish(t.Context(), placed{N: -1})
		assert.ErrorIs(t, err, errBoom)
	})
}
