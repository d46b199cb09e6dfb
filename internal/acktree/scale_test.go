package acktree_test

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/internal/acktree"
)

// A shape derives n nodes from a root that is held, and returns the hold that is left.
type shape func(root *acktree.Node, n int) *acktree.Node

// chain makes each link from the one before. With emit, each settles before the next is made.
func chain(emit bool, link func(last, root *acktree.Node) *acktree.Node) shape {
	return func(root *acktree.Node, n int) *acktree.Node {
		last := root
		for range n {
			if last = link(last, root); emit {
				last.Hold().Release()
			}
		}
		return last.Hold()
	}
}

func child(last, _ *acktree.Node) *acktree.Node { return last.Child() }

func joinWithRoot(last, root *acktree.Node) *acktree.Node { return join(last, root) }

func diamond(last, _ *acktree.Node) *acktree.Node { return join(last.Child(), last.Child()) }

var shapes = map[string]struct {
	build shape
	size  int
}{
	"children": {func(root *acktree.Node, n int) *acktree.Node {
		held := make([]*acktree.Node, n)
		for i := range held {
			held[i] = root.Child().Hold()
		}
		for _, c := range held[1:] {
			c.Release()
		}
		return held[0]
	}, 1_000_000},
	"a chain whose links are all in flight": {func(last *acktree.Node, n int) *acktree.Node {
		last.Retain()
		for range n {
			next := last.Child().Hold()
			last.Release()
			last = next
		}
		return last
	}, 1_000_000},
	"a join of many parents": {func(root *acktree.Node, n int) *acktree.Node {
		parents := make([]*acktree.Node, n)
		for i := range parents {
			parents[i] = root.Child()
		}
		return acktree.Join(parents).Hold()
	}, 100_000},
	"a chain of which only the end is emitted":       {chain(false, child), 1_000_000},
	"a chain whose links settle one by one":          {chain(true, child), 1_000_000},
	"a chain of joins of which only the end is held": {chain(false, joinWithRoot), 100_000},
	"a chain of joins that settle one by one":        {chain(true, joinWithRoot), 100_000},
	"a chain of diamonds that settle one by one":     {chain(true, diamond), 20_000},
}

func TestLargeTreesSettleAtLinearCostOnAFlatStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(128 << 10))
	for name, s := range shapes {
		t.Run(name, func(t *testing.T) {
			// Small sizes first, so that a cost that explodes fails rather than hangs.
			for _, n := range []int{16, 1000} {
				allocs := testing.AllocsPerRun(1, func() { s.build(newRoot(), n).Release() })
				if !assert.Less(t, allocs, float64(16*n), "allocations for %d nodes", n) {
					return
				}
			}

			root := newRoot()
			last := s.build(root, s.size)
			root.Release()
			assert.False(t, root.Finished())
			for r := range last.Roots(nil) {
				assert.Same(t, root, r)
			}
			last.End(failed)
			assert.True(t, root.Finished())
			assert.Equal(t, failed, root.Outcome())
		})
	}
}
