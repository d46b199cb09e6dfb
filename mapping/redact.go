package mapping

import "slices"

// A verdict is what becomes of a value. The stricter is the greater.
type verdict uint8

const (
	shown verdict = iota
	masked
	excluded
)

// A hiding masks or excludes what is at or under the rest of its path.
type hiding struct {
	rest    path
	verdict verdict
}

// hidingsOf returns what the fields hide. One whose path cannot be read hides everything.
func hidingsOf(fields []Field) (hidings []hiding) {
	for _, f := range fields {
		p, _ := parsePath(f.SourceField)
		switch {
		case f.SourceField == "":
		case f.Excluded:
			hidings = append(hidings, hiding{p, excluded})
		case f.Conversion.normal() == Mask:
			hidings = append(hidings, hiding{p, masked})
		}
	}
	return hidings
}

// verdictOf returns the strictest verdict of the hidings that have arrived.
func verdictOf(active []hiding) (v verdict) {
	for _, h := range active {
		if len(h.rest) == 0 {
			v = max(v, h.verdict)
		}
	}
	return v
}

// verdictAt returns the verdict on all the values that a path selects.
func verdictAt(hidings []hiding, p path) (v verdict) {
	for _, h := range hidings {
		if len(h.rest) <= len(p) && slices.EqualFunc(h.rest, p[:len(h.rest)], step.covers) {
			v = max(v, h.verdict)
		}
	}
	return v
}

// narrow appends the hidings that are still in force one step further.
func narrow(dst, active []hiding, key []byte, index int) []hiding {
	for _, h := range active {
		if len(h.rest) == 0 {
			dst = append(dst, h)
		} else if next := h.rest[0]; next.key == string(key) && next.covers(step{next.key, index}) {
			dst = append(dst, hiding{h.rest[1:], h.verdict})
		}
	}
	return dst
}

// descend is narrow on the run's stack.
func (r *run) descend(active []hiding, key []byte, index int) []hiding {
	start := len(r.hidings)
	r.hidings = narrow(r.hidings, active, key, index)
	return r.hidings[start:]
}

// hidingsFor returns those in force at a rule's source, in the elements that are being written.
func (r *run) hidingsFor(m *rule) []hiding {
	r.hidings = r.hidings[:0]
	active, loops := m.hiding, r.loops
	for _, s := range m.path {
		if s.index == each {
			s.index, loops = loops[0].index, loops[1:]
		}
		r.text = append(r.text[:0], s.key...)
		active = r.descend(active, r.text, s.index)
	}
	return active
}

// redact appends a valid value that is not itself excluded, without what is hidden in it.
func (r *run) redact(dst, raw []byte, active []hiding) []byte {
	if len(active) == 0 || verdictOf(active) == masked || !isContainer(raw) {
		return r.redactWhole(dst, raw, active)
	}
	return r.redactNext(dst, &cursor{data: raw}, active)
}

// redactWhole is redact for a value that is masked or shown as one.
func (r *run) redactWhole(dst, raw []byte, active []hiding) []byte {
	if verdictOf(active) == masked && !isNull(raw) {
		return r.appendMasked(dst, raw)
	}
	return appendCompact(dst, raw)
}

// redactNext is redact for the value at c. It reads each byte once, however deep the hidings go.
func (r *run) redactNext(dst []byte, c *cursor, active []hiding) []byte {
	opener, stack := c.peek(), len(r.hidings)
	if len(active) == 0 || verdictOf(active) == masked || opener != '{' && opener != '[' {
		return r.redactWhole(dst, c.token(), active)
	}
	c.enter()
	dst = append(dst, opener)
	if opener == '{' {
		for key := c.key(); key != nil; key = c.key() {
			if inner := r.descend(active, textOf(key, &r.text), byKey); verdictOf(inner) == excluded {
				c.value()
			} else {
				dst = r.redactNext(appendKey(dst, key), c, inner)
			}
			r.hidings = r.hidings[:stack]
		}
		return append(dst, '}')
	}
	for i := 0; c.more(']'); i++ {
		if inner := r.descend(active, nil, i); verdictOf(inner) == excluded {
			c.value()
		} else {
			dst = r.redactNext(appendComma(dst), c, inner)
		}
		r.hidings = r.hidings[:stack]
	}
	return append(dst, ']')
}

// Redactor takes out of whole payloads what some mappings mask or exclude. It
// is safe for concurrent use.
type Redactor struct{ hidings []hiding }

// NewRedactor returns the redactor of the fields, which may be those of several
// pipelines. If a field that hides has a bad path, everything is hidden.
func NewRedactor(fields []Field) *Redactor { return &Redactor{hidingsOf(fields)} }

// Apply returns a compact copy of the payload, in which the masked fields are
// masked and the excluded ones are missing.
func (x *Redactor) Apply(payload []byte) ([]byte, error) {
	r := startRun(payload)
	defer r.release()
	raw := r.cursor.value()
	if !r.finish() {
		return nil, r.faults[0]
	}
	if verdictOf(x.hidings) == excluded {
		return []byte("null"), nil
	}
	return r.redact(make([]byte, 0, len(raw)), raw, x.hidings), nil
}

// Hides reports whether a value at the path, as [Walk] gives it, may be masked or
// excluded, itself or with an ancestor. A container that only holds such a value
// is not hidden.
func (x *Redactor) Hides(path string) bool {
	p, err := parsePath(path)
	for _, h := range x.hidings {
		if err != nil || len(h.rest) <= len(p) && h.rest.overlaps(p) {
			return true
		}
	}
	return false
}
