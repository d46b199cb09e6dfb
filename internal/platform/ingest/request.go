package ingest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/uuid7"
	"github.com/braid-go/braid/mapping"
)

// The limits of a request.
const (
	// maxEvent leaves room, within the million bytes that Kafka takes by default, for the headers of a dead letter.
	maxEvent      = 900 << 10
	maxEventBytes = 1 << 20 // of a request
	maxBatch      = 500
	maxBatchBytes = 16 << 20
)

var errBatchSize = &invalid{reason: fmt.Sprintf("a batch has at most %d events", maxBatch)}

// EventRequest is an event as it is sent.
type EventRequest struct {
	Type     string          `json:"type" minLength:"1" maxLength:"255" example:"order.created"`
	Source   string          `json:"source" minLength:"1" maxLength:"255" example:"order-service"`
	Payload  json.RawMessage `json:"payload" doc:"A JSON object"`
	Metadata json.RawMessage `json:"metadata,omitempty" doc:"A JSON object"`
}

// invalid is a fault in one field of a request.
type invalid struct {
	field, reason string
	tooLarge      bool
}

func (e *invalid) Error() string { return strings.TrimSpace(e.field + " " + e.reason) }

// within returns the fault as one of an element of a batch.
func (e *invalid) within(index int) *invalid {
	return &invalid{strings.TrimSuffix(fmt.Sprintf("[%d].%s", index, e.field), "."), e.reason, e.tooLarge}
}

// accepted is an event that is ready to be written.
type accepted struct {
	envelope.Event
	record []byte
}

// accept checks a request, and gives it its envelope.
func (r EventRequest) accept() (accepted, *invalid) {
	for field, name := range [...]string{r.Type, r.Source} {
		field := [...]string{"type", "source"}[field]
		if strings.TrimSpace(name) == "" {
			return accepted{}, &invalid{field: field, reason: "is required"}
		}
		if err := store.CheckName("", name); err != nil {
			return accepted{}, &invalid{field: field, reason: strings.TrimSpace(err.Error())}
		}
	}
	if string(r.Metadata) == "null" {
		r.Metadata = nil
	}
	if fault := checkObject("payload", r.Payload); fault != nil {
		return accepted{}, fault
	}
	if r.Metadata != nil {
		if fault := checkObject("metadata", r.Metadata); fault != nil {
			return accepted{}, fault
		}
	}
	now := time.Now().UTC().Truncate(time.Microsecond)
	a := accepted{Event: envelope.Event{
		ID: "evt_" + uuid7.At(now), Type: r.Type, Source: r.Source, Timestamp: now,
		Payload: oneLine(r.Payload), Metadata: oneLine(r.Metadata), Status: envelope.Received,
	}}
	if a.record = encode(a.Event); len(a.record) > maxEvent {
		return a, &invalid{"payload", fmt.Sprintf("makes an event of %d bytes, and the limit is %d", len(a.record), maxEvent), true}
	}
	return a, nil
}

func checkObject(field string, value []byte) *invalid {
	if !bytes.HasPrefix(value, []byte("{")) {
		return &invalid{field: field, reason: "must be a JSON object"}
	}
	if err := mapping.Check(value); err != nil {
		return &invalid{field: field, reason: "is refused: " + err.Error()}
	}
	return nil
}

// trim takes a byte order mark and space from around JSON.
func trim(text []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF"))) }

// oneLine keeps a record on one line, for the tools that read topics as JSON Lines.
func oneLine(value []byte) []byte {
	var compact bytes.Buffer
	if bytes.IndexByte(value, '\n') < 0 && bytes.IndexByte(value, '\r') < 0 || json.Compact(&compact, value) != nil {
		return value
	}
	return compact.Bytes()
}

// encode puts the type before the payload, so that a pipeline can select events in one pass.
func encode(e envelope.Event) []byte {
	w := jx.Writer{Buf: make([]byte, 0, 192+len(e.Type)+len(e.Source)+len(e.Payload)+len(e.Metadata))}
	text := func(prefix, value string) {
		w.RawStr(prefix)
		w.Str(value)
	}
	text(`{"id":`, e.ID)
	text(`,"type":`, e.Type)
	text(`,"source":`, e.Source)
	w.RawStr(`,"timestamp":"`)
	w.Buf = e.Timestamp.AppendFormat(w.Buf, time.RFC3339Nano)
	w.RawStr(`","payload":`)
	if w.Raw(e.Payload); e.Metadata != nil {
		w.RawStr(`,"metadata":`)
		w.Raw(e.Metadata)
	}
	text(`,"status":`, string(e.Status))
	w.ObjEnd()
	return w.Buf
}
