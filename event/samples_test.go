package event_test

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/propagation"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/internal/inside"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/message"
)

// The files in testdata/v1 are what users' databases and brokers hold, so they never change.

const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

// sampleEvent is the event in the samples.
var sampleEvent = event.Event[any]{Payload: placed{Key: "k", N: 7}, Attributes: event.Attributes{
	ID: "id", Type: "placed", Source: "orders", ProcessID: "p", Key: "k", Version: 1,
	Time: time.Date(2020, 1, 2, 3, 4, 5, 6, time.UTC), Extensions: map[string]string{"a": "1", "b": ""},
}}

func sampleFile(tb testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/v1/" + name)
	require.NoError(tb, err)
	return data
}

// wire is a record as a sample has it. A header is "name: value".
type wire struct {
	Key     string
	Headers []string
	Value   string
}

func sampleWire(tb testing.TB, name string) (w wire) {
	require.NoError(tb, json.Unmarshal(sampleFile(tb, name), &w))
	return w
}

func wireOf(r message.Record) wire {
	w := wire{Key: string(r.Key), Value: string(r.Value)}
	for _, h := range r.Headers {
		w.Headers = append(w.Headers, h.Key+": "+string(h.Value))
	}
	return w
}

func (w wire) record() message.Record {
	var pairs []string
	for _, h := range w.Headers {
		name, value, _ := strings.Cut(h, ": ")
		pairs = append(pairs, name, value)
	}
	r := record(w.Value, pairs...)
	r.Key = []byte(w.Key)
	return r
}

// open reads a stored record as a projection does.
func open(t *testing.T, bus *event.Bus, record []byte) (event.Event[any], error) {
	_, e, err := inside.Of(bus).(inside.Bus[event.Event[any]]).Open(t.Context(), store.Event{Record: record})
	return e, err
}

// awaitingSample returns a publisher whose store has the sample record.
func awaitingSample(t *testing.T, out *broker, receipts ...message.Record) *rig {
	c := publishing(memstore.New(), out, topicOf(receipts...).Source(), "billing", "stock")
	c.DeadLetter = new(broker)
	require.NoError(t, c.Store.Append(t.Context(), store.Event{
		ID: "id", Stored: time.Now(), Routes: []string{"out"}, Consumers: []string{"billing", "stock"}, Record: sampleFile(t, "record.bin"),
	}))
	r := newRig(t, c).run()
	pass(100 * time.Millisecond)
	return r
}

func TestPublisherWritesTheSamples(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var out broker
		c, kind := outbox(memstore.New(), &out), placedType(event.Handled, "out")
		kind.Versioned, kind.Consumers = true, []string{"billing", "stock"}
		c.Types = types(kind)
		ctx := propagation.TraceContext{}.Extract(t.Context(), propagation.MapCarrier{"traceparent": traceparent})
		_, err := newRig(t, c).run().Publish(ctx, sampleEvent.Payload, event.WithID("id"), event.WithProcessID("p"),
			event.WithTime(sampleEvent.Time.In(time.FixedZone("", 3600))), event.WithExtensions(sampleEvent.Extensions))
		require.NoError(t, err)
		pass(time.Second)

		entries, err := c.Store.Load(ctx, "id")
		require.NoError(t, err)
		assert.Equal(t, sampleFile(t, "record.bin"), entries[0].Record)
		assert.Equal(t, sampleWire(t, "event.json"), wireOf(out.all()[0]))
	})
}

func TestPublisherReadsTheSamples(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var out broker
		r := awaitingSample(t, &out, sampleWire(t, "success.json").record(), sampleWire(t, "failure.json").record())
		assert.Equal(t, sampleWire(t, "event.json"), wireOf(out.all()[0]))
		s := r.status("id")
		assert.Equal(t, sampleEvent, s.Event)
		assert.Equal(t, []string{"stock"}, s.Owing)
		require.Equal(t, []string{"stored", "sent", "handled billing", "failed stock"}, r.history("id"))
		assert.Equal(t, `handler "h" of event "placed" id: boom`, s.History[3].Err)

		later := sampleFile(t, "record.bin")
		later[0]++
		_, err := open(t, r.Bus, later)
		assert.ErrorContains(t, err, "format 2 is newer than this program's 1")
	})
}

func TestConsumerReadsAndWritesTheSamples(t *testing.T) {
	bubble(t, func(t *testing.T) {
		for name, outcome := range map[string]error{"success.json": nil, "failure.json": ack.Permanent(errBoom)} {
			var receipts broker
			want, c := sampleWire(t, name), consuming(topicOf(sampleWire(t, "event.json").record()).Source(), &receipts)
			c.Service = header(want.record(), "ce_source")
			newRig(t, c, event.OnEvent("h", func(_ context.Context, e event.Event[placed]) error {
				assert.Equal(t, sampleEvent.Attributes, e.Attributes)
				assert.Equal(t, sampleEvent.Payload, e.Payload)
				return outcome
			})).run()
			synctest.Wait()
			require.Equal(t, 1, receipts.count())
			want.Headers[1] = "ce_id: " + receipts.ids()[0] // It is random.
			assert.Equal(t, want, wireOf(receipts.all()[0]))
		}
	})
}

func FuzzStoredRecord(f *testing.F) {
	sample := sampleFile(f, "record.bin")
	for i := range len(sample) + 1 {
		f.Add(sample[:i])
	}
	f.Add([]byte("\x01\x00\x00\x02\x00\x00"))
	bus, err := event.NewBus(event.Config{Service: "orders", Types: types(placedType(event.None))})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, data []byte) {
		before := slices.Clone(data)
		if e, err := open(t, bus, data); err == nil {
			assert.NotEmpty(t, e.ID)
		}
		assert.Equal(t, before, data)
	})
}

// No record stops a bus that has dead letters, and no single one finishes an event that two consumers owe.
func FuzzInput(f *testing.F) {
	for _, name := range []string{"event.json", "success.json", "failure.json"} {
		w := sampleWire(f, name)
		f.Add(w.Key, strings.Join(w.Headers, "\n"), w.Value)
	}
	f.Fuzz(func(t *testing.T, key, headers, value string) {
		synctest.Test(t, func(t *testing.T) {
			r := wire{key, strings.Split(headers, "\n"), value}.record()
			in := topicOf(r)
			c := consuming(in.Source(), new(broker))
			c.DeadLetter = new(broker)
			consumer := newRig(t, c, new(counter).as("h")).run()
			publisher := awaitingSample(t, new(broker), r)
			assert.EqualValues(t, 1, in.Committed())
			assert.False(t, publisher.status("id").Finished())
			assert.NotContains(t, consumer.log.String()+publisher.log.String(), " stack=", "nothing has panicked")
		})
	})
}
