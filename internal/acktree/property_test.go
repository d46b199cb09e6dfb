package acktree_test

import (
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/syncx"
)

// tally is the model of one root: the work that is open, and the gravest status so far.
type tally struct {
	open, settlements atomic.Int32
	mu                sync.Mutex
	gravest           acktree.Status
}

// work is a node, with the roots that the model says it descends from.
type work struct {
	node  *acktree.Node
	roots map[*tally]bool
}

func (w work) with(other work) work {
	roots := maps.Clone(w.roots)
	maps.Copy(roots, other.roots)
	return work{join(w.node, other.node), roots}
}

// start holds the node, derives more at random, and ends it on another goroutine.
func (w work) start(wg *sync.WaitGroup, seed uint64, depth int) {
	s := stage(w.node, nil)
	for root := range w.roots {
		root.open.Add(1)
	}
	wg.Go(func() {
		rng := rand.New(rand.NewPCG(seed, 0))
		family := []work{{s.Node(), w.roots}}
		pick := func() work { return family[rng.IntN(len(family))] }
		for range depth * 2 {
			switch rng.IntN(4) {
			case 0:
				family = append(family, work{pick().node.Child(), w.roots})
			case 1:
				family = append(family, pick().with(pick()))
			default: // it may be unborn, in flight or settled
				pick().start(wg, rng.Uint64(), depth-1)
			}
		}
		var o acktree.Outcome
		if rng.IntN(20) == 0 {
			o.Status = acktree.Status(rng.IntN(int(acktree.Failed) + 1))
		}
		for root := range w.roots {
			root.mu.Lock()
			root.gravest = max(root.gravest, o.Status)
			root.mu.Unlock()
			root.open.Add(-1)
		}
		wg.Go(func() { s.Complete(o) })
		s.Complete(o)
	})
}

func TestRandomConcurrentTreesSettleOnceAfterAllTheirWorkWithItsGravestOutcome(t *testing.T) {
	for seed := range uint64(200) {
		var (
			wg     sync.WaitGroup
			group  syncx.Group
			forest = acktree.NewForest(&group, nil)
			rng    = rand.New(rand.NewPCG(seed, 1))
			roots  []work
		)
		for range 4 {
			root, model := rootIn(forest), new(tally)
			root.Observe(acktree.ObserverFunc(func(o acktree.Outcome) {
				model.settlements.Add(1)
				assert.Zero(t, model.open.Load(), "seed %d", seed)
				assert.Equal(t, model.gravest, o.Status, "seed %d", seed)
			}))
			roots = append(roots, work{root, map[*tally]bool{model: true}})
		}
		for _, root := range roots {
			if rng.IntN(2) == 0 {
				root = root.with(roots[rng.IntN(len(roots))])
			}
			root.start(&wg, rng.Uint64(), 3)
		}
		for _, root := range roots {
			root.node.Release()
		}

		wg.Wait()
		require.NoError(t, group.Wait(t.Context()))
		for _, root := range roots {
			for model := range root.roots {
				require.EqualValues(t, 1, model.settlements.Load(), "seed %d", seed)
			}
		}
	}
}
