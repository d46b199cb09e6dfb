package avro

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/braid-go/braid/codec/internal/payload"
)

var (
	errShort    = errors.New("the record ends before its value does")
	errTrailing = errors.New("bytes follow the value")
	errRange    = errors.New("a length or a union's branch is out of range")
	errDeep     = fmt.Errorf("the value nests more than %d deep", payload.MaxDepth)
	errCostly   = errors.New("the value has far more items or blocks than its size warrants")
)

// shape is how a schema lays out its values.
type shape struct {
	kind  kind
	size  int64    // of a fixed
	parts []*shape // a record's fields, a union's branches, or the parts of a collection's item
}

type kind uint8

const (
	fixed kind = iota
	varint
	sized
	record
	union
	collection
)

// shapes maps the name of a type to its shape.
type shapes map[string]*shape

func primitives() shapes {
	return shapes{
		"null": {}, "boolean": {size: 1}, "float": {size: 4}, "double": {size: 8},
		"int": {kind: varint}, "long": {kind: varint}, "bytes": {kind: sized}, "string": {kind: sized},
	}
}

// parse returns the shape of a schema in canonical form, where every name is
// full, and adds the types that it defines.
func (named shapes) parse(canonical []byte) (*shape, error) {
	var tree any
	if err := json.Unmarshal(canonical, &tree); err != nil {
		return nil, err
	}
	return named.of(tree)
}

func (named shapes) of(tree any) (*shape, error) {
	s := &shape{}
	var parts []any
	switch node := tree.(type) {
	case string:
		if s = named[node]; s == nil {
			return nil, fmt.Errorf("type %.100q is not defined", node)
		}
	case []any:
		s.kind, parts = union, node
	case map[string]any:
		switch node["type"] {
		case "record", "error":
			s.kind = record
			parts, _ = node["fields"].([]any)
		case "array":
			s.kind, parts = collection, []any{node["items"]}
		case "map":
			s.kind, parts = collection, []any{"string", node["values"]}
		case "enum":
			s.kind = varint
		case "fixed":
			size, _ := node["size"].(float64)
			s.size = int64(size)
		default:
			return named.of(node["type"])
		}
		if name, ok := node["name"].(string); ok {
			named[name] = s
		}
	}
	for _, part := range parts {
		if s.kind == record {
			field, _ := part.(map[string]any)
			part = field["type"]
		}
		p, err := named.of(part)
		if err != nil {
			return nil, err
		}
		s.parts = append(s.parts, p)
	}
	return s, nil
}

// check verifies that data is exactly one value, and holds all that its lengths
// claim. The decoder allocates by those lengths before it reads, and copies an
// array for each further block, so a small record could otherwise cost gigabytes.
func (s *shape) check(data []byte) error {
	size := int64(len(data))
	sc := scanner{rest: data, values: 16*size + 1<<16, copies: 64*size + 1<<20}
	sc.skip(s, 0)
	if len(sc.rest) > 0 {
		sc.fail(errTrailing)
	}
	return sc.err
}

// scanner walks a value, and keeps the first fault.
type scanner struct {
	rest   []byte
	values int64 // how many more it may meet; some take no bytes
	copies int64 // how many more items the decoder may have to copy
	err    error
}

func (sc *scanner) fail(err error) {
	if sc.err == nil {
		sc.err = err
	}
}

func (sc *scanner) long() int64 {
	n, width := binary.Varint(sc.rest)
	if width < 0 {
		sc.fail(errRange)
	}
	sc.advance(int64(max(width, 1)))
	return n
}

func (sc *scanner) advance(n int64) {
	switch {
	case n < 0:
		sc.fail(errRange)
	case n > int64(len(sc.rest)):
		sc.fail(errShort)
	default:
		sc.rest = sc.rest[n:]
	}
}

func (sc *scanner) skip(s *shape, depth int) {
	if sc.values--; sc.values < 0 {
		sc.fail(errCostly)
	} else if depth > payload.MaxDepth {
		sc.fail(errDeep)
	}
	if sc.err != nil {
		return
	}
	switch s.kind {
	case fixed:
		sc.advance(s.size)
	case varint:
		sc.long()
	case sized:
		sc.advance(sc.long())
	case record:
		sc.skipParts(s, depth)
	case union:
		if branch := sc.long(); branch >= 0 && branch < int64(len(s.parts)) {
			sc.skip(s.parts[branch], depth+1)
		} else {
			sc.fail(errRange)
		}
	case collection:
		sc.skipBlocks(s, depth)
	}
}

func (sc *scanner) skipParts(s *shape, depth int) {
	for _, part := range s.parts {
		sc.skip(part, depth+1)
	}
}

func (sc *scanner) skipBlocks(s *shape, depth int) {
	var items int64
	for count := sc.long(); count != 0 && sc.err == nil; count = sc.long() {
		if sc.copies -= items; sc.copies < 0 {
			sc.fail(errCostly)
		}
		// A negative count is followed by the block's size. The decoder jumps by
		// that to skip a field, so it must agree with the items.
		hasSize, size := count < 0, int64(0)
		if hasSize {
			count, size = -count, sc.long()
		}
		before := len(sc.rest)
		for i := int64(0); i < count && sc.err == nil; i++ {
			sc.skipParts(s, depth)
		}
		if count < 0 || hasSize && size != int64(before-len(sc.rest)) {
			sc.fail(errRange)
		}
		items += count
	}
}
