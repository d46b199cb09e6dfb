package runner

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/mapping"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// headerSink keeps the event IDs of the last batch, which are valid until the next.
type headerSink struct {
	connector.Sink
	connector.Writer
	ids [][]byte
}

func (s *headerSink) Open(context.Context, connector.Host) (connector.Writer, error) { return s, nil }

func (s *headerSink) Write(_ context.Context, batch []connector.Write) error {
	s.ids = s.ids[:0]
	for i := range batch {
		id, _ := batch[i].Envelope.Headers().Get(envelope.HeaderEvent)
		s.ids = append(s.ids, id)
	}
	return nil
}

func stampingOf(tb testing.TB, enveloped bool) (*headerSink, connector.Writer, []connector.Write) {
	records, batch, table := make(connector.RecordSlice, 2000), make([]connector.Write, 2000), metadata.NewTable()
	table.Records = records
	for i := range batch {
		records[i].Origin = message.Origin{Topic: "orders", Partition: int32(i / 500), Offset: int64(i)}
		batch[i].Envelope = batch[i].Envelope.WithMetadata(table.Row(i))
	}
	sink := new(headerSink)
	w, err := newStampingSink(sink, catalog.Version{Definition: mapping.Definition{Name: "p", Envelope: &enveloped}}, "").Open(tb.Context(), nil)
	require.NoError(tb, err)
	return sink, w, batch
}

func TestEachBareRecordGetsItsOwnID(t *testing.T) {
	sink, w, batch := stampingOf(t, false)
	require.NoError(t, w.Write(t.Context(), batch))
	for i, id := range sink.ids {
		require.Equal(t, envelope.RecordID(batch[i].Envelope.Origin()), string(id))
	}
}

func BenchmarkStamp(b *testing.B) {
	for _, enveloped := range []bool{true, false} {
		b.Run(fmt.Sprint("envelope=", enveloped), func(b *testing.B) {
			_, w, batch := stampingOf(b, enveloped)
			for b.Loop() {
				require.NoError(b, w.Write(b.Context(), batch))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(batch)), "ns/record")
		})
	}
}
