package envelope

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/go-faster/jx"
)

// Unwrap reads an envelope, which is an object with an ID and a payload. It leaves out
// the fields that are not of their type, and all of a value that is no envelope.
func Unwrap(value []byte) (e Event, ok bool) {
	d := jx.DecodeBytes(value)
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		raw, err := d.Raw()
		switch raw = bytes.TrimSpace(raw); string(key) {
		case "id":
			e.ID = text(raw)
		case "type":
			e.Type = text(raw)
		case "source":
			e.Source = text(raw)
		case "timestamp":
			e.Timestamp, _ = time.Parse(time.RFC3339, text(raw))
		case "processedAt":
			e.ProcessedAt, _ = time.Parse(time.RFC3339, text(raw))
		case "payload":
			e.Payload = []byte(raw)
		case "metadata":
			e.Metadata = []byte(raw)
		}
		return err
	})
	if err != nil || e.ID == "" || e.Payload == nil || !errors.Is(d.Skip(), io.EOF) {
		return Event{}, false
	}
	return e, true
}

// text is empty for a value that is not a string.
func text(value []byte) string {
	s, _ := jx.DecodeBytes(value).Str()
	return s
}
