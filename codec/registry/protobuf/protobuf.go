// Package protobuf is the codec for Protocol Buffers with a Confluent schema registry.
package protobuf

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/codec/internal/payload"
	plain "github.com/braid-go/braid/codec/protobuf"
	"github.com/braid-go/braid/codec/registry"
	"github.com/braid-go/braid/codec/registry/internal/schemas"
)

// New returns the codec for T, which must be a pointer to a generated message.
// It does no I/O. Nil is written as a tombstone.
//
// It writes with the schema of T's file. Each file that this imports is a
// reference whose subject is its path, except those built into the registry.
//
// It reads a record only if the message index names a message of T's full name
// in the writer's schema, wherever that stands in the file. Fields are matched by
// number, and unknown ones are kept.
func New[T proto.Message](client *registry.Client) codec.Codec[T] {
	var zero T
	desc, c := zero.ProtoReflect().Descriptor(), (*schemas.Client)(client)
	return &typed[T]{
		body: plain.New[T](),
		name: desc.FullName(),
		framer: schemas.NewFramer(c, schemas.Format[[]int]{
			Type:  sr.TypeProtobuf,
			Name:  string(desc.FullName()),
			Index: ownIndex(desc),
			Own: func(ctx context.Context) (sr.Schema, error) {
				return schemaOf(ctx, c, desc.ParentFile(), map[string]int{})
			},
			Resolve: func(_ context.Context, writer sr.Schema) ([]int, error) {
				return writerIndex(writer.Schema, desc.FullName())
			},
		}),
	}
}

type typed[T proto.Message] struct {
	framer *schemas.Framer[[]int] // resolves a schema to T's index in it
	body   codec.Codec[T]
	name   protoreflect.FullName
}

func (c *typed[T]) Decode(ctx context.Context, topic string, data []byte) (value T, err error) {
	want, data, err := c.framer.Open(ctx, data)
	if err != nil {
		return value, err
	}
	index, data, err := new(sr.ConfluentHeader).DecodeIndex(data, payload.MaxDepth)
	if err != nil {
		return value, ack.Permanent(errors.New("the record's message index is malformed"))
	}
	if !slices.Equal(index, want) {
		return value, ack.Permanent(fmt.Errorf("the record's message index is not that of %s, which is %v in the writer's schema", c.name, want))
	}
	value, err = c.body.Decode(ctx, topic, data)
	return value, ack.Permanent(err)
}

func (c *typed[T]) Encode(ctx context.Context, topic string, value T) ([]byte, error) {
	body, err := c.body.Encode(ctx, topic, value)
	if body == nil {
		return nil, ack.Permanent(err)
	}
	data, err := c.framer.Begin(ctx, topic, len(body))
	if err != nil {
		return nil, err
	}
	return append(data, body...), nil
}
