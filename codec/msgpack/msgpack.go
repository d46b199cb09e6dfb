// Package msgpack is the codec for MessagePack.
package msgpack

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/shamaton/msgpack/v3"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/codec/internal/payload"
)

// New returns the codec for T. A struct is a map of its exported fields, which a
// tag such as `msgpack:"name,omitempty"` renames; unknown fields are skipped. A
// time is MessagePack's timestamp, and is decoded in UTC. If T is a pointer, nil
// stands for a tombstone and for nothing else: MessagePack's nil is decoded into a
// new value of the type that T points to.
//
// Marshaling methods are not called, and a value of which a part would be left out
// is refused. So a type with only unexported fields, such as big.Int, needs an
// extension coder of github.com/shamaton/msgpack/v3, registered before New. An
// embedded struct must be exported, and an embedded time.Time needs a name in its tag.
func New[T any]() codec.Codec[T] {
	t := reflect.TypeFor[T]()
	return typed[T]{surveyOf(t), holdsIntegers(t, map[reflect.Type]bool{})}
}

type typed[T any] struct {
	*survey
	bareIntegers bool // T has signed integers that no field's name leads to
}

func (c typed[T]) Decode(_ context.Context, _ string, data []byte) (value T, err error) {
	t := reflect.TypeFor[T]()
	if c.fault != nil {
		return value, fmt.Errorf("cannot read %w", c.fault)
	}
	fractions, err := checkShape(data, c.bareIntegers || msgpack.StructAsArray, c.integers)
	if err != nil {
		return value, fmt.Errorf("invalid MessagePack: %w", err)
	}
	if !fits(data, &value) || truncates[T](data, fractions) {
		// The library's errors can quote values.
		return *new(T), fmt.Errorf("the MessagePack value does not fit %v: it has another type, or is out of range", t)
	}
	if payload.IsTombstone(value) {
		reflect.ValueOf(&value).Elem().Set(reflect.New(t.Elem()))
	}
	return value, nil
}

// fits decodes data into the value, and reports whether it could.
func fits(data []byte, value any) bool {
	// The library panics on text or bytes where a list of anything else belongs.
	defer func() { _ = recover() }()
	return msgpack.Unmarshal(data, value) == nil
}

// truncates reports whether one of the fractions at those offsets lands in an integer.
// The library would cut it without a word, but it refuses a NaN there, and only there.
func truncates[T any](data []byte, fractions []int) bool {
	if len(fractions) == 0 {
		return false
	}
	probe := slices.Clone(data)
	for _, at := range fractions {
		probe[at], probe[at+1] = 0x7f, 0xff // a NaN in either width
	}
	return !fits(probe, new(T))
}

func (c typed[T]) Encode(_ context.Context, _ string, value T) ([]byte, error) {
	fault := c.fault
	if fault == nil && c.interfaces {
		fault = faultIn(reflect.ValueOf(value), 0)
	}
	if fault != nil {
		return nil, fmt.Errorf("cannot write %w", fault)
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
