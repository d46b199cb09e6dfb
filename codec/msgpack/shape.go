package msgpack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/braid-go/braid/codec/internal/payload"
)

var (
	errShort    = errors.New("the record ends before its value does")
	errTrailing = errors.New("bytes follow the value")
	errReserved = errors.New("a value has the reserved type 0xc1")
	errDeep     = fmt.Errorf("the value nests more than %d deep", payload.MaxDepth)
)

// checkShape verifies that data is exactly one value, and holds all that its
// lengths claim. A decoder allocates by those lengths before it reads, so nested
// claims would otherwise multiply a record's size by its depth.
//
// It returns the offsets of the suspect floats that are not whole numbers. Either the
// whole value is suspect, or what lies under one of the keys, at any depth.
func checkShape(data []byte, suspect bool, keys map[string]bool) (fractions []int, err error) {
	s := scanner{size: len(data), keys: keys}
	rest, err := s.skip(data, 0, suspect)
	if err == nil && len(rest) > 0 {
		err = errTrailing
	}
	return s.fractions, err
}

type scanner struct {
	size      int // of the record
	keys      map[string]bool
	fractions []int
}

// skip returns what follows the first value of data.
func (s *scanner) skip(data []byte, depth int, suspect bool) (rest []byte, err error) {
	switch {
	case depth > payload.MaxDepth:
		return nil, errDeep
	case len(data) == 0:
		return nil, errShort
	case data[0] == 0xc1:
		return nil, errReserved
	}
	l, rest := layoutOf(data[0]), data[1:]
	if len(rest) < l.lengthBytes {
		return nil, errShort
	}
	for _, b := range rest[:l.lengthBytes] {
		l.length = l.length<<8 | uint64(b)
	}
	rest = rest[l.lengthBytes:]
	if l.values == 0 {
		if l.length+l.fixed > uint64(len(rest)) {
			return nil, errShort
		}
		if suspect && isFraction(data[0], rest) {
			s.fractions = append(s.fractions, s.size-len(rest))
		}
		return rest[l.length+l.fixed:], nil
	}
	for range l.length {
		inner := suspect
		if key := rest; l.values == 2 {
			if rest, err = s.skip(key, depth+1, suspect); err != nil {
				return nil, err
			}
			inner = suspect || s.keys[string(key[1+layoutOf(key[0]).lengthBytes:len(key)-len(rest)])]
		}
		if rest, err = s.skip(rest, depth+1, inner); err != nil {
			return nil, err
		}
	}
	return rest, nil
}

func isFraction(code byte, bits []byte) bool {
	var f float64
	switch code {
	case 0xca:
		f = float64(math.Float32frombits(binary.BigEndian.Uint32(bits)))
	case 0xcb:
		f = math.Float64frombits(binary.BigEndian.Uint64(bits))
	}
	return f != math.Trunc(f)
}

// layout says what follows a value's first byte.
type layout struct {
	length      uint64 // the length, where the first byte holds it
	lengthBytes int    // the width of the length, where it follows
	values      uint64 // values for each unit of length; with none, the unit is a byte
	fixed       uint64 // bytes that the length does not count
}

func layoutOf(code byte) layout {
	switch {
	case code <= 0x7f, code >= 0xe0: // fixint
		return layout{}
	case code <= 0x8f: // fixmap
		return layout{length: uint64(code & 0x0f), values: 2}
	case code <= 0x9f: // fixarray
		return layout{length: uint64(code & 0x0f), values: 1}
	case code <= 0xbf: // fixstr
		return layout{length: uint64(code & 0x1f)}
	case code <= 0xc3: // nil, false, true
		return layout{}
	case code <= 0xc6: // bin
		return layout{lengthBytes: 1 << (code - 0xc4)}
	case code <= 0xc9: // ext
		return layout{lengthBytes: 1 << (code - 0xc7), fixed: 1}
	case code <= 0xcb: // float
		return layout{fixed: 4 << (code - 0xca)}
	case code <= 0xd3: // uint, int
		return layout{fixed: 1 << (code & 3)}
	case code <= 0xd8: // fixext
		return layout{fixed: 1 + 1<<(code-0xd4)}
	case code <= 0xdb: // str
		return layout{lengthBytes: 1 << (code - 0xd9)}
	case code <= 0xdd: // array
		return layout{lengthBytes: 2 << (code - 0xdc), values: 1}
	default: // map
		return layout{lengthBytes: 2 << (code - 0xde), values: 2}
	}
}
