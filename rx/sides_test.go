package rx_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reactivex/rxgo/v2"
	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/rx"
)

func TestTheStageWaitsForAnObserverThatAnotherStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var saved atomic.Int32
		save := func(any) {
			time.Sleep(time.Second)
			saved.Add(1)
		}
		run(t, rx.Process("save", in, out, onWords(func(o obs) rxgo.Iterable {
			o.WindowWithCount(3).DoOnNext(func(window any) {
				time.Sleep(time.Second)
				window.(obs).DoOnNext(save)
			})
			return o
		})), values("a b c"))
		assert.EqualValues(t, 3, saved.Load(), "the input was committed with items unsaved")
	})
}
