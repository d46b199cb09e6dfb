package mapping

// A source is a place in the payload that mappings read, or lead through. The
// sources make a trie, which guides the one pass over the payload.
type source struct {
	step     step
	keys     []*source
	indexes  []*source
	elements *source // that of [*]

	// Its value goes in this cell of its frame, and those under it in the cells up to end.
	cell, end int
}

// maxCells bounds the memory of a run, since even the shortest element takes a whole frame.
const maxCells = 4_000_000

// A cell holds what the pass has found at a source. The payload has a frame of
// cells, and so has each element of an array that is read with [*].
type cell struct {
	raw   []byte // nil if it is missing
	first int    // the frame of an array's first element, or 0
	next  int    // the frame of the element after this one, or 0
}

// child finds or adds the source that is one step further.
func (n *source) child(s step) *source {
	if s.index == each {
		if n.elements == nil {
			n.elements = &source{step: s}
		}
		return n.elements
	}
	list := &n.indexes
	if s.index == byKey {
		list = &n.keys
	}
	for _, child := range *list {
		if child.step == s {
			return child
		}
	}
	child := &source{step: s}
	*list = append(*list, child)
	return child
}

// number gives out the cells from next on, and returns the first that is still free.
func (n *source) number(next int) int {
	n.cell, n.end = next, next+1
	for _, children := range [][]*source{n.keys, n.indexes} {
		for _, child := range children {
			n.end = child.number(n.end)
		}
	}
	if n.elements != nil {
		n.elements.number(0)
	}
	return n.end
}

// newFrame adds the cells of n, which is the root or an element.
func (r *run) newFrame(n *source) int {
	frame := len(r.cells)
	for range n.end {
		r.cells = append(r.cells, cell{})
	}
	return frame
}

// capture reads the next value, and notes what the mappings need of it.
func (r *run) capture(n *source, frame int) {
	c := &r.cursor
	if r.cells[frame+n.cell].raw != nil { // Of two equal keys, the last one counts.
		clear(r.cells[frame+n.cell : frame+n.end])
	}
	opener := c.peek()
	start := c.pos
	switch {
	case opener == '{' && n.keys != nil:
		r.captureMembers(n, frame)
	case opener == '[' && (n.indexes != nil || n.elements != nil):
		r.captureElements(n, frame)
	default:
		c.value()
	}
	r.cells[frame+n.cell].raw = c.data[start:c.pos]
}

func (r *run) captureMembers(n *source, frame int) {
	c := &r.cursor
	c.enter()
members:
	for key := c.key(); key != nil; key = c.key() {
		name := textOf(key, &r.text)
		for _, child := range n.keys {
			if child.step.key == string(name) {
				r.capture(child, frame)
				continue members
			}
		}
		c.value()
	}
}

func (r *run) captureElements(n *source, frame int) {
	c := &r.cursor
	c.enter()
	for i, previous := 0, 0; c.more(']'); i++ {
		start, read := c.pos, false
		for _, child := range n.indexes {
			if child.step.index == i {
				r.capture(child, frame)
				read = true
			}
		}
		if n.elements == nil || c.failed {
			if !read {
				c.value()
			}
			continue
		}
		if len(r.cells) > maxCells {
			c.tooMany = true
			c.fail()
			continue
		}
		c.pos = start // An element that has an index of its own is read for [*] too.
		element := r.newFrame(n.elements)
		r.capture(n.elements, element)
		if previous == 0 {
			r.cells[frame+n.cell].first = element
		} else {
			r.cells[previous].next = element
		}
		previous = element
	}
}
