// Package acktree is the acknowledgement tree: reference-counted nodes that
// settle when the last hold on them is released, and then release their parents.
//
// Every walk is iterative, so the depth of a tree is limited by memory alone.
// Nodes are never recycled: a stale pointer finds a settled node, not another
// message.
package acktree

import (
	"iter"
	"slices"
	"sync/atomic"
)

// The bits of Node.state. The low bits count the holds.
const (
	holdMask uint64 = 1<<40 - 1

	unborn   uint64 = 1 << 40 // derived and never held: its parents do not wait for it
	joined   uint64 = 1 << 41 // its parents are in a cell
	tainted  uint64 = 1 << 42 // its outcome is in a cell
	observed uint64 = 1 << 43 // it has observers that have not run
	watched  uint64 = 1 << 44 // someone is to be woken when it finishes
	void     uint64 = 1 << 45 // its outcome is not passed to its parents
)

// Node is the acknowledgement of one message.
type Node struct {
	state  uint64 // accessed atomically once the node is shared
	cells  atomic.Pointer[Cell]
	parent *Node
	home   *Home
	seq    uint64 // the position in home of the root it descends from
}

// NewRoots returns n roots in one allocation, numbered from seq, each with one hold.
func NewRoots(home *Home, seq uint64, n int) []Node {
	roots := make([]Node, n)
	for i := range roots {
		r := &roots[i]
		r.state, r.home, r.seq = 1, home, seq+uint64(i)
	}
	return roots
}

// Child returns a node that n waits for from its first hold on.
func (n *Node) Child() *Node {
	return &Node{state: unborn, parent: n, home: n.home, seq: n.seq}
}

// Fork returns a child with one hold. The caller must hold n.
func (n *Node) Fork() *Node {
	n.Retain()
	return &Node{state: 1, parent: n, home: n.home, seq: n.seq}
}

// Forks is like Fork for several children, in one allocation.
func (n *Node) Forks(count int) []Node {
	n.RetainMany(count)
	children := make([]Node, count)
	for i := range children {
		c := &children[i]
		c.state, c.parent, c.home, c.seq = 1, n, n.home, n.seq
	}
	return children
}

// Join returns a node that all the parents wait for from its first hold on.
// It keeps the slice, which must not be empty.
func Join(parents []*Node) *Node { return newJoin(unborn, parents) }

// Adopt is like Join, but takes over one hold on each parent, and returns the
// node with one hold.
func Adopt(parents []*Node) *Node { return newJoin(1, parents) }

type joinNode struct {
	Node
	cell    Cell
	parents []*Node
}

func newJoin(state uint64, parents []*Node) *Node {
	j := &joinNode{parents: parents}
	j.state, j.home, j.seq = state|joined, parents[0].home, parents[0].seq
	for _, p := range parents[1:] {
		if p.home != j.home {
			j.home, j.seq = j.home.forest.mixed, 0
			break
		}
		j.seq = min(j.seq, p.seq)
	}
	j.cell.Value = j
	j.cells.Store(&j.cell)
	return &j.Node
}

// Parents returns the parents of a join, and nil for any other node.
func (n *Node) Parents() []*Node {
	if n.load()&joined != 0 {
		for c := n.cells.Load(); c != nil; c = c.next {
			if j, ok := c.Value.(*joinNode); ok {
				return j.parents
			}
		}
	}
	return nil
}

func (n *Node) load() uint64 { return atomic.LoadUint64(&n.state) }

func settled(state uint64) bool { return state&(holdMask|unborn) == 0 }

func (n *Node) settled() bool { return settled(n.load()) }

func finished(state uint64) bool { return state&(holdMask|unborn|observed) == 0 }

// Home returns the home of the roots that n descends from.
func (n *Node) Home() *Home { return n.home }

// Joined reports whether n is a join, even if of one parent.
func (n *Node) Joined() bool { return n.load()&joined != 0 }

// Finished reports whether n has settled and its observers have run.
func (n *Node) Finished() bool { return finished(n.load()) }

// Settled reports whether the work on n has ended, so that its outcome is final.
func (n *Node) Settled() bool { return settled(n.load()) }

// Succeeded reports whether n has finished with nothing to report.
func (n *Node) Succeeded() bool { return n.load()&(holdMask|unborn|observed|tainted) == 0 }

// Retain adds a hold. The caller must already have one.
func (n *Node) Retain() { atomic.AddUint64(&n.state, 1) }

// RetainMany is like Retain for several holds.
func (n *Node) RetainMany(count int) { atomic.AddUint64(&n.state, uint64(count)) }

// Hold adds a hold and returns the node to release. That is n, unless n is a
// derived node that has settled while its roots have not: then a fresh node
// stands in for it. Hold returns nil when a root of n has settled.
func (n *Node) Hold() *Node {
	top, fresh := n.acquire()
	if !fresh {
		return top
	}
	var buf [4]*Node
	todo, alive := append(buf[:0], top), true
	link := func(slot **Node) {
		p, fresh := (*slot).acquire()
		if p == nil {
			p, alive = &NewRoots(detached, 0, 1)[0], false
		}
		if p != *slot {
			*slot = p
		}
		if fresh {
			todo = append(todo, p)
		}
	}
	for len(todo) > 0 {
		c := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if c.parent != nil {
			link(&c.parent)
			continue
		}
		parents := c.Parents()
		for i := range parents {
			link(&parents[i])
		}
	}
	if !alive {
		top.End(Outcome{Failed, ErrSettled})
		return nil
	}
	return top
}

// acquire takes a hold on n or on a stand-in. It reports fresh when that hold
// is the first, so that the caller must now hold the parents.
func (n *Node) acquire() (held *Node, fresh bool) {
	for {
		s := n.load()
		switch {
		case !settled(s):
			if atomic.CompareAndSwapUint64(&n.state, s, s&^unborn+1) {
				return n, s&unborn != 0
			}
		case n.parent != nil || s&joined != 0:
			return n.standIn(), true
		default:
			return nil, false
		}
	}
}

// standIn returns a node with one hold in place of n, which has settled. It hangs
// from the nearest ancestors that have not: a stand-in for each in between would
// make a chain that settles link by link quadratic, and one of diamonds exponential.
func (n *Node) standIn() *Node {
	top := n
	for top.settled() && top.parent != nil {
		top = top.parent
	}
	if top.load()&joined == 0 || !top.settled() {
		return &Node{state: 1, parent: top, home: n.home, seq: n.seq}
	}
	return Adopt(slices.Collect(top.climb((*Node).settled)))
}

// Release gives up one hold. The last one settles n. It never blocks and runs
// no observer on the calling goroutine.
func (n *Node) Release() {
	s := n.drop()
	if s&holdMask == 0 && (s != 0 || n.parent != nil) {
		n.settle(s)
	}
}

// End records an outcome and releases one hold.
func (n *Node) End(o Outcome) {
	n.Record(o)
	n.Release()
}

// Withdraw releases the hold of an output that will not be sent after all. If it
// is the last one, n ends as abandoned, but its parents are none the worse.
func (n *Node) Withdraw() {
	if s := n.load(); s&holdMask == 1 && atomic.CompareAndSwapUint64(&n.state, s, s|void) {
		n.Record(Outcome{Abandoned, ErrAbandoned})
	}
	n.Release()
}

func (n *Node) drop() uint64 {
	if n.home.ended.Load() {
		n.Record(Outcome{Abandoned, ErrAbandoned})
	}
	return atomic.AddUint64(&n.state, ^uint64(0))
}

// settle finishes n, whose state is s, and every ancestor that waited only for it.
func (n *Node) settle(s uint64) {
	type item struct {
		node  *Node
		state uint64
	}
	var buf [4]item
	todo := append(buf[:0], item{n, s})
	var outcome Outcome
	release := func(p *Node) {
		if outcome.Status != Succeeded {
			p.Record(outcome)
		}
		if s := p.drop(); s&holdMask == 0 && (s != 0 || p.parent != nil) {
			todo = append(todo, item{p, s})
		}
	}
	for len(todo) > 0 {
		n, s := todo[len(todo)-1].node, todo[len(todo)-1].state
		todo = todo[:len(todo)-1]
		if s&observed != 0 {
			n.home.forest.observers.Push(observation{node: n})
			continue
		}
		if s&watched != 0 {
			n.wake()
		}
		if outcome = (Outcome{}); s&(tainted|void) == tainted {
			outcome = n.Outcome()
		}
		if n.parent != nil {
			release(n.parent)
			continue
		}
		for _, p := range n.Parents() {
			release(p)
		}
	}
}

// Roots yields each root that n descends from, once, or n if it is one. The walk
// does not go up through the nodes in stop.
func (n *Node) Roots(stop map[*Node]bool) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for top := range n.climb(func(c *Node) bool { return !stop[c] }) {
			if !stop[top] && !yield(top) {
				return
			}
		}
	}
}

// climb goes up from n through the nodes that pass, and yields once each node at
// which it ends: one that does not pass, or a root.
func (n *Node) climb(pass func(*Node) bool) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		var seen map[*Node]bool // only joins can lead to a node twice
		for todo := []*Node{n}; len(todo) > 0; {
			c := todo[len(todo)-1]
			todo = todo[:len(todo)-1]
			if seen[c] {
				continue
			}
			if seen != nil {
				seen[c] = true
			}
			switch passes := pass(c); {
			case passes && c.parent != nil:
				todo = append(todo, c.parent)
			case passes && c.load()&joined != 0:
				if seen == nil {
					seen = map[*Node]bool{}
				}
				todo = append(todo, c.Parents()...)
			case !yield(c):
				return
			}
		}
	}
}
