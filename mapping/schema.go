package mapping

import "bytes"

// maxSchemaFields bounds the schema of payloads that have data in their keys.
const maxSchemaFields = 2000

// Schema is the fields that have been seen in samples: the first 2,000 of them.
// The zero value is empty. It is not safe for concurrent use.
type Schema struct {
	fields  map[string]*seenField
	samples int
}

type seenField struct {
	FieldSchema
	lastSample int
}

// FieldSchema describes one field.
type FieldSchema struct {
	// Path is the field as a mapping's source takes it.
	Path string `json:"path"`
	// Type is one of the kinds of [Walk], or "mixed". Null gives way to any other, and integer to number.
	Type string `json:"type"`
	// Occurrences is the number of samples that have the field.
	Occurrences int `json:"occurrences"`
}

// Add adds a sample. One that fails [Check] adds nothing.
func (s *Schema) Add(sample []byte) error {
	if s.fields == nil {
		s.fields = map[string]*seenField{}
	}
	s.samples++
	return Walk(sample, func(path, kind string, _ []byte) {
		f := s.fields[path]
		if f == nil {
			if len(s.fields) == maxSchemaFields {
				return
			}
			f = &seenField{FieldSchema: FieldSchema{Path: path, Type: kind}}
			s.fields[path] = f
		}
		f.Type = commonType(f.Type, kind)
		if f.lastSample != s.samples {
			f.lastSample = s.samples
			f.Occurrences++
		}
	})
}

// Fields returns a copy of the fields, by their paths.
func (s *Schema) Fields() map[string]FieldSchema {
	fields := make(map[string]FieldSchema, len(s.fields))
	for path, f := range s.fields {
		fields[path] = f.FieldSchema
	}
	return fields
}

func commonType(a, b string) string {
	switch {
	case a == b || b == "null" || a == "number" && b == "integer":
		return a
	case a == "null" || a == "integer" && b == "number":
		return b
	}
	return "mixed"
}

// Walk visits every value inside a payload, a container before what it holds.
// The elements of an array share a path that ends in [*]. The kind is string,
// integer, number, boolean, object, array or null, and raw is the value's part
// of the payload. Paths of more than 1,024 bytes, which no mapping can have, are
// left out. Nothing is visited in a payload that fails [Check].
func Walk(payload []byte, visit func(path string, kind string, raw []byte)) error {
	c := cursor{data: payload}
	raw := c.value()
	if err := c.finish(); err != nil {
		return err
	}
	w := walker{visit: visit}
	w.walk(make([]byte, 0, 128), raw)
	return nil
}

type walker struct {
	visit func(path, kind string, raw []byte)
	text  []byte
}

func (w *walker) walk(path, raw []byte) {
	if len(path) > maxPathLength {
		return
	}
	if len(path) > 0 {
		w.visit(string(path), kindOf(raw), raw)
	}
	c := cursor{data: raw}
	switch raw[0] {
	case '{':
		c.enter()
		for key := c.key(); key != nil; key = c.key() {
			w.walk(appendPathKey(path, textOf(key, &w.text)), c.value())
		}
	case '[':
		path = append(path, "[*]"...)
		for c.enter(); c.more(']'); {
			w.walk(path, c.value())
		}
	}
}

func kindOf(raw []byte) string {
	switch raw[0] {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	if bytes.ContainsAny(raw, ".eE") {
		return "number"
	}
	return "integer"
}
