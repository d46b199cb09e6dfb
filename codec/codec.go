// Package codec turns a record's bytes into a typed payload, and back.
package codec

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/braid-go/braid/codec/internal/payload"
)

// Codec converts between bytes and T. It must be safe for concurrent use.
//
// An error enters the stage's failure policy as permanent, unless it is marked
// with ack.Unavailable, as that of a schema registry that is down should be.
// It should not quote the payload, since errors are logged.
//
// Tombstones need no handling: a null value is never given to Decode, and comes
// out of the sink as null again. See message.Envelope.Tombstone.
type Codec[T any] interface {
	// Decode reads a value of the topic. The result may refer to data.
	Decode(ctx context.Context, topic string, data []byte) (T, error)
	// Encode writes a value for the topic. A nil result is a tombstone.
	Encode(ctx context.Context, topic string, value T) ([]byte, error)
}

// Bytes returns the codec that passes bytes through without a copy. They are the
// record's own, so a stage must not modify them.
func Bytes() Codec[[]byte] { return raw{} }

type raw struct{}

func (raw) Decode(_ context.Context, _ string, data []byte) ([]byte, error) { return data, nil }

func (raw) Encode(_ context.Context, _ string, value []byte) ([]byte, error) { return value, nil }

// String returns the codec for text. It keeps every byte, valid UTF-8 or not.
func String() Codec[string] { return text{} }

type text struct{}

func (text) Decode(_ context.Context, _ string, data []byte) (string, error) {
	return string(data), nil
}

func (text) Encode(_ context.Context, _ string, value string) ([]byte, error) {
	return []byte(value), nil
}

// JSON returns the codec that follows encoding/json. A number that is decoded
// into an interface is a [json.Number], so that it keeps every digit. If T is a
// pointer, nil stands for a tombstone and for nothing else: the JSON value null is
// decoded into a new value of the type that T points to.
func JSON[T any]() Codec[T] {
	t := reflect.TypeFor[T]()
	return jsonCodec[T]{pointer: t.Kind() == reflect.Pointer, untyped: hasInterface(t, map[reflect.Type]bool{})}
}

type jsonCodec[T any] struct {
	pointer bool
	untyped bool // T has an interface in it, so decoding takes the slower way that keeps numbers
}

func (c jsonCodec[T]) Decode(_ context.Context, _ string, data []byte) (value T, err error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if c.untyped && json.Valid(data) {
		d := json.NewDecoder(bytes.NewReader(data))
		d.UseNumber()
		err = d.Decode(&value)
	} else {
		err = json.Unmarshal(data, &value)
	}
	if err == nil && c.pointer && payload.IsTombstone(value) {
		reflect.ValueOf(&value).Elem().Set(reflect.New(reflect.TypeFor[T]().Elem()))
		err = json.Unmarshal(data, value)
	}
	if err != nil {
		return value, fmt.Errorf("invalid JSON for %v: %w", reflect.TypeFor[T](), err)
	}
	return value, nil
}

func (c jsonCodec[T]) Encode(_ context.Context, _ string, value T) ([]byte, error) {
	if c.pointer && payload.IsTombstone(value) {
		return nil, nil
	}
	return json.Marshal(value)
}

func hasInterface(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface:
		return true
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return hasInterface(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if hasInterface(f.Type, seen) {
				return true
			}
		}
	default:
	}
	return false
}
