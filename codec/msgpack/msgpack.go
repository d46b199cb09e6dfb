// Package msgpack is the codec for MessagePack.
package msgpack

import (
	"context"
	"fmt"
	"reflect"

	"github.com/shamaton/msgpack/v3"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/codec/internal/payload"
)

// New returns the codec for T. A struct is a map of its exported fields, which a
// tag such as `msgpack:"name,omitempty"` renames; unknown fields are skipped. A
// time is MessagePack's timestamp, and is decoded in UTC. If T is a pointer, nil
// is written as a tombstone.
//
// Marshaling methods are not called: a type with only unexported fields needs an
// extension coder of github.com/shamaton/msgpack/v3.
func New[T any]() codec.Codec[T] { return typed[T]{} }

type typed[T any] struct{}

func (typed[T]) Decode(_ context.Context, _ string, data []byte) (value T, err error) {
	if err := checkShape(data); err != nil {
		return value, fmt.Errorf("invalid MessagePack: %w", err)
	}
	if msgpack.Unmarshal(data, &value) != nil {
		// The library's errors can quote values.
		return value, fmt.Errorf("the MessagePack value does not fit %v: it has another type, or is out of range", reflect.TypeFor[T]())
	}
	return value, nil
}

func (typed[T]) Encode(_ context.Context, _ string, value T) ([]byte, error) {
	if payload.IsTombstone(value) {
		return nil, nil
	}
	data, err := msgpack.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("cannot write %v as MessagePack: %w", reflect.TypeFor[T](), err)
	}
	return data, nil
}
