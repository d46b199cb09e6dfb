package mapping

import (
	"time"

	"github.com/google/uuid"
)

// generators append the generated defaults, as JSON strings.
var generators = map[string]func([]byte) []byte{
	"${now}":  appendNow,
	"${uuid}": func(dst []byte) []byte { return append(append(append(dst, '"'), uuid.NewString()...), '"') },
}

func appendNow(dst []byte) []byte { return appendTime(dst, time.Now()) }

// setDefault converts the default once, so that a bad one is found with the definition.
func (r *rule) setDefault(raw []byte) error {
	if len(raw) == 0 || string(raw) == "null" {
		return nil
	}
	if err := Check(raw); err != nil {
		return err
	}
	var w workspace
	if r.generate = generators[string(textOf(raw, &w.text))]; r.generate != nil {
		raw = r.generate(nil)
	}
	var err error
	if r.fallback, err = r.convertDefault(&w, nil, appendCompact(nil, raw)); err != nil {
		return r.cannot(err)
	}
	return nil
}

// convertDefault converts a default, which may be in ISO 8601 whatever the source's format is.
func (r *rule) convertDefault(w *workspace, dst, raw []byte) ([]byte, error) {
	if r.conversion == ToTimestamp {
		if out, err := fromISO(w, dst, raw); err == nil {
			return out, nil
		}
	}
	return r.convert(w, dst, raw)
}

// defaultOf returns the converted default, or nil if there is none.
func (r *run) defaultOf(m *rule) []byte {
	if m.generate == nil {
		return m.fallback
	}
	r.redacted = m.generate(r.redacted[:0])
	r.generated, _ = m.convertDefault(&r.workspace, r.generated[:0], r.redacted) // setDefault has tried it.
	return r.generated
}
