package metadata

import (
	"iter"
	"reflect"
)

// Column is one type of metadata for all the messages of a batch. Sources use
// columns so that an entry costs nothing until someone asks for it.
type Column struct {
	key   any
	typed any // func(row int) T
	boxed func(row int) any

	merges bool // T is a Merger
	first  int  // in the table of a join, the row of the first parent that has the column
}

// NewColumn returns the column whose entry for a row is at(row). at may be called
// on any goroutine, any number of times, also after the message has settled.
// T must be immutable, and not a pointer or an interface; if it is a [Merger],
// its rule must be associative.
func NewColumn[T any](at func(row int) T) Column {
	var zero T
	_, merges := any(zero).(Merger)
	return Column{key: keyOf(zero), typed: at, boxed: func(row int) any { return at(row) }, merges: merges}
}

// Table is the metadata that a source gives to a batch of messages.
type Table struct {
	// Records is what the rows are made from, for code that can read it faster than through a column.
	Records any

	link    entry
	columns []Column
	join    *lazyJoin // set if the table stands for the sources of joined messages
}

// NewTable returns a table. The columns must have different merge keys.
func NewTable(columns ...Column) *Table {
	t := &Table{columns: columns}
	t.link.table = t
	return t
}

// Row returns the metadata of one message. It allocates nothing.
func (t *Table) Row(row int) Set { return Set{&t.link, row} }

// Row returns the table and the row that s is, if it is just what a source gave:
// no entry has been added, and it is no join. Otherwise the table is nil.
func (s Set) Row() (*Table, int) {
	if s.head == nil || s.head.key != nil || s.head.table.join != nil {
		return nil, 0
	}
	return s.head.table, s.row
}

func (s Set) table() *Table {
	if s.head == nil {
		return nil
	}
	return s.head.table
}

// source returns s without the entries that were added to it.
func (s Set) source() Set {
	if t := s.table(); t != nil {
		return t.Row(s.row)
	}
	return Set{}
}

func (t *Table) column(key any) *Column {
	if t != nil {
		for i := range t.columns {
			if t.columns[i].key == key {
				return &t.columns[i]
			}
		}
	}
	return nil
}

func (t *Table) value(c *Column, row int) any {
	switch {
	case t.join == nil:
		return c.boxed(row)
	case c.merges:
		return t.join.value(c)
	default:
		return c.boxed(c.first)
	}
}

func fromTable[T any](s Set) (zero T, ok bool) {
	t := s.table()
	if t == nil {
		return zero, false
	}
	if t.join == nil {
		for i := range t.columns {
			c := &t.columns[i]
			if at, ok := c.typed.(func(int) T); ok && (s.head.key == nil || s.find(c.key) == nil) {
				return at(s.row), true
			}
		}
	}
	switch {
	case any(zero) == nil: // T is an interface
		for v := range s.All() {
			if v, ok := v.(T); ok {
				return v, true
			}
		}
	case t.join != nil && reflect.TypeFor[T]().Kind() != reflect.Pointer:
		// Merge only the column that could yield a T.
		v, ok := s.lookup(keyOf(zero)).(T)
		return v, ok
	}
	return zero, false
}

// Sources yields the entry of type T that each source message behind the carrier
// was delivered with, unmerged: one for a message that no join has touched, and
// for a join one for each distinct source message, in parent order.
func Sources[T any, C Carrier](c C) iter.Seq[T] {
	return func(yield func(T) bool) {
		for row := range c.Metadata().sourceRows() {
			if v, ok := fromTable[T](row); ok && !yield(v) {
				return
			}
		}
	}
}
