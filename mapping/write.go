package mapping

import (
	"bytes"
	"errors"
	"slices"
)

// maxOutput bounds the output, and the values that it is made from. So a value that many
// mappings read, or that is repeated in each element of an array, takes neither all memory nor all day.
const maxOutput = 64 << 20

var errCollision = errors.New("a flattened key collides with another field of the output")

// A loop is the element of a source array that a list has come to.
type loop struct{ frame, index int }

// A name is a key that has been written, and the mapping that flattened it, if one did.
type name struct {
	text []byte
	from *rule
}

// frame returns the frame of a source that is under so many wildcards.
func (r *run) frame(wildcards int) int {
	if wildcards == 0 {
		return 0
	}
	return r.loops[wildcards-1].frame
}

func (r *run) hasFailed(m *rule) bool {
	return slices.ContainsFunc(r.faults, func(e *Error) bool { return e.Mapping == m.index })
}

// refuse notes the first failure of a mapping. Writing goes on, to find those of the others.
func (r *run) refuse(m *rule, reason error) {
	if !r.hasFailed(m) {
		r.faults = append(r.faults, &Error{Field: m.name, Mapping: m.index, Reason: m.cannot(reason).Error()})
	}
}

// isFull reports whether the output has passed its limit. From then on, no more values are read.
func (r *run) isFull() bool {
	if len(r.out) > maxOutput {
		r.taken = len(r.out) // It stays full, whatever is taken back.
	}
	return r.taken > maxOutput
}

func (r *run) writeRoot(t *target) {
	if t.shape == object {
		r.writeObject(t)
	} else if start := len(r.out); !r.write(t) {
		r.out = append(r.out[:start], "[]"...)
	}
	if r.isFull() {
		r.faults = append(r.faults[:0], fault("", "the output is larger than %d MiB, or is made from more than that", maxOutput>>20))
	}
}

// write writes a target, and reports whether it has a value. If not, the caller takes back what was written.
func (r *run) write(t *target) bool {
	if r.isFull() {
		return false
	}
	switch t.shape {
	case leaf:
		return r.writeLeaf(t.rule)
	case tuple:
		return r.writeTuple(t)
	case list:
		return r.writeList(t)
	}
	start := len(r.out)
	if r.writeObject(t) {
		return true
	}
	for _, child := range t.children { // Null stays null, also when it is flattened.
		if child.shape == spread {
			if raw, _ := r.valueOf(child.rule); isNull(raw) {
				r.out = append(r.out[:start], raw...)
				return true
			}
		}
	}
	return false
}

// valueOf returns what a rule is to write, or nil, and whether that needs no converting.
func (r *run) valueOf(m *rule) (raw []byte, final bool) {
	if m.source != nil {
		raw = r.cells[r.frame(len(m.arrays))+m.source.cell].raw
	}
	if r.taken += len(raw); r.isFull() {
		return nil, true
	}
	var active []hiding
	if m.hiding != nil {
		if active = r.hidingsFor(m); verdictOf(active) == excluded {
			return nil, true
		}
	}
	switch {
	case raw == nil || isNull(raw):
		if m.fallback != nil {
			return r.defaultOf(m), true
		}
		return raw, true
	case len(active) == 0:
		return raw, false
	}
	r.redacted = r.redact(r.redacted[:0], raw, active)
	return r.redacted, verdictOf(active) == masked
}

func (r *run) writeLeaf(m *rule) bool {
	raw, final := r.valueOf(m)
	if final {
		r.out = append(r.out, raw...)
		return raw != nil
	}
	if out, err := m.convert(&r.workspace, r.out, raw); err != nil {
		r.refuse(m, err)
	} else {
		r.out = out
	}
	return true
}

func (r *run) writeObject(t *target) (written bool) {
	names := len(r.names)
	r.out = append(r.out, '{')
	for _, child := range t.children {
		if child.shape == spread {
			written = r.writeSpread(child.rule) || written
			continue
		}
		start := len(r.out)
		if r.out = appendKey(r.out, child.key); !r.write(child) {
			r.out = r.out[:start]
			continue
		}
		if written = true; t.spreads {
			r.noteName(child.key, nil)
		}
	}
	r.out = append(r.out, '}')
	if t.spreads {
		r.checkNames(r.names[names:])
		r.names = r.names[:names]
	}
	return written
}

func (r *run) writeSpread(m *rule) bool {
	raw, final := r.valueOf(m)
	if raw == nil || raw[0] != '{' {
		if !final {
			r.refuse(m, errNotObject)
		}
		return false
	}
	c := cursor{data: raw}
	c.enter()
	for key := c.key(); key != nil; key = c.key() {
		r.out = appendCompact(appendKey(r.out, key), c.value())
		r.noteName(key, m)
	}
	return true
}

func (r *run) noteName(key []byte, from *rule) {
	start := len(r.nameText)
	r.nameText = append(r.nameText, textOf(key, &r.text)...)
	r.names = append(r.names, name{r.nameText[start:], from})
}

// checkNames blames a key that an object has twice on the last mapping that flattened it.
func (r *run) checkNames(names []name) {
	slices.SortFunc(names, func(a, b name) int { return bytes.Compare(a.text, b.text) })
	for i := 1; i < len(names); i++ {
		a, b := names[i-1], names[i]
		if !bytes.Equal(a.text, b.text) {
			continue
		}
		if b.from == nil || a.from != nil && a.from.index > b.from.index {
			b = a
		}
		r.refuse(b.from, errCollision)
	}
}

// writeTuple writes the elements up to the last that has a value, with null for those that have none.
func (r *run) writeTuple(t *target) bool {
	r.out = append(r.out, '[')
	length := 0
	for _, child := range t.children {
		start := len(r.out)
		for range child.step.index - length {
			r.out = append(appendComma(r.out), "null"...)
		}
		if r.out = appendComma(r.out); r.write(child) {
			length = child.step.index + 1
		} else {
			r.out = r.out[:start]
		}
	}
	r.out = append(r.out, ']')
	return length > 0
}

func (r *run) writeList(t *target) bool {
	level := len(r.loops)
	array := r.cells[r.frame(level)+t.array.cell]
	if array.raw == nil || array.raw[0] != '[' {
		return false
	}
	element := t.children[0]
	r.out = append(r.out, '[')
	for frame, i := array.first, 0; frame != 0; frame, i = r.cells[frame].next, i+1 {
		if r.isFull() {
			break
		}
		r.loops = append(r.loops[:level], loop{frame, i})
		start := len(r.out)
		// An object stays even if it is empty, so that the elements keep their positions.
		if r.out = appendComma(r.out); !r.write(element) && element.shape != object {
			r.out = r.out[:start]
		}
	}
	r.loops = r.loops[:level]
	r.out = append(r.out, ']')
	return true
}
