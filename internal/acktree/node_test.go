package acktree_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/metadata"
)

var (
	failed    = acktree.Outcome{Status: acktree.Failed, Err: errors.New("boom")}
	skipped   = acktree.Outcome{Status: acktree.Skipped, Err: errors.New("skipped")}
	abandoned = acktree.Outcome{Status: acktree.Abandoned, Err: acktree.ErrAbandoned}
)

func newForest() *acktree.Forest { return acktree.NewForest(new(syncx.Group), nil) }

func rootIn(f *acktree.Forest) *acktree.Node { return &acktree.NewRoots(f.NewHome(nil, nil), 0, 1)[0] }

func newRoot() *acktree.Node { return rootIn(newForest()) }

func join(parents ...*acktree.Node) *acktree.Node { return acktree.Join(parents) }

func stage(n *acktree.Node, site *acktree.Site) *acktree.Staged {
	return acktree.Stage(n, site, metadata.Set{}, nil)
}

func TestANodeThatIsNeverHeldHoldsNothingBack(t *testing.T) {
	root := newRoot()
	join(root.Child().Child(), root)
	root.Release()
	assert.True(t, root.Succeeded())
}

func TestAParentWaitsForEveryHoldOnItsChild(t *testing.T) {
	root := newRoot()
	c := root.Child()
	first, second := c.Hold(), c.Hold()
	root.Release()
	first.Release()
	assert.False(t, root.Finished())
	second.Release()
	assert.True(t, root.Succeeded())
}

func TestASettledChildCanBeHeldAgainWhileItsRootIsOpen(t *testing.T) {
	root := newRoot()
	c := root.Fork()
	c.Release()
	again := c.Hold()
	root.Release()
	assert.False(t, root.Finished())
	again.End(failed)
	assert.Equal(t, failed, root.Outcome())
	assert.True(t, c.Succeeded(), "an outcome is final")
}

func TestTheGravestOutcomeReachesEveryAncestor(t *testing.T) {
	for _, order := range [][]acktree.Outcome{{skipped, abandoned, failed}, {failed, abandoned, skipped}} {
		f := newForest()
		a, b := rootIn(f), rootIn(f)
		middle := a.Child()
		for _, held := range []*acktree.Node{join(middle, b).Hold(), join(middle, b).Hold(), join(middle, b).Hold()} {
			held.End(order[0])
			order = order[1:]
		}
		for _, ancestor := range []*acktree.Node{a, middle, b} {
			assert.Equal(t, failed, ancestor.Outcome())
		}
	}
}

func TestNothingBelowASettledRootCanBeHeld(t *testing.T) {
	f := newForest()
	gone, open := rootIn(f), rootIn(f)
	c := gone.Child()
	gone.Release()

	assert.Nil(t, gone.Hold())
	assert.Nil(t, c.Hold())
	assert.Nil(t, c.Hold())
	assert.Nil(t, join(open, gone).Hold())
	assert.True(t, gone.Succeeded(), "there is no second settlement")
	open.Release()
	assert.True(t, open.Finished())
	assert.ErrorIs(t, open.Outcome().Err, acktree.ErrSettled, "the other parent has lost its output")
}

func TestAWithdrawnOutputDoesNotHarmItsParent(t *testing.T) {
	root := newRoot()
	c := root.Fork()
	c.Withdraw()
	root.Release()
	assert.Equal(t, abandoned, c.Outcome())
	assert.True(t, root.Succeeded())
}

func TestAnEndedHomeAbandonsWhatHasNotSettled(t *testing.T) {
	home := newForest().NewHome(nil, nil)
	roots := acktree.NewRoots(home, 0, 2)
	roots[0].Release()
	home.End()
	roots[1].Release()
	assert.True(t, roots[0].Succeeded())
	assert.Equal(t, abandoned, roots[1].Outcome())
}

func TestACutMakesOnlyLaterRootsFutile(t *testing.T) {
	roots := acktree.NewRoots(newForest().NewHome(nil, nil), 0, 3)
	roots[1].Cut()
	roots[2].Cut()
	assert.Equal(t, []bool{false, true, true}, []bool{roots[0].Futile(), roots[1].Futile(), roots[2].Child().Futile()})
}

func TestRootsAreYieldedOnceAndNotThroughTheStop(t *testing.T) {
	f := newForest()
	a, b := rootIn(f), rootIn(f)
	viaA := a.Child()
	j := join(viaA.Child(), b, viaA, b.Child())
	assert.Len(t, slices.Collect(j.Roots(nil)), 2)
	rest := slices.Collect(j.Roots(map[*acktree.Node]bool{viaA: true}))
	require.Len(t, rest, 1)
	assert.Same(t, b, rest[0])
}

func TestObserversRunOffTheReleasingGoroutineAndBeforeTheParentSettles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, seen := newRoot(), make(chan acktree.Outcome)
		c := root.Fork()
		c.Observe(acktree.ObserverFunc(func(o acktree.Outcome) { seen <- o }))
		root.Release()
		c.End(failed) // would deadlock if it ran the observer
		synctest.Wait()
		assert.False(t, root.Finished())

		assert.Equal(t, failed, <-seen)
		o, err := root.Wait(t.Context())
		require.NoError(t, err)
		assert.Equal(t, failed, o)
	})
}

func TestAnObserverThatPanicsIsReportedAndStrandsNothing(t *testing.T) {
	var reported any
	root := rootIn(acktree.NewForest(new(syncx.Group), func(value any) { reported = value }))
	root.Observe(acktree.ObserverFunc(func(acktree.Outcome) { panic("oops") }))
	root.Release()
	_, err := root.Wait(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "oops", reported)
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := newRoot().Wait(ctx)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAClosedSiteAbandonsItsStagedAcknowledgementsNowAndLater(t *testing.T) {
	var site acktree.Site
	early, late := newRoot(), newRoot()
	s := stage(early, &site)
	assert.Len(t, site.Open(), 1)
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	site.Close(expired)
	stage(late, &site)
	s.Complete(failed)

	assert.Empty(t, site.Open())
	for _, root := range []*acktree.Node{early, late} {
		root.Release()
		assert.True(t, root.Finished())
		assert.Equal(t, abandoned, root.Outcome())
	}
}

func ExampleNode_Hold() {
	root := newRoot()
	child := root.Child().Hold()

	root.Release()
	fmt.Println(root.Finished())
	child.End(acktree.Outcome{Status: acktree.Failed, Err: errors.New("disk full")})
	fmt.Println(root.Finished(), root.Outcome().Err)
	// Output:
	// false
	// true disk full
}
