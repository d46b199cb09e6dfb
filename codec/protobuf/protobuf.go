// Package protobuf is the codec for plain Protocol Buffers. For records that are
// framed for a schema registry, see package codec/registry/protobuf.
package protobuf

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/codec/internal/payload"
)

// New returns the codec for T, which must be a pointer to a generated message.
// Unknown fields are kept, and written again. Nil is written as a tombstone, and
// a message with no field set as an empty value, which is not one.
func New[T proto.Message]() codec.Codec[T] {
	var zero T
	return typed[T]{zero.ProtoReflect().Type()}
}

type typed[T proto.Message] struct{ of protoreflect.MessageType }

func (c typed[T]) Decode(_ context.Context, _ string, data []byte) (zero T, err error) {
	value := c.of.New().Interface()
	if err := (proto.UnmarshalOptions{RecursionLimit: payload.MaxDepth}).Unmarshal(data, value); err != nil {
		return zero, fmt.Errorf("invalid Protobuf for %s: %w", c.of.Descriptor().FullName(), err)
	}
	return value.(T), nil
}

func (c typed[T]) Encode(_ context.Context, _ string, value T) ([]byte, error) {
	if payload.IsTombstone(value) {
		return nil, nil
	}
	data, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, value)
	if err != nil {
		return nil, fmt.Errorf("cannot write %s as Protobuf: %w", c.of.Descriptor().FullName(), err)
	}
	return data, nil
}
