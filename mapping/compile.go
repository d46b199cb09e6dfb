package mapping

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
)

const (
	maxMappings = 1000
	// maxDestinationIndex bounds the nulls that can pad an array.
	maxDestinationIndex = 999
)

// A rule is a compiled mapping.
type rule struct {
	index  int
	name   string // what its errors call it
	path   path
	source *source   // nil for a constant
	arrays []*source // those that the path's wildcards run over
	hiding []hiding  // those that may touch its value

	conversion Conversion
	convert    converter
	fallback   []byte              // the default, converted
	generate   func([]byte) []byte // or what makes it
}

// A target is a place in the output. The targets make a trie, in the output's order.
type target struct {
	step     step
	key      []byte // the step's key, in quotes
	shape    shape
	owner    int       // the first mapping that writes here
	rule     *rule     // of a leaf or a spread
	children []*target // of an object or a tuple; a list has one
	array    *source   // what a list has an element for each of
	spreads  bool      // one of the children is a spread
}

type shape uint8

const (
	unshaped shape = iota
	leaf
	spread // the members of a flattened object
	object
	tuple // an array that is written by index
	list  // an array that is written with [*]
)

// Compile checks the mappings, and returns their mapper. The error is an [*Error].
func Compile(fields []Field) (*Mapper, error) {
	if len(fields) > maxMappings {
		return nil, fault("fieldMappings", "there are %d, and at most %d are allowed", len(fields), maxMappings)
	}
	m := &Mapper{source: new(source), target: new(target)}
	hidings := hidingsOf(fields)
	for i, f := range fields {
		if err := m.add(i, f, hidings); err != nil {
			return nil, err
		}
	}
	if m.target.shape == unshaped {
		m.target.shape = object
	}
	if err := m.target.complete(); err != nil {
		return nil, err
	}
	m.source.number(0)
	return m, nil
}

func (m *Mapper) add(i int, f Field, hidings []hiding) *Error {
	r, err := newRule(i, f)
	if err != nil {
		return err
	}
	to, pathErr := parsePath(f.DestinationField)
	switch {
	case pathErr != nil:
		return entryFault(i, "destinationField", "%v", pathErr)
	case f.Excluded:
		return nil
	case len(to) == 0 && r.conversion != Flatten:
		return entryFault(i, "destinationField", "is required, except with FLATTEN or excluded")
	}
	if len(r.path) > 0 {
		if verdictAt(hidings, r.path) == excluded {
			return nil
		}
		r.bind(m.source, hidings)
	}
	for to.wildcards() < len(r.arrays) { // The values are collected in an array.
		to = append(to, step{index: each})
	}
	if err := m.target.place(to, r); err != nil {
		return entryFault(i, "destinationField", "%q %v", f.DestinationField, err)
	}
	return nil
}

func newRule(i int, f Field) (*rule, *Error) {
	r := &rule{index: i, name: cmp.Or(f.SourceField, f.DestinationField), conversion: cmp.Or(f.Conversion.normal(), None)}
	var err error
	if r.path, err = parsePath(f.SourceField); err != nil {
		return nil, entryFault(i, "sourceField", "%v", err)
	}
	if r.convert = converters[r.conversion]; r.convert == nil {
		return nil, entryFault(i, "conversion", "unknown conversion %q: use one of %s", f.Conversion, conversionNames())
	}
	if f.Format != "" {
		if r.conversion != ToTimestamp {
			return nil, entryFault(i, "format", "only TO_TIMESTAMP takes a format")
		}
		if r.convert, err = timestampConverter(f.Format); err != nil {
			return nil, entryFault(i, "format", "%v", err)
		}
	}
	if err := r.setDefault(bytes.TrimSpace(f.DefaultValue)); err != nil {
		return nil, entryFault(i, "defaultValue", "%v", err)
	}
	switch {
	case len(r.path) > 0:
	case f.Excluded:
		return nil, entryFault(i, "sourceField", "is required: it names the field to exclude")
	case r.fallback == nil:
		return nil, entryFault(i, "sourceField", "is required, unless a defaultValue makes the mapping a constant")
	}
	return r, nil
}

// bind adds the rule's path to the sources, and picks the hidings that concern it.
func (r *rule) bind(root *source, hidings []hiding) {
	r.source = root
	for _, s := range r.path {
		if s.index == each {
			r.arrays = append(r.arrays, r.source)
		}
		r.source = r.source.child(s)
	}
	for _, h := range hidings {
		if h.rest.overlaps(r.path) {
			r.hiding = append(r.hiding, h)
		}
	}
}

// place puts a rule at a path under t.
func (t *target) place(to path, r *rule) error {
	arrays := r.arrays
	for _, s := range to {
		if s.index > maxDestinationIndex {
			return fmt.Errorf("has an index above %d", maxDestinationIndex)
		}
		if err := t.claim(shapeFor(s), r); err != nil {
			return err
		}
		if s.index == each && len(arrays) > 0 {
			if t.array != nil && t.array != arrays[0] {
				return fmt.Errorf("collides with fieldMappings[%d], which fills that array from another", t.owner)
			}
			t.array, arrays = arrays[0], arrays[1:]
		}
		t = t.child(s)
	}
	if r.conversion != Flatten {
		t.rule = r
		return t.claim(leaf, r)
	}
	t.spreads = true
	t.children = append(t.children, &target{shape: spread, rule: r})
	return t.claim(object, r)
}

func shapeFor(s step) shape {
	switch s.index {
	case byKey:
		return object
	case each:
		return list
	}
	return tuple
}

func (t *target) claim(s shape, r *rule) error {
	if t.shape == unshaped {
		t.shape, t.owner = s, r.index
	} else if t.shape != s || s == leaf {
		return fmt.Errorf("collides with the destination of fieldMappings[%d]", t.owner)
	}
	return nil
}

func (t *target) child(s step) *target {
	for _, child := range t.children {
		if child.step == s && child.shape != spread {
			return child
		}
	}
	child := &target{step: s, key: appendQuoted(nil, []byte(s.key))}
	t.children = append(t.children, child)
	return child
}

// complete checks and orders what only all the mappings together decide.
func (t *target) complete() *Error {
	if t.shape == list && t.array == nil {
		return entryFault(t.owner, "destinationField", "has a [*] that no sourceField's [*] fills")
	}
	if t.shape == tuple {
		slices.SortFunc(t.children, func(a, b *target) int { return a.step.index - b.step.index })
	}
	for _, child := range t.children {
		if err := child.complete(); err != nil {
			return err
		}
	}
	return nil
}

// cannot names the conversion in the reason why it failed.
func (r *rule) cannot(reason error) error {
	return errors.New(string(r.conversion) + ": " + reason.Error())
}
