package schemas

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/braid-go/braid/ack"
)

// Format is what a [Framer] must know of one codec. R is what the codec makes of
// a writer's schema in order to read its records.
type Format[R any] struct {
	// Type is the kind of schema that the codec reads.
	Type sr.SchemaType
	// Name is the full name of the record or message type.
	Name string
	// Index is the message index that follows the id, if the format has one.
	Index []int
	// Own returns the schema that the codec writes with.
	Own func(context.Context) (sr.Schema, error)
	// Resolve prepares for the records of a writer's schema. An error that has no
	// mark is a fault of the schema, and is remembered as a result is.
	Resolve func(context.Context, sr.Schema) (R, error)
}

// Framer reads and writes the start of one codec's records. It is safe for
// concurrent use.
type Framer[R any] struct {
	client  *Client
	format  Format[R]
	writers *cache[int, writer[R]]
	headers *cache[string, []byte]
}

// writer is a resolved schema, or the reason why its records cannot be read.
type writer[R any] struct {
	resolved R
	fault    error
}

// NewFramer returns a framer with empty caches.
func NewFramer[R any](client *Client, format Format[R]) *Framer[R] {
	f := &Framer[R]{client: client, format: format}
	f.writers = newCache(client.cacheSize, f.loadWriter)
	f.headers = newCache(client.cacheSize, f.loadHeader)
	return f
}

// Open returns the resolved schema of a record's writer, and the bytes after the id.
func (f *Framer[R]) Open(ctx context.Context, data []byte) (resolved R, body []byte, err error) {
	id, body, err := new(sr.ConfluentHeader).DecodeID(data)
	if err != nil {
		return resolved, nil, ack.Permanent(errors.New("the record is not framed for a schema registry: it must begin with the magic byte 0 and a schema id of 4 bytes"))
	}
	if int32(id) < 0 {
		return resolved, nil, ack.Permanent(errors.New("the record's schema id is negative"))
	}
	w, err := f.writers.get(ctx, id)
	if err != nil {
		return resolved, nil, err
	}
	return w.resolved, body, w.fault
}

// Begin returns a new record for the topic that lacks only its value, and has
// room for one of the given size. Its error is always marked unavailable: whatever
// keeps a codec from writing with its own schema would fail every message alike.
func (f *Framer[R]) Begin(ctx context.Context, topic string, size int) ([]byte, error) {
	header, err := f.headers.get(ctx, topic)
	if err != nil {
		return nil, ack.Unavailable(err)
	}
	return append(make([]byte, 0, len(header)+size), header...), nil
}

func (f *Framer[R]) loadWriter(ctx context.Context, id int) (w writer[R], err error) {
	schema, err := f.client.byID(ctx, id)
	if err != nil {
		return w, err
	}
	if schema.Type != f.format.Type {
		err = fmt.Errorf("it is %v, and the codec reads %v", schema.Type, f.format.Type)
	} else if w.resolved, err = f.format.Resolve(ctx, schema); err == nil || ack.IsUnavailable(err) || ack.IsPermanent(err) {
		return w, err
	}
	w.fault = ack.Permanent(fmt.Errorf("schema id %d cannot be read as %s: %w", id, f.format.Name, err))
	return w, nil
}

func (f *Framer[R]) loadHeader(ctx context.Context, topic string) ([]byte, error) {
	schema, err := f.format.Own(ctx)
	if err != nil {
		return nil, err
	}
	found, err := f.client.Find(ctx, f.client.subject(topic, f.format.Name), schema)
	if err != nil {
		return nil, err
	}
	return new(sr.ConfluentHeader).AppendEncode(nil, found.ID, f.format.Index)
}
