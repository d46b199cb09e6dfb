package pipeline_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// TestRandomTopologiesAgreeWithTheModel runs each random plan fused and unfused.
// Both must give the model's outcomes, so they give the same.
func TestRandomTopologiesAgreeWithTheModel(t *testing.T) {
	seeds := uint64(500)
	if testing.Short() {
		seeds = 50
	}
	for seed := range seeds {
		p := newPlan(seed)
		for _, unfused := range []bool{false, true} {
			t.Run(fmt.Sprintf("seed=%d/unfused=%t", seed, unfused), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { newTrial(t, p, unfused).run() })
			})
		}
	}
}

// trial is one run of a plan.
type trial struct {
	*plan
	t       *testing.T
	unfused bool
	want    []expectation // by root

	mu       sync.Mutex
	attempts map[[2]int]int
	done     map[work]int

	extra []topology.AnyStage // of the steps that take several stages
}

func newTrial(t *testing.T, p *plan, unfused bool) *trial {
	tr := &trial{plan: p, t: t, unfused: unfused, attempts: map[[2]int]int{}, done: map[work]int{}}
	for root := range p.roots {
		tr.want = append(tr.want, p.expect(root))
	}
	return tr
}

func (tr *trial) run() {
	t := tr.t
	src, parts := &checkpointing{}, make([]*partition, tr.partitions)
	rootAt := func(part, offset int) int { return offset*tr.partitions + part }
	for i := range parts {
		checked, finished, limit := 0, 0, int64(math.MaxInt64)
		check := func() {
			for ; checked < finished && int64(checked) < limit; checked++ {
				tr.checkDone(rootAt(i, checked))
			}
		}
		parts[i] = &partition{id: int32(i), key: func(n int) []byte { return []byte{byte(rootOf(n) % 5)} }, onCommit: func(offset int) {
			assert.Greater(t, offset, finished, "commits only rise")
			finished = offset
			check()
		}, onLimit: func(offset int64, _ string) {
			limit = offset
			check()
		}}
	}
	next := 0
	src.read = func(context.Context) error {
		if next == 0 {
			for _, p := range parts {
				src.assign(p)
			}
		}
		batches := make([][]int, len(parts))
		for end := min(next+7, tr.roots); next < end; next++ {
			batches[next%len(parts)] = append(batches[next%len(parts)], rootValue(next))
		}
		for i, b := range batches {
			parts[i].deliver(b...)
		}
		if next == tr.roots {
			return io.EOF
		}
		return nil
	}

	p := start(t, tr.stages(src)...)
	select {
	case <-p.Done():
	case <-time.After(time.Hour):
		p.Stop()
		require.Fail(t, "the pipeline hangs", "%v\n%+v\n%v", p.Wait(), p.Stats(), tr.plan)
	}

	failed := false
	for i, part := range parts {
		good := 0 // the records before the partition's first failure
		for rootAt(i, good) < tr.roots && tr.want[rootAt(i, good)].status != ack.Failed {
			good++
		}
		failed = failed || good < (tr.roots-i+tr.partitions-1)/tr.partitions
		if p.Wait() == nil || len(parts) == 1 && !tr.givesBack() {
			assert.Equal(t, good, part.commit(), "the commit of partition %d\n%v", i, tr.plan)
		}
		assert.LessOrEqual(t, part.commit(), good)
		for offset := range part.commit() {
			assert.Equal(t, tr.want[rootAt(i, offset)].status, part.outcome(t, offset).Status, "root %d\n%v", rootAt(i, offset), tr.plan)
		}
		for offset := range part.outcomes {
			part.outcome(t, offset)
		}
	}
	if failed {
		var stageErr *ack.StageError
		assert.ErrorAs(t, p.Wait(), &stageErr)
		assert.NotContains(t, p.Wait().Error(), "did not finish")
		return
	}
	require.NoError(t, p.Wait())
	want := map[work]int{}
	for _, e := range tr.want {
		for w, n := range e.work {
			want[w] += n
		}
	}
	assert.Equal(t, want, tr.done, "all the work is done, once")
}

func (tr *trial) checkDone(root int) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for w, n := range tr.want[root].work {
		assert.GreaterOrEqual(tr.t, tr.done[w], n, "root %d was committed before %+v\n%v", root, w, tr.plan)
	}
}

func (tr *trial) finish(w work) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.done[w]++
}

// attempt plays one attempt of a step on a value.
func (tr *trial) attempt(ctx context.Context, s *step, v int, running *atomic.Int32) error {
	defer running.Add(-1)
	assert.LessOrEqual(tr.t, int(running.Add(1)), s.concurrency, "concurrent calls of step %d", s.id)
	if d := tr.delay(s, v); d > 0 {
		time.Sleep(d)
	}
	return tr.misbehave(ctx, s, v, true)
}

func (tr *trial) misbehave(ctx context.Context, s *step, v int, inCall bool) error {
	f := tr.fate(s, v)
	tr.mu.Lock()
	tr.attempts[[2]int{s.id, v}]++
	n := tr.attempts[[2]int{s.id, v}]
	tr.mu.Unlock()
	switch {
	case n > f.times:
		return nil
	case f.how == outage:
		return errDown
	case f.how == permanent:
		return ack.Permanent(errBoom)
	case f.how == panics && inCall:
		panic(errBoom)
	case f.how == overruns && inCall && s.timeout:
		<-ctx.Done()
		return nil
	}
	return errBoom
}

func (tr *trial) stages(src connector.Source) []topology.AnyStage {
	channels := make([]topology.Channel[int], len(tr.broadcast))
	for i, broadcast := range tr.broadcast {
		if channels[i] = topology.NewChannel[int](fmt.Sprint("c", i)); broadcast {
			channels[i] = topology.NewBroadcast[int](fmt.Sprint("c", i))
		}
	}
	letters := &fakeSink{flight: takes(time.Millisecond), write: func(_ context.Context, w *connector.Write) error {
		r := recordOf(w)
		tr.finish(work{"letter", number([]byte(header(r, topology.HeaderStage))), number(r.Value)})
		return nil
	}}
	tr.t.Cleanup(func() { time.Sleep(time.Second) }) // the timers of abandoned work

	all := []topology.AnyStage{topology.Read("read", src, ints, channels[0]).InFlight(tr.inFlight, 0)}
	for _, s := range tr.steps {
		stage := tr.stage(s, channels).Concurrency(s.concurrency).Retry(topology.Backoff{Attempts: s.attempts, Initial: time.Millisecond})
		if s.timeout {
			stage = stage.Timeout(time.Second)
		}
		if tr.unfused {
			stage = stage.Buffer(1 + s.id%4)
		}
		switch s.onFailure {
		case ack.Skipped:
			stage = stage.Skip()
		case ack.DeadLettered:
			stage = stage.DeadLetter(letters)
		default:
		}
		all = append(all, stage)
	}
	return append(all, tr.extra...)
}

func (tr *trial) stage(s *step, channels []topology.Channel[int]) topology.Stage[int] {
	name, in, running := fmt.Sprint(s.id), channels[s.in], new(atomic.Int32)
	to := func(i int) topology.Channel[int] { return channels[s.out[i]] }
	later := func(v int, f func()) { time.AfterFunc(tr.delay(s, v+1)+time.Microsecond, f) }

	switch s.kind {
	case mapStep:
		return topology.Map(name, in, to(0), func(ctx context.Context, v int) (int, error) {
			return derive(s, v, 0), tr.attempt(ctx, s, v, running)
		})
	case childStep:
		return topology.MapMessage(name, in, to(0), func(ctx context.Context, m msg) (msg, error) {
			return message.Child(m, derive(s, m.Payload, 0)), tr.attempt(ctx, s, m.Payload, running)
		})
	case filterStep:
		return topology.Filter(name, in, to(0), func(m msg) bool { return tr.choice(s, m.Payload, 4) > 0 })
	case routeStep:
		return topology.Route(name, in, topology.When(func(m msg) bool { return tr.choice(s, m.Payload, 2) == 0 }, to(0)), topology.Otherwise(to(1)))
	case splitStep:
		return topology.Process(name, in, to(0), func(ctx context.Context, m msg, out message.Emitter[int]) error {
			for i := range tr.choice(s, m.Payload, 4) {
				v := derive(s, m.Payload, i)
				forms := []msg{message.Child(m, v), message.New(v), message.WithPayload(m, v)}
				if err := topology.To(to(i%2), out).Emit(ctx, forms[(i+s.id)%len(forms)]); err != nil {
					return err
				}
			}
			return tr.attempt(ctx, s, m.Payload, running)
		}).AlsoTo(to(1))
	case lateStep:
		return topology.Process(name, in, to(0), func(_ context.Context, m msg, out message.Emitter[int]) error {
			staged := m.StageAck()
			later(m.Payload, func() {
				if tr.fate(s, m.Payload).how == permanent {
					staged.Nack(errBoom)
					return
				}
				assert.NoError(tr.t, out.Via(staged).Emit(context.Background(), message.New(derive(s, m.Payload, 0))))
				staged.Ack()
				staged.Ack()
			})
			return nil
		})
	case consumeStep:
		return topology.Consume(name, in, func(ctx context.Context, m msg) error {
			err := tr.attempt(ctx, s, m.Payload, running)
			if err == nil && ctx.Err() == nil {
				tr.finish(work{"end", s.id, m.Payload})
			}
			return err
		})
	case writeStep:
		return topology.Write(name, in, ints, &fakeSink{flight: takes(2 * time.Millisecond), write: func(ctx context.Context, w *connector.Write) error {
			v := number(w.Value)
			err := tr.misbehave(ctx, s, v, false)
			if err == nil {
				tr.finish(work{"end", s.id, v})
			}
			return err
		}})
	default:
		return tr.holdingStage(s, in, to)
	}
}

func (p *plan) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d roots, %d partitions, %d in flight, broadcasts %v\n", p.roots, p.partitions, p.inFlight, p.broadcast)
	for _, s := range p.steps {
		fmt.Fprintf(&b, "  %+v\n", *s)
	}
	return b.String()
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }
