package acktree

import (
	"math"
	"sync/atomic"

	"github.com/braid-go/braid/internal/syncx"
)

// Forest is what the trees of one run share.
type Forest struct {
	observers *syncx.Serial[observation]
	onPanic   func(any)
	mixed     *Home // the home of joins whose parents have different homes
}

// NewForest returns a forest that runs observers on goroutines of group, and
// hands their panics to onPanic.
func NewForest(group *syncx.Group, onPanic func(any)) *Forest {
	f := &Forest{onPanic: onPanic}
	f.observers = syncx.NewSerial(group, f.runObservers)
	f.mixed = f.NewHome(nil, nil)
	return f
}

// detached is the home of nodes that belong to no run.
var detached = NewForest(new(syncx.Group), nil).mixed

// Home is where roots come from, in order: one partition assignment, or an inlet.
type Home struct {
	// Owner is for the creator's use.
	Owner any

	forest *Forest
	wake   func()
	epoch  *Epoch
	cutoff atomic.Uint64 // work on roots from this position on is futile
	ended  atomic.Bool
}

// NewHome returns a home. wake, which must not block, is called when a watched
// node of it finishes; it may be nil.
func (f *Forest) NewHome(owner any, wake func()) *Home {
	h := &Home{Owner: owner, forest: f, wake: wake}
	h.cutoff.Store(math.MaxUint64)
	return h
}

// End abandons every node of h that has not settled: each will settle as
// abandoned, or worse, whatever its holders report.
func (h *Home) End() {
	h.cutoff.Store(0)
	h.ended.Store(true)
}

// Ended reports whether End was called.
func (h *Home) Ended() bool { return h.ended.Load() }

// Cut declares the work on n and on every later root of its home futile, because
// n can never be committed. Going on would let later messages overtake it.
func (n *Node) Cut() {
	n.home.forest.mixed.cutoff.Store(0)
	n.CutHome()
}

// CutHome is like Cut, but spares the joins over several homes, for a run that goes on.
func (n *Node) CutHome() {
	for {
		old := n.home.cutoff.Load()
		if old <= n.seq || n.home.cutoff.CompareAndSwap(old, n.seq) {
			return
		}
	}
}

// Futile reports whether n can no longer be committed, so that work on it should not start.
func (n *Node) Futile() bool { return n.seq >= n.home.cutoff.Load() }

// Position names the first root that a node descends from. It is comparable.
type Position struct {
	home *Home
	seq  uint64
}

// PeekPosition returns the position of the node that another goroutine keeps in
// slot without synchronisation. It serves diagnosis only: see syncx.Peek.
//
//go:norace
//go:noinline
func PeekPosition(slot **Node) Position {
	if n := *slot; n != nil {
		return Position{n.home, n.seq}
	}
	return Position{}
}

// Position returns n's position.
func (n *Node) Position() Position { return Position{n.home, n.seq} }

// Seq returns the place of the root in its home.
func (p Position) Seq() uint64 { return p.seq }

// Mixed reports whether p is that of a join over several homes, which names no root.
func (f *Forest) Mixed(p Position) bool { return p.home == f.mixed }
