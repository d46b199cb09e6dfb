// Package avro is the codec for Avro with a Confluent schema registry.
package avro

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/codec/internal/payload"
	"github.com/braid-go/braid/codec/registry"
	"github.com/braid-go/braid/codec/registry/internal/schemas"
)

// New returns the codec that writes T with the schema, which must define every
// type that it names. It reads the records of any schema that Avro's rules
// resolve against that one, references included. It does no I/O.
//
// T maps to the schema as github.com/twmb/avro describes: it is usually a struct
// with tags such as `avro:"name"`. If T is a pointer, nil is written as a tombstone.
func New[T any](client *registry.Client, schema string) (codec.Codec[T], error) {
	own, err := avro.Parse(schema)
	if err != nil {
		return nil, fmt.Errorf("invalid Avro schema: %w", err)
	}
	c := &typed[T]{client: (*schemas.Client)(client), own: own, name: fullName(own.Root()), bare: isBare(own)}
	c.framer = schemas.NewFramer(c.client, schemas.Format[reader]{
		Type:    sr.TypeAvro,
		Name:    c.name,
		Own:     func(context.Context) (sr.Schema, error) { return sr.Schema{Schema: schema}, nil },
		Resolve: c.resolve,
	})
	return c, nil
}

type typed[T any] struct {
	client *schemas.Client
	framer *schemas.Framer[reader]
	own    *avro.Schema
	name   string
	bare   bool
}

// isBare reports whether a schema is just bytes, which the wire format has with no length before them.
func isBare(schema *avro.Schema) bool { return schema.Root().Type == "bytes" }

func (c *typed[T]) Decode(ctx context.Context, _ string, data []byte) (value T, err error) {
	r, body, err := c.framer.Open(ctx, data)
	if err != nil {
		return value, err
	}
	if r.bare {
		body = append(binary.AppendVarint(nil, int64(len(body))), body...)
	}
	if err := r.written.check(body); err != nil {
		return value, ack.Permanent(fmt.Errorf("invalid Avro for %s: %w", c.name, err))
	}
	if _, err := r.resolved.Decode(body, &value); err != nil {
		return value, ack.Permanent(fmt.Errorf("invalid Avro for %s: %s", c.name, describe(err)))
	}
	return value, nil
}

func (c *typed[T]) Encode(ctx context.Context, topic string, value T) ([]byte, error) {
	if payload.IsTombstone(value) {
		return nil, nil
	}
	const usualSize = 120
	data, err := c.framer.Begin(ctx, topic, usualSize)
	if err != nil {
		return nil, err
	}
	start := len(data)
	if data, err = c.own.AppendEncode(data, &value); err != nil {
		return nil, ack.Permanent(fmt.Errorf("cannot write %s as Avro: %s", c.name, describe(err)))
	}
	if c.bare {
		_, width := binary.Varint(data[start:])
		data = slices.Delete(data, start, start+width)
	}
	return data, nil
}

// reader reads the records of one writer's schema.
type reader struct {
	written  *shape
	resolved *avro.Schema
	bare     bool
}

func (c *typed[T]) resolve(ctx context.Context, schema sr.Schema) (r reader, err error) {
	texts, err := c.client.References(ctx, schema)
	if err != nil {
		return r, err
	}
	// Names are scoped to one writer, since versions define the same name differently.
	var types avro.SchemaCache
	named := primitives()
	var writer *avro.Schema
	for _, text := range append(texts, schema.Schema) {
		if writer, err = types.Parse(text); err != nil {
			return r, err
		}
		if r.written, err = named.parse(writer.Canonical()); err != nil {
			return r, err
		}
	}
	r.bare = isBare(writer)
	r.resolved, err = avro.Resolve(writer, c.own)
	return r, err
}

func fullName(root *avro.SchemaNode) string {
	switch {
	case root.Name == "":
		return root.Type
	case root.Namespace == "" || strings.Contains(root.Name, "."):
		return root.Name
	}
	return root.Namespace + "." + root.Name
}

// describe says what went wrong without the library's own text, which can quote values.
func describe(err error) string {
	if e, ok := errors.AsType[*avro.SemanticError](err); ok {
		return (&avro.SemanticError{GoType: e.GoType, AvroType: e.AvroType, Field: e.Field}).Error()
	}
	return "the value does not follow the schema"
}
