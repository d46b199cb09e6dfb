package engine

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/syncx"
)

// rateSlack is how far a rate limit catches up, since timers are never on time.
const rateSlack = 5 * time.Millisecond

// RateLimit declares a stage that spaces messages out.
func RateLimit[T any](name string, in, out Channel, count int, per time.Duration) Node {
	n := operator[T](name, KindPace, in, []Channel{out}, nil)
	n.bind = func(st *stage) func(*strand, int) any {
		var (
			mu   sync.Mutex
			next time.Time
		)
		interval := (per + time.Duration(count) - 1) / time.Duration(count)
		reserve := func() time.Duration {
			mu.Lock()
			defer mu.Unlock()
			now := time.Now()
			if now.Sub(next) > rateSlack {
				next = now
			}
			wait := next.Sub(now)
			next = next.Add(interval)
			return wait
		}
		return withInput(func(w *worker) func(T) {
			return attempts(w, func(_ context.Context, payload T) (T, error) {
				if wait := reserve(); wait > 0 && !st.waitOut(w.strand.node, wait) {
					return payload, errGivenBack
				}
				return payload, nil
			}, output[T](w, 0))
		})(st)
	}
	n.Policy.Timeout = -1
	return n
}

// waitOut waits on purpose. It reports false if the message is to be given back
// instead, which it then makes futile, so that no later one overtakes it.
func (st *stage) waitOut(node *acktree.Node, d time.Duration) bool {
	ctx, cancel := context.WithTimeout(st.run.work, d)
	defer cancel()
	if st.run.futile.Await(ctx, func() bool { return node.Futile() || st.run.leaving(node) }) != nil && !st.run.aborted() {
		return true
	}
	st.run.cutLeaving(node)
	return false
}

func (r *Run) cutLeaving(node *acktree.Node) {
	for root := range node.Roots(nil) {
		if r.leaving(root) {
			root.CutHome()
		}
	}
}

// Delay declares a stage that passes each message on a fixed time after it came.
func Delay[T any](name string, in, out Channel, d time.Duration) Node {
	n := Node{Name: name, Kind: KindPace, In: []Channel{in}, Out: []Channel{out}, Payload: reflect.TypeFor[T]()}
	n.bind = func(st *stage) func(*strand, int) any {
		q, size := &delayed[T]{}, sizer[T]()
		limit := fixedBound(DefaultInFlight.plus(DefaultInFlight))
		if st.Buffer > 0 {
			limit = st.bufferBound()
		}
		q.init(st, limit, func(it *dueItem[T]) (*acktree.Node, int) { return it.node, size(it.payload) })
		w := st.newWorker(st.run.newStrand())
		step := attempts(w, func(_ context.Context, payload T) (T, error) { return payload, nil }, output[T](w, 0))
		st.holders = append(st.holders, q)
		st.run.releasers = append(st.run.releasers, q.giveBack, q.purge)
		st.run.tasks = append(st.run.tasks, func() { q.serve(w.strand, step) })
		return func(s *strand, _ int) any {
			return func(payload T) {
				if it := q.reserve(s.node, size(payload)); it != nil {
					*it = dueItem[T]{item: item[T]{s.node, s.meta, payload}, due: time.Now().Add(d)}
					if d > 0 && st.run.leaving(s.node) {
						q.drop(it)
					}
					q.publish()
				}
			}
		}
	}
	return n
}

type dueItem[T any] struct {
	item[T]
	due time.Time
	// claimed is set, under the lock, by whoever takes over the hold.
	claimed bool
}

// delayed is the queue of a delay stage.
type delayed[T any] struct {
	buffer[dueItem[T]]
	done int // read with syncx.Peek
}

func (q *delayed[T]) serve(s *strand, step func(T)) {
	for taken := q.take(0); len(taken) > 0; taken = q.take(0) {
		for i := range taken {
			it := &taken[i]
			q.done = i
			q.mu.Lock()
			gone := it.claimed
			it.claimed = true
			q.mu.Unlock()
			if gone {
				continue
			}
			if wait := time.Until(it.due); wait > 0 && !q.owner.waitOut(it.node, wait) {
				q.owner.abandon(it.node)
			} else {
				it.run(q.owner, s, step)
			}
		}
	}
}

// giveBack abandons the messages that a stop or a revocation waits for, also
// behind one of another partition whose delay goes on.
func (q *delayed[T]) giveBack() {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	for _, list := range [][]dueItem[T]{q.taken, q.arrived} {
		for i := range list {
			if it := &list[i]; !it.claimed && it.due.After(now) && q.owner.run.leaving(it.node) {
				q.drop(it)
			}
		}
	}
}

func (q *delayed[T]) drop(it *dueItem[T]) {
	it.claimed = true
	q.owner.run.cutLeaving(it.node)
	q.owner.abandon(it.node)
}

// purge spares the holds of the messages that were given back: they have none left.
func (q *delayed[T]) purge() {
	q.sift(func(it *dueItem[T]) bool { return it.claimed })
}

func (q *delayed[T]) close() {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.purge()
	q.notEmpty.Broadcast()
}

func (q *delayed[T]) each(visit func(acktree.Position, Holding)) {
	q.buffer.each(syncx.Peek(&q.done), func(p acktree.Position) { visit(p, Collected) })
}

func (q *delayed[T]) count(s *Stats) { s.Queued += q.length(syncx.Peek(&q.done)) }
