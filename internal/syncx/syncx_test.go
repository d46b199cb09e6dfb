package syncx_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/syncx"
)

func TestASignalReleasesAllItsWaitersOnlyOnceTheirConditionHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			s        syncx.Signal
			ready    atomic.Bool
			released atomic.Int32
		)
		for range 3 {
			go func() {
				assert.NoError(t, s.Await(t.Context(), ready.Load))
				released.Add(1)
			}()
		}
		for _, want := range []int32{0, 3} {
			synctest.Wait()
			ready.Store(want > 0)
			s.Fire()
			synctest.Wait()
			assert.Equal(t, want, released.Load())
		}
	})
}

func TestAWaitThatIsGivenUpReturnsTheCause(t *testing.T) {
	cause := errors.New("stop")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	var s syncx.Signal
	assert.ErrorIs(t, s.Await(ctx, func() bool { return false }), cause)
	assert.NoError(t, s.Await(ctx, func() bool { return true }))
}

func TestABellRemembersOneRing(t *testing.T) {
	b := syncx.NewBell()
	b.Ring()
	b.Ring()
	assert.Len(t, b, 1)
}

func TestAGroupMayGrowWhileItIsAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g syncx.Group
		done := false
		g.Go(func() {
			time.Sleep(time.Second)
			g.Go(func() {
				time.Sleep(time.Second)
				done = true
			})
		})
		require.NoError(t, g.Wait(t.Context()))
		assert.True(t, done)
	})
}

func TestASerialHandlesEachPushersItemsInOrderAndOneAtATime(t *testing.T) {
	var (
		g    syncx.Group
		next [4]int
	)
	s := syncx.NewSerial(&g, func(item [2]int) {
		if next[item[0]] == item[1] {
			next[item[0]]++
		}
	})
	for pusher := range next {
		g.Go(func() {
			for i := range 5000 {
				s.Push([2]int{pusher, i})
			}
		})
	}
	require.NoError(t, g.Wait(t.Context()))
	assert.Equal(t, [4]int{5000, 5000, 5000, 5000}, next)
	assert.False(t, s.Busy())
}

func TestALockIsPassedOnInTheOrderOfAsking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			l     = syncx.NewLock()
			wg    sync.WaitGroup
			order []int
		)
		l.Lock()
		for i := range 4 {
			wg.Go(func() {
				l.Lock()
				defer l.Unlock()
				order = append(order, i)
			})
			synctest.Wait()
		}
		l.Unlock()
		wg.Wait()
		assert.Equal(t, []int{0, 1, 2, 3}, order)
	})
}

func TestASleepReportsWhetherItRanItsCourse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		assert.True(t, syncx.Sleep(ctx, time.Second))
		assert.False(t, syncx.Sleep(ctx, time.Hour))
	})
}

func ExampleSerial() {
	var g syncx.Group
	s := syncx.NewSerial(&g, func(word string) { fmt.Println(word) })
	s.Push("first")
	s.Push("second")
	_ = g.Wait(context.Background())
	// Output:
	// first
	// second
}
