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
// Marshaling methods are not called. A type with only unexported fields, such as
// big.Int, needs an extension coder of github.com/shamaton/msgpack/v3, registered
// before New; without one Encode fails, since it would write nothing of the value.
func New[T any]() codec.Codec[T] {
	return typed[T]{opaque(reflect.TypeFor[T](), map[reflect.Type]bool{})}
}

type typed[T any] struct{ opaque reflect.Type }

// opaque returns a struct type within t of which the library would write nothing, or nil.
func opaque(t reflect.Type, seen map[reflect.Type]bool) reflect.Type {
	if seen[t] {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return opaque(t.Elem(), seen)
	case reflect.Struct:
		visible := t.Size() == 0
		for f := range t.Fields() {
			if visible = visible || f.IsExported() || f.Anonymous; f.IsExported() && f.Tag.Get("msgpack") != "-" {
				if inner := opaque(f.Type, seen); inner != nil {
					return inner
				}
			}
		}
		const emptyMap = "\x80"
		if !visible {
			if data, _ := msgpack.Marshal(reflect.Zero(t).Interface()); string(data) == emptyMap {
				return t
			}
		}
	default:
	}
	return nil
}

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

func (c typed[T]) Encode(_ context.Context, _ string, value T) ([]byte, error) {
	if c.opaque != nil {
		return nil, fmt.Errorf("cannot write %v as MessagePack: it has no exported field, and no extension coder", c.opaque)
	}
	if payload.IsTombstone(value) {
		return nil, nil
	}
	data, err := msgpack.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("cannot write %v as MessagePack: %w", reflect.TypeFor[T](), err)
	}
	return data, nil
}
