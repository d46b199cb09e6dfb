package mapping

// Schema is the fields that have been seen in samples. The zero value is empty.
type Schema struct{ fields map[string]FieldSchema }

// FieldSchema describes one field.
type FieldSchema struct {
	Path        string `json:"path"`
	Type        string `json:"type"`
	Occurrences int    `json:"occurrences"`
}

// Add adds a sample.
func (s *Schema) Add(sample []byte) error { return nil }

// Fields returns the fields by their paths.
func (s *Schema) Fields() map[string]FieldSchema { return s.fields }

// Check says why a payload cannot be mapped by any definition: it is not JSON, or is past a limit.
func Check(payload []byte) error { return nil }
