package schemas

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/ack"
)

func TestCacheLoadsOnceAndOutlivesACallerWhoGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var loads atomic.Int32
		release := make(chan struct{})
		c := newCache(1, func(ctx context.Context, key int) (int, error) {
			loads.Add(1)
			select {
			case <-release:
				return key, nil
			case <-ctx.Done():
				return 0, ack.Unavailable(ctx.Err())
			}
		})
		impatient, cancel := context.WithCancel(t.Context())
		for range 2 {
			go func() {
				_, err := c.get(impatient, 7)
				assert.True(t, ack.IsUnavailable(err))
			}()
		}
		synctest.Wait()
		for range 20 {
			go func() {
				value, err := c.get(t.Context(), 7)
				assert.NoError(t, err)
				assert.Equal(t, 7, value)
			}()
		}
		synctest.Wait()
		assert.EqualValues(t, 1, loads.Load())

		cancel()
		synctest.Wait()
		loaded := loads.Load()
		assert.Greater(t, loaded, int32(1))
		close(release)
		synctest.Wait()
		assert.Equal(t, loaded, loads.Load())
	})
}

func TestCacheForgetsWhatWasUsedLongestAgo(t *testing.T) {
	var loaded []int
	c := newCache(2, func(_ context.Context, key int) (int, error) {
		loaded = append(loaded, key)
		return key, nil
	})
	for _, key := range []int{1, 2, 1, 3, 1, 2} {
		_, err := c.get(t.Context(), key)
		assert.NoError(t, err)
	}
	assert.Equal(t, []int{1, 2, 3, 2}, loaded)
}
