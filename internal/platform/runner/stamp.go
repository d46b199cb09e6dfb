package runner

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/mapping"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/topology"
)

// stampingSink gives records a version's headers, and the time when they are written, since
// Kafka's retention would drop an output that kept the time of an old record.
//
// A stage could do that with a [message.Target], but at the price of a metadata entry
// for each record, and not for dead letters.
//
// Its stage must have no timeout: the Kafka sink knows a repeated write by its envelope,
// which here is only a place in the batch.
type stampingSink struct {
	connector.Sink
	stamps message.Headers
	// bare is set if records have no envelope, and so need a header for their ID.
	bare bool
	// hidesID is set if the mappings mask or exclude "id", which must then stay out of the headers.
	hidesID bool
	// replays is the topic whose records lose the headers that they got as dead letters.
	replays string
}

func newStampingSink(sink connector.Sink, v catalog.Version, replays string) *stampingSink {
	return &stampingSink{sink, message.Headers{
		{Key: envelope.HeaderPipeline, Value: []byte(v.Name)},
		{Key: envelope.HeaderVersion, Value: []byte(strconv.Itoa(v.Version))},
	}, !*v.Envelope, mapping.NewRedactor(v.FieldMappings).Hides("id"), replays}
}

// Open implements [connector.Sink].
func (s *stampingSink) Open(ctx context.Context, host connector.Host) (connector.Writer, error) {
	inner, err := s.Sink.Open(ctx, host)
	if err != nil {
		return nil, err
	}
	w := &stampingWriter{Writer: inner, sink: s, table: metadata.NewTable()}
	w.table.Records = w
	return w, nil
}

// stampingWriter passes a batch on as the rows of one table, which it serves itself.
type stampingWriter struct {
	connector.Writer
	sink  *stampingSink
	table *metadata.Table

	// These are valid during a write.
	given, stamped []connector.Write
	now            time.Time

	// The headers and IDs of a batch are cut from these.
	headers message.Headers
	ids     []byte
	// idPrefix is what the IDs of one partition share.
	partition message.Origin
	idPrefix  string
}

// Write implements [connector.Writer].
func (w *stampingWriter) Write(ctx context.Context, batch []connector.Write) error {
	w.given, w.stamped, w.now = batch, append(w.stamped[:0], batch...), time.Now()
	for i := range w.stamped {
		w.stamped[i].Envelope = batch[i].Envelope.WithMetadata(w.table.Row(i))
	}
	err := w.Writer.Write(ctx, w.stamped)
	if err != nil { // The client may keep the records of a write that was given up.
		w.headers, w.ids = nil, nil
	}
	for i := range batch {
		batch[i].Err = w.stamped[i].Err
	}
	clear(w.stamped)
	clear(w.headers)
	w.given, w.headers, w.ids = nil, w.headers[:0], w.ids[:0]
	return err
}

// Origin is as for [connector.Records].
func (w *stampingWriter) Origin(i int) message.Origin { return w.given[i].Envelope.Origin() }

// Attributes is as for [connector.Records].
func (w *stampingWriter) Attributes(i int) (key []byte, headers message.Headers, at time.Time) {
	key, inherited, _ := w.given[i].Envelope.Outgoing()
	if len(inherited) == 0 && !w.sink.bare {
		return key, w.sink.stamps, w.now
	}
	headers, start := w.headers, len(w.headers)
	for _, h := range inherited {
		if w.keeps(i, h.Key) {
			headers = append(headers, h)
		}
	}
	headers = append(headers, w.sink.stamps...)
	if w.sink.bare {
		if _, has := inherited.Get(envelope.HeaderEvent); !has {
			headers = append(headers, message.Header{Key: envelope.HeaderEvent, Value: w.recordID(w.Origin(i))})
			if id := w.envelopeID(i); id != "" {
				headers = append(headers, message.Header{Key: envelope.HeaderEnvelope, Value: []byte(id)})
			}
		}
	}
	w.headers = headers
	return key, slices.Clip(headers[start:]), w.now
}

func (w *stampingWriter) keeps(i int, header string) bool {
	switch header {
	case envelope.HeaderPipeline, envelope.HeaderVersion, envelope.HeaderIncarnation, envelope.HeaderStub:
		return false
	case topology.HeaderStage, topology.HeaderError, topology.HeaderAttempts, topology.HeaderOrigin:
		return w.Origin(i).Topic != w.sink.replays
	}
	return true
}

// maxHeader keeps a header that comes from a record from making another too large.
const maxHeader = 4096

// envelopeID returns the ID of the record that was read, if that has an envelope.
func (w *stampingWriter) envelopeID(i int) string {
	record, _ := w.given[i].Envelope.Record()
	if w.sink.hidesID || !bytes.Contains(record.Value, []byte(`payload"`)) { // A search spares most bare records a second reading.
		return ""
	}
	if e, _ := envelope.Unwrap(record.Value); len(e.ID) <= maxHeader {
		return e.ID
	}
	return ""
}

// recordID is [envelope.RecordID], which ends with the offset, without formatting the rest each time.
func (w *stampingWriter) recordID(o message.Origin) []byte {
	offset := o.Offset
	if o.Offset = 0; o != w.partition {
		w.partition, w.idPrefix = o, strings.TrimSuffix(envelope.RecordID(o), "0")
	}
	start := len(w.ids)
	w.ids = strconv.AppendInt(append(w.ids, w.idPrefix...), offset, 10)
	return slices.Clip(w.ids[start:])
}
