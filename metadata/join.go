package metadata

import (
	"iter"
	"slices"
	"sync"
)

// Join returns the metadata of a message that has several parents.
//
// Each parent passes on what it would to a child. The entries that share a merge
// key are then combined in one call of the first one's [Merger] rule, in parent
// order; if it has none, it stands.
func Join(parents ...Set) Set {
	var (
		keys    []any // of the entries that were added to some parent
		columns []Column
		last    *Table
		runs    []run
	)
	for len(parents) > 0 {
		r := firstRun(parents)
		runs, parents = append(runs, r), parents[r.length:]
		p := r.first
		if p.head == nil {
			continue
		}
		added := len(keys)
		for e := p.head; e != nil && e.key != nil; e = e.next {
			if !slices.Contains(keys, e.key) {
				keys = slices.Insert(keys, added, e.key)
			}
		}
		if t := p.head.table; t != last && t != nil {
			last = t
			for _, c := range t.columns {
				if !slices.ContainsFunc(columns, func(have Column) bool { return have.key == c.key }) {
					if t.join == nil {
						c.first = p.row
					}
					columns = append(columns, c)
				}
			}
		}
	}

	var joined Set
	if len(columns) > 0 {
		t := NewTable(columns...)
		t.join = &lazyJoin{parents: runs}
		joined = t.Row(0)
	}
	for _, key := range keys {
		joined = joined.push(key, mergeKey(key, each(runs)))
	}
	return joined
}

// run is parents that are consecutive rows of one table, with nothing added, or else a
// single parent. A batch is mostly a few runs, and so is cheap to remember.
type run struct {
	first  Set // as a child inherits it
	length int
}

func firstRun(sets []Set) run {
	r := run{sets[0].Child(), 1}
	if table, row := sets[0].Row(); table != nil {
		for r.length < len(sets) && sets[r.length] == table.Row(row+r.length) {
			r.length++
		}
	}
	return r
}

// each yields the parents of the runs.
func each(runs []run) iter.Seq[Set] {
	return func(yield func(Set) bool) {
		for _, r := range runs {
			for i := range r.length {
				if !yield(Set{r.first.head, r.first.row + i}) {
					return
				}
			}
		}
	}
}

// mergeKey merges the entries that the sets have under key.
func mergeKey(key any, sets iter.Seq[Set]) any {
	var values []any
	for s := range sets {
		v := s.lookup(key)
		if v == nil {
			continue
		}
		if _, merges := v.(Merger); !merges && len(values) == 0 {
			return v
		}
		values = append(values, v)
	}
	return merge(values)
}

func merge(values []any) any {
	if len(values) == 0 {
		return nil
	}
	if m, ok := values[0].(Merger); ok && len(values) > 1 {
		return m.Merge(values[1:]...)
	}
	return values[0]
}

// lazyJoin merges a column of the parents' sources when it is first asked for.
// Most joins are never asked, and a chain of joins stays linear.
type lazyJoin struct {
	parents []run

	mu     sync.Mutex
	merged map[any]any
}

func (j *lazyJoin) value(c *Column) any {
	j.mu.Lock()
	defer j.mu.Unlock()
	v, ok := j.merged[c.key]
	if !ok {
		v = mergeKey(c.key, j.rows)
		if j.merged == nil {
			j.merged = map[any]any{}
		}
		j.merged[c.key] = v
	}
	return v
}

// rows yields each distinct source row behind the join, in parent order.
func (j *lazyJoin) rows(yield func(Set) bool) {
	seen := map[Set]bool{}
	for todo := [][]Set{slices.Collect(each(j.parents))}; len(todo) > 0; {
		rest := &todo[len(todo)-1]
		if len(*rest) == 0 {
			todo = todo[:len(todo)-1]
			continue
		}
		row := (*rest)[0].source()
		*rest = (*rest)[1:]
		if row.head == nil || seen[row] {
			continue
		}
		seen[row] = true
		if inner := row.table().join; inner != nil {
			todo = append(todo, slices.Collect(each(inner.parents)))
		} else if !yield(row) {
			return
		}
	}
}

func (s Set) sourceRows() iter.Seq[Set] {
	return func(yield func(Set) bool) {
		switch t := s.table(); {
		case t == nil:
		case t.join != nil:
			t.join.rows(yield)
		default:
			yield(s.source())
		}
	}
}
