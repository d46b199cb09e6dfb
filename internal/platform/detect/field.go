package detect

import (
	"bytes"
	"strings"
	"time"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/mapping"
)

// field is what has been learnt of one path in a stream. Null counts as absence.
type field struct {
	// Presence is measured against the Objects of the parent, so that the members of an
	// optional object are not missed with it.
	Presence trait
	// Kinds are measured against the hits of Presence.
	Kinds map[string]*trait
	// Objects is how often it was an object or an array.
	Objects  int64
	Children map[string]*field // by their paths
	// Open is set for an object whose keys are data. It gets no more children.
	Open   bool
	Values *values

	texts texts
}

// trait is the history of something that may or may not show at each of a series of chances.
type trait struct {
	// Before is how many chances had passed when it first showed, and Last is the number of the latest that it took.
	Before, Last int64
	Hits         int64
	// Excused counts the chances during which it was reported as gone, and Gap is the longest other absence.
	Excused, Gap int64
	// Settled is set once it is a part of the schema.
	Settled bool
	// Since is when it was reported as new, if it has not settled, or else as gone.
	Since time.Time
	// Reported is the chance at which it was last reported.
	Reported int64
	// Returned is set if it was reported as gone, and has shown since.
	Returned bool

	example *envelope.Event
}

// newTrait returns one that is showing for the first time. Those of the first chances are the schema.
func newTrait(c *Config, chance int64) trait {
	return trait{Before: chance - 1, Last: chance - 1, Settled: chance <= int64(c.SampleSize)}
}

func (t *trait) hit(chance int64) {
	if gap := chance - t.Last - 1; t.Settled && !t.Since.IsZero() {
		t.Excused, t.Since, t.Returned = t.Excused+gap, time.Time{}, true
	} else {
		t.Gap = max(t.Gap, gap)
	}
	t.Hits, t.Last = t.Hits+1, chance
}

func (f *field) descendants() int {
	n := len(f.Children)
	for _, child := range f.Children {
		n += child.descendants()
	}
	return n
}

// container is an object or an array that a walk is in. field is nil if it is not watched.
type container struct {
	path, owner string
	field       *field
}

// ownerOf returns the path of the object that has the last key in the path of a child.
func (c container) ownerOf(child string) string {
	if isElement(child) {
		return c.owner
	}
	return c.path
}

func (c container) holds(path string) bool {
	rest, ok := strings.CutPrefix(path, c.path)
	return c.path == "" || ok && rest != "" && (rest[0] == '.' || rest[0] == '[')
}

// walk learns from every field of an event.
func (d *detector) walk(s *stream, e *envelope.Event) {
	if mapping.Check(e.Payload) != nil {
		return
	}
	s.Root.Objects++
	stack := append(make([]container, 0, 8), container{field: &s.Root})
	_ = mapping.Walk(e.Payload, func(path, kind string, raw []byte) { // It has been checked.
		for !stack[len(stack)-1].holds(path) {
			stack = stack[:len(stack)-1]
		}
		parent := stack[len(stack)-1]
		switch kind {
		case "null":
			return
		case "integer":
			kind = "number"
		}
		f := d.child(s, parent, path)
		if f != nil {
			d.hit(f, parent.field.Objects, kind, e)
		}
		switch {
		case isContainer(kind):
			stack = append(stack, container{path, parent.ownerOf(path), f})
		case kind == "number" && f != nil:
			d.judgeValue(s, f, parent.ownerOf(path), path, raw, e)
		case kind == "string" && f != nil:
			d.judgeText(s, f, parent.ownerOf(path), path, raw, e)
		}
	})
}

// child returns the field at a path, or nil if that is not to be watched.
func (d *detector) child(s *stream, in container, path string) *field {
	parent := in.field
	if parent == nil {
		return nil
	}
	if f := parent.Children[path]; f != nil {
		return f
	}
	if parent.Open || len(path) > maxName || isData(path[len(in.path):]) || s.Fields >= maxStreamFields || d.fields >= maxFields {
		return nil
	}
	if parent.Children == nil {
		parent.Children = map[string]*field{}
	}
	f := &field{Presence: newTrait(&d.config, parent.Objects), Kinds: map[string]*trait{}}
	f.Presence.Settled = f.Presence.Settled || isElement(path)
	parent.Children[path] = f
	s.Fields++
	d.fields++
	return f
}

func (d *detector) hit(f *field, chance int64, kind string, e *envelope.Event) {
	f.Presence.hit(chance)
	k := f.Kinds[kind]
	if k == nil {
		k = new(newTrait(&d.config, f.Presence.Hits))
		f.Kinds[kind] = k
	}
	k.hit(f.Presence.Hits)
	if isContainer(kind) {
		f.Objects++
	}
	for _, t := range [...]*trait{&f.Presence, k} {
		if !t.Settled && t.Since.IsZero() && t.Hits >= minHits && t.example == nil && d.examples < maxNoted {
			t.example = &envelope.Event{ID: e.ID, Payload: sampleOf(e)}
			d.examples++
		}
	}
}

func sampleOf(e *envelope.Event) []byte {
	if len(e.Payload) > alert.MaxSample {
		return nil
	}
	return bytes.Clone(e.Payload)
}

func isContainer(kind string) bool { return kind == "object" || kind == "array" }

func isElement(path string) bool { return strings.HasSuffix(path, "[*]") }

// isData reports whether a key looks like a number, a date, an ID or an address, and not like a name.
func isData(key string) bool {
	key = strings.Trim(key, `.["]`)
	digits := 0
	for _, c := range key {
		if c >= '0' && c <= '9' {
			digits++
		}
	}
	return digits >= 5 || digits == len(key) || strings.LastIndexByte(key, '@') > 0
}
