package engine

import (
	"slices"
	"sync"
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
	push(item[T])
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
	if it.node.Futile() || st.run.aborted() {
		st.abandon(it.node)
	} else {
		deliver(s, step, it.node, it.meta, it.payload)
	}
}

// line is the queue of a stage with one worker, who takes all that has arrived at
// once. So the lock is seldom contended, and no message waits for others.
type line[T any] struct {
	stage *stage
	size  func(T) int

	mu                sync.Mutex
	notEmpty, notFull sync.Cond
	limit             bound // half for each of the two lists
	arrived           []item[T]
	bytes             int
	closed, asleep    bool
	taken             []item[T]

	_    [64]byte
	done int // how many of taken the worker is through with; read with syncx.Peek
}

func newLine[T any](st *stage, limit bound) *line[T] {
	q := &line[T]{stage: st, size: sizer[T](), limit: limit}
	q.notEmpty.L, q.notFull.L = &q.mu, &q.mu
	return q
}

func (q *line[T]) push(it item[T]) {
	size := q.size(it.payload)
	q.mu.Lock()
	for !(Load{2 * len(q.arrived), 2 * q.bytes}).below(q.limit.Load) && !q.closed {
		q.notFull.Wait()
	}
	if q.closed {
		q.mu.Unlock()
		q.stage.abandon(it.node)
		return
	}
	q.arrived, q.bytes = append(q.arrived, it), q.bytes+size
	wake := q.asleep
	q.asleep = false
	q.mu.Unlock()
	if wake {
		q.notEmpty.Signal()
	}
}

func (q *line[T]) serve(s *strand, step func(T)) {
	for taken := q.take(); len(taken) > 0; taken = q.take() {
		for i := range taken {
			taken[i].run(q.stage, s, step)
			q.done = i + 1
		}
	}
}

func (q *line[T]) take() []item[T] {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.limit.note(len(q.taken))
	clear(q.taken)
	q.taken, q.done = q.taken[:0], 0
	for len(q.arrived) == 0 && !q.closed {
		q.asleep = true
		q.notEmpty.Wait()
	}
	q.taken, q.arrived, q.bytes = q.arrived, q.taken, 0
	q.notFull.Broadcast()
	return q.taken
}

// waiting returns what the worker has taken and not begun.
func (q *line[T]) waiting() []item[T] { return q.taken[min(syncx.Peek(&q.done)+1, len(q.taken)):] }

func (q *line[T]) each(visit func(acktree.Position, Holding)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, items := range [][]item[T]{q.waiting(), q.arrived} {
		for i := range items {
			visit(items[i].node.Position(), Queued)
		}
	}
}

func (q *line[T]) count(s *Stats) {
	q.mu.Lock()
	defer q.mu.Unlock()
	s.Queued += len(q.waiting()) + len(q.arrived)
}

func (q *line[T]) purge() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.arrived = slices.DeleteFunc(q.arrived, func(it item[T]) bool {
		drop := q.closed || it.node.Futile()
		if drop {
			q.bytes -= q.size(it.payload)
			q.stage.abandon(it.node)
		}
		return drop
	})
	q.notFull.Broadcast()
}

func (q *line[T]) close() {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.purge()
	q.notEmpty.Broadcast()
}
