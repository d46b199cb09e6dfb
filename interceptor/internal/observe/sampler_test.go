package observe

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestSamplerThinsOutAFloodAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s Sampler
		defer s.Reset()
		number, odd := 0, 0
		offer := func(n int) (taken int) {
			for range n {
				if number++; s.Take(number) {
					taken, odd = taken+1, odd+number%2
				}
			}
			return taken
		}
		assert.Equal(t, quota, offer(quota))
		assert.InDelta(t, 9*quota, offer(1_000_000), quota)
		assert.InDelta(t, 5*quota, odd, quota, "the sample has no stride")

		time.Sleep(window)
		synctest.Wait()
		assert.Equal(t, quota, offer(quota))
	})
}
