package pipeline_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

type gathered = topology.Gathered[int, int]

var gatherings = topology.NewChannel[gathered]("gathered")

func gatherInto(all map[int][]int) topology.Stage[gathered] {
	return topology.Consume("gather", gatherings, func(_ context.Context, m message.Message[gathered]) error {
		all[m.Payload.Parent] = m.Payload.Results
		return nil
	})
}

func TestScatterKeepsItsLimitAndTheOrderOfResults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, part := finite(20)
		var (
			mu            sync.Mutex
			running, most int
			all           = map[int][]int{}
		)
		count := func(d int) {
			mu.Lock()
			defer mu.Unlock()
			running += d
			most = max(most, running)
		}
		require.NoError(t, start(t, src.stage(), gatherInto(all), topology.Scatter("parts", in, gatherings, 8, upTo, func(_ context.Context, n int) (int, error) {
			count(1)
			defer count(-1)
			time.Sleep(time.Duration(20-n) * time.Millisecond)
			return n, nil
		}).Concurrency(4)).Wait())
		assert.Equal(t, 8, most)
		assert.Equal(t, 20, part.commit())
		for n := range 20 {
			assert.Equal(t, upTo(n), all[n])
		}
	})
}

func TestAFailedPartFailsItsParentAndARetryRepeatsOnlyWhatIsMissing(t *testing.T) {
	for name, fail := range map[string]func() error{"error": func() error { return errBoom }, "panic": func() error { panic(errBoom) }} {
		bubble(t, name, func(t *testing.T) {
			src, all := &fakeSource{}, map[int][]int{}
			var calls [3]atomic.Int32
			ready(t, src.stage(), gatherInto(all), topology.Scatter("parts", in, gatherings, 8, upTo, func(ctx context.Context, n int) (int, error) {
				switch calls[n].Add(1); n {
				case 1:
					time.Sleep(time.Second)
					return 0, fail()
				case 2:
					return 0, never(ctx, nil)
				}
				return n, nil
			}).Retry(topology.Backoff{}).Skip())
			part := src.assign(&partition{})
			part.deliver(3)
			settle()
			assert.Equal(t, []int32{1, 3, 3}, []int32{calls[0].Load(), calls[1].Load(), calls[2].Load()})
			assert.Equal(t, ack.Skipped, part.outcome(t, 0).Status)
			assert.ErrorContains(t, part.outcome(t, 0).Err, "part 2 of 3")
			assert.Empty(t, all)
		})
	}
}

func TestFlatMapCommitsAfterAllItsChildren(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, k := &fakeSource{}, &keeper{keeps: func(n int) bool { return n == 1500 }}
		ready(t, topology.Read("read", src, ints, mid), k.stage(),
			topology.FlatMap("split", mid, in, func(_ context.Context, n int) ([]int, error) { return upTo(n), nil }))
		part := src.assign(&partition{})
		part.deliver(0, 2000)
		settle()
		assert.Equal(t, []int{1, 2000}, []int{part.commit(), k.count()})
		k.ack(1500)
		assert.Equal(t, 2, part.commit())
	})
}

func TestFlatMapsChildrenAreMessagesOfTheirOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, _ := finite(1)
		var statuses []ack.Status
		require.NoError(t, start(t, src.stage(),
			topology.FlatMap("split", in, mid, func(context.Context, int) ([]int, error) { return upTo(2), nil }),
			topology.Map("same", mid, out, identity),
			topology.Consume("end", out, func(ctx context.Context, m msg) error {
				m.OnSettled(func(o ack.Outcome) { statuses = append(statuses, o.Status) })
				_, err := failOn(1, errBoom)(ctx, m.Payload)
				return err
			}).Skip()).Wait())
		assert.Equal(t, []ack.Status{ack.Succeeded, ack.Skipped}, statuses)
	})
}
