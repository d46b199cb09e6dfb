package engine

import (
	"time"

	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/metadata"
)

// The bounds of a queue, unless its stage sets another count.
const (
	defaultBuffer   = 1024
	bufferPerWorker = 16
	bufferBytes     = 16 << 20
)

// bound is the limit of a queue. Between a floor and a ceiling its count follows
// what the stage does in a second, so that a slow stage can still be drained.
type bound struct {
	Load
	floor, ceiling int
	done           int
	since          time.Time
}

func fixedBound(l Load) bound { return bound{Load: l, floor: l.Count, ceiling: l.Count} }

func (st *stage) bufferBound() bound {
	if st.Buffer > 0 {
		return fixedBound(Load{st.Buffer, bufferBytes})
	}
	floor := bufferPerWorker * max(st.Concurrency, 1)
	return bound{Load{floor, bufferBytes}, floor, max(floor, defaultBuffer), 0, time.Now()}
}

// note counts messages that the stage has finished.
func (b *bound) note(done int) {
	if b.done += done; b.floor == b.ceiling || b.done < b.Count/2 {
		return
	}
	now := time.Now()
	perSecond := float64(b.done) / now.Sub(b.since).Seconds()
	b.Count, b.done, b.since = max(b.floor, int(min(perSecond, float64(b.ceiling)))), 0, now
}

// item is a message in a queue.
type item[T any] struct {
	node    *acktree.Node
	meta    metadata.Set
	payload T
}

// queue is a goroutine boundary.
type queue[T any] interface {
	holder
	// push blocks while the queue is full.
	push(*acktree.Node, metadata.Set, T)
	// serve runs one worker until the queue is closed.
	serve(s *strand, step func(T))
}

// startQueue gives a stage its queue, and workers that start with the run.
func startQueue[T any](st *stage, limit bound, build func(*worker) func(T)) queue[T] {
	workers := max(st.Concurrency, 1)
	var q queue[T]
	if workers == 1 {
		q = newLine[T](st, limit)
	} else {
		q = newPool[T](st, limit)
	}
	st.holders = append(st.holders, q)
	for range workers {
		s := st.run.newStrand()
		step := build(st.newWorker(s))
		st.run.tasks = append(st.run.tasks, func() { q.serve(s, step) })
	}
	return q
}

// sizer returns how to weigh a payload. One whose size is unknown weighs nothing
// here, but the record it came from still counts against its source's limit.
func sizer[T any]() func(T) int {
	for _, f := range []any{func(b []byte) int { return len(b) }, func(s string) int { return len(s) }} {
		if size, ok := f.(func(T) int); ok {
			return size
		}
	}
	return func(T) int { return 0 }
}

// run hands on a message that has waited in st, unless it has become futile.
func (it *item[T]) run(st *stage, s *strand, step func(T)) {
	if !st.abandonIfFutile(it.node) {
		deliver(s, step, it.node, it.meta, it.payload)
	}
}

// line is the queue of a stage with one worker.
type line[T any] struct {
	buffer[item[T]]
	size func(T) int

	_    [64]byte
	done int // how many of those taken the worker is through with; read with syncx.Peek
}

func newLine[T any](st *stage, limit bound) *line[T] {
	q := &line[T]{size: sizer[T]()}
	q.init(st, limit, func(it *item[T]) (*acktree.Node, int) { return it.node, q.size(it.payload) })
	return q
}

func (q *line[T]) push(node *acktree.Node, meta metadata.Set, payload T) {
	if it := q.reserve(node, q.size(payload)); it != nil {
		it.node, it.meta, it.payload = node, meta, payload
		q.publish()
	}
}

func (q *line[T]) serve(s *strand, step func(T)) {
	for taken := q.take(0); len(taken) > 0; taken = q.take(0) {
		for i := range taken {
			q.done = i
			taken[i].run(q.owner, s, step)
		}
	}
}

func (q *line[T]) each(visit func(acktree.Position, Holding)) {
	q.buffer.each(syncx.Peek(&q.done)+1, func(p acktree.Position) { visit(p, Queued) })
}

func (q *line[T]) count(s *Stats) { s.Queued += q.length(syncx.Peek(&q.done) + 1) }
