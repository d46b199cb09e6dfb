// Package metadata is the typed context that travels with a message.
//
// An entry is any Go value, and is looked up by its type:
//
//	in, ok := metadata.Get[kafka.Incoming](m)
//
// A [Set] is immutable and shared, so what one branch adds, its parent and its
// siblings never see. A type says how it behaves in forks and joins by
// implementing [Inheritor], [Merger] and [MergeKeyer]. By default a child shares
// the entry, and in a join the first parent's entry stands.
package metadata

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
)

// Merger is metadata with a rule for joins.
type Merger interface {
	// Merge combines the receiver, which is the first parent's entry, with the
	// entries of the other parents that have the same merge key, in parent
	// order. It must change none of them.
	Merge(others ...any) any
}

// MergeKeyer is metadata that merges with other types. A set holds one entry for
// each merge key; that of any other type is the type itself.
type MergeKeyer interface {
	// MergeKey returns a constant, also for the zero value.
	MergeKey() string
}

// Inheritor is metadata that a child cannot simply share, because it is mutable
// or describes one message only.
type Inheritor interface {
	// Inherit returns the child's entry, or nil if the child gets none.
	Inherit() any
}

// Carrier is whatever has metadata: a message, an envelope or a [Set].
type Carrier interface{ Metadata() Set }

// Set is an immutable collection of entries. The zero value is empty.
type Set struct {
	head *entry
	row  int // the message's row in head.table
}

// entry is a link in a list with one link for each key, newest first. A link
// with a nil value hides the table's column of that key. The list of a set that
// has a table ends in the table's own link, which has no key.
type entry struct {
	key, value any
	next       *entry
	table      *Table
	inherits   bool // some value from here on is an Inheritor
}

func keyOf(v any) any {
	if k, ok := v.(MergeKeyer); ok {
		return k.MergeKey()
	}
	return reflect.TypeOf(v)
}

// Metadata returns s, which makes a Set a [Carrier].
func (s Set) Metadata() Set { return s }

// Get returns the entry of type T. If T is an interface, it returns the entry
// added last of those that implement it.
func Get[T any, C Carrier](c C) (T, bool) {
	s := c.Metadata()
	for e := s.head; e != nil; e = e.next {
		if v, ok := e.value.(T); ok {
			return v, true
		}
	}
	return fromTable[T](s)
}

// Add returns s with the entry v. If s has an entry with the same merge key, the
// two merge as in a join: so where the type has no rule, the old entry stands.
func (s Set) Add(v any) Set {
	if v == nil {
		return s
	}
	key := keyOf(v)
	if s.find(key) == nil && s.table().column(key) == nil {
		return s.push(key, v)
	}
	if old := s.lookup(key); old != nil {
		v = merge([]any{old, v})
	}
	return s.put(key, v)
}

// Replace returns s with the entry v, in place of any with the same merge key.
func (s Set) Replace(v any) Set {
	if v == nil {
		return s
	}
	return s.put(keyOf(v), v)
}

// Remove returns the carrier's metadata without the entry of type T.
func Remove[T any, C Carrier](c C) Set {
	s := c.Metadata()
	if v, ok := Get[T](s); ok {
		return s.put(keyOf(v), nil)
	}
	return s
}

// Child returns the metadata of a child: s, with each [Inheritor] replaced by
// what it passes on.
func (s Set) Child() Set {
	if s.head == nil || !s.head.inherits {
		return s
	}
	child := s.source()
	for _, e := range s.entries() {
		v := e.value
		if i, ok := v.(Inheritor); ok {
			v = i.Inherit()
		}
		if v != nil || child.table().column(e.key) != nil {
			child = child.push(e.key, v)
		}
	}
	return child
}

// All yields the entries: the source's first, then the others, oldest first.
func (s Set) All() iter.Seq[any] {
	return func(yield func(any) bool) {
		if t := s.table(); t != nil {
			for i := range t.columns {
				if c := &t.columns[i]; s.find(c.key) == nil && !yield(t.value(c, s.row)) {
					return
				}
			}
		}
		for _, e := range s.entries() {
			if e.value != nil && !yield(e.value) {
				return
			}
		}
	}
}

// String lists the entries with their types.
func (s Set) String() string {
	var parts []string
	for v := range s.All() {
		parts = append(parts, fmt.Sprintf("%T: %+v", v, v))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// entries returns the links that have a key, oldest first.
func (s Set) entries() []*entry {
	var all []*entry
	for e := s.head; e != nil && e.key != nil; e = e.next {
		all = append(all, e)
	}
	slices.Reverse(all)
	return all
}

func (s Set) find(key any) *entry {
	for e := s.head; e != nil && e.key != nil; e = e.next {
		if e.key == key {
			return e
		}
	}
	return nil
}

// lookup returns the entry with a merge key, or nil.
func (s Set) lookup(key any) any {
	if e := s.find(key); e != nil {
		return e.value
	}
	if c := s.table().column(key); c != nil {
		return s.table().value(c, s.row)
	}
	return nil
}

// put returns s with v under key. It copies only the links newer than the one it replaces.
func (s Set) put(key, v any) Set {
	if old := s.find(key); old != nil {
		s = s.without(old)
	}
	return s.push(key, v)
}

func (s Set) without(old *entry) Set {
	rest := Set{s.head.next, s.row}
	if s.head == old {
		return rest
	}
	return rest.without(old).push(s.head.key, s.head.value)
}

func (s Set) push(key, v any) Set {
	_, inherits := v.(Inheritor)
	s.head = &entry{key, v, s.head, s.table(), inherits || s.head != nil && s.head.inherits}
	return s
}
