package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/metadata"
)

// maxUnconfirmed bounds a writer's asynchronous writes.
var maxUnconfirmed = Load{Count: 1 << 17, Bytes: 64 << 20}

// ticket is an asynchronous write, with all that is needed to repeat it. Tickets
// are reused, so a confirmation names one use of a ticket, and a stale one does nothing.
type ticket struct {
	id      atomic.Uint64 // of the confirmation that it waits for, or 0
	overdue atomic.Uint64 // under a timeout, the latest id; or landed, if that was confirmed too late
	writer  *writer
	next    *ticket
	size    int
	unconfirmed
}

const landed = math.MaxUint64

type unconfirmed struct {
	node  *acktree.Node
	meta  metadata.Set
	topic string
	value []byte
	order uint64
	*trouble
}

// trouble is the part of a ticket that only a failure or a failure policy needs.
type trouble struct {
	input any
	timer *time.Timer
	tries tries
	err   error
}

// ledger keeps a writer's tickets.
type ledger struct {
	// These belong to the worker.
	spare *ticket
	taken Load
	ids   uint64 // under the writer's lock

	returned atomic.Pointer[ticket] // a stack that the worker takes whole
	waiters  atomic.Int32
	changed  syncx.Signal
	troubled atomic.Bool // failed writes are being dealt with, so new ones wait
	closed   atomic.Bool
	repairs  *syncx.Serial[struct{}]
	lost     atomic.Int64 // writes that the worker passed and that failed in the end

	mu      sync.Mutex
	tickets []*ticket
	failed  []*ticket
}

// awaitRoom blocks the worker until it may write.
func (wr *writer) awaitRoom() {
	wr.latest.To = nil
	if wr.troubled.Load() || !wr.taken.below(maxUnconfirmed) {
		wr.await(func() bool {
			wr.reclaim()
			return !wr.troubled.Load() && wr.taken.below(maxUnconfirmed)
		})
	}
}

// awaitConfirmations blocks the worker until it has no ticket out.
func (wr *writer) awaitConfirmations() {
	wr.await(func() bool {
		wr.reclaim()
		return wr.taken.Count == 0
	})
}

func (wr *writer) await(cond func() bool) {
	wr.waiters.Add(1)
	defer wr.waiters.Add(-1)
	_ = wr.changed.Await(wr.stage.run.work, cond) // once that is done, every write is abandoned
}

func (l *ledger) notify() {
	if l.waiters.Load() > 0 {
		l.changed.Fire()
	}
}

func (l *ledger) reclaim() {
	for t := l.returned.Swap(nil); t != nil; {
		next := t.next
		l.taken = l.taken.minus(Load{1, t.size})
		t.next, l.spare, t = l.spare, t, next
	}
}

// later implements connector.Write.Later for the worker's attempt.
func (wr *writer) later() connector.Confirmation {
	if wr.latest.To != nil {
		return wr.latest
	}
	if !wr.pipelined {
		wr.pipelined = true
		wr.lock.Lock() // which send has not taken, and will release
	}
	if wr.spare == nil {
		wr.reclaim()
	}
	if wr.spare == nil {
		wr.grow()
	}
	t, w := wr.spare, wr.worker
	wr.spare, t.size = t.next, len(wr.write.Value)
	wr.taken = wr.taken.plus(Load{1, t.size})
	w.strand.node.Retain()
	t.unconfirmed = unconfirmed{w.strand.node, w.strand.meta, wr.write.Topic, wr.write.Value, wr.ids, nil}
	if p := &wr.stage.Policy; p.Timeout > 0 || w.tries.failures > 0 || p.needsInput(t.meta) {
		t.trouble = &trouble{input: w.input(), tries: tries{failures: w.tries.failures}}
	}
	wr.latest = wr.issue(t)
	return wr.latest
}

func (wr *writer) grow() {
	wr.mu.Lock()
	defer wr.mu.Unlock()
	fresh := make([]ticket, min(max(len(wr.tickets), 8), 1024))
	for i := range fresh {
		t := &fresh[i]
		t.writer, t.next, wr.spare = wr, wr.spare, t
		wr.tickets = append(wr.tickets, t)
	}
}

// issue opens a ticket.
func (wr *writer) issue(t *ticket) connector.Confirmation {
	wr.ids++
	c := connector.Confirmation{To: t, ID: wr.ids}
	if timeout := wr.stage.Policy.Timeout; timeout > 0 {
		opened := make(chan struct{})
		defer close(opened)
		t.overdue.Store(c.ID)
		t.timer = time.AfterFunc(timeout, func() {
			<-opened
			c.Done(wr.stage.timedOut(context.DeadlineExceeded))
		})
	}
	t.id.Store(c.ID)
	if wr.closed.Load() {
		wr.abandon(t)
	}
	return c
}

// Confirm completes the use of the ticket that id names.
func (t *ticket) Confirm(id uint64, err error) {
	wr := t.writer
	if err == nil {
		if t.close(id) {
			t.giveBack().Release()
		} else {
			t.overdue.CompareAndSwap(id, landed)
		}
		return
	}
	wr.mu.Lock()
	closed := t.close(id)
	if closed {
		t.trouble = cmp.Or(t.trouble, new(trouble))
		t.err, wr.failed = err, append(wr.failed, t)
	}
	start := closed && !wr.troubled.Swap(true)
	wr.mu.Unlock()
	if start {
		wr.repairs.Push(struct{}{})
	}
	wr.notify()
}

func (t *ticket) close(id uint64) bool {
	if id == 0 || !t.id.CompareAndSwap(id, 0) {
		return false
	}
	if t.trouble != nil && t.timer != nil {
		t.timer.Stop()
	}
	return true
}

// giveBack returns a closed ticket to the worker, and its hold to the caller.
func (t *ticket) giveBack() *acktree.Node {
	wr, node := t.writer, t.node
	t.unconfirmed = unconfirmed{}
	for {
		if t.next = wr.returned.Load(); wr.returned.CompareAndSwap(t.next, t) {
			break
		}
	}
	wr.notify()
	return node
}

// repair applies the failure policy to the writes that have failed. Those that
// are repeated go out in their first order, before any new write.
func (wr *writer) repair() {
	for done := false; !done; {
		if again := wr.triage(nil); len(again) > 0 {
			wr.repeat(again)
		}
		wr.mu.Lock()
		if done = len(wr.failed) == 0; done {
			wr.troubled.Store(false)
		}
		wr.mu.Unlock()
	}
	wr.stage.reportFor(wr, nil)
	wr.notify()
}

func (wr *writer) repeat(again []*ticket) {
	wr.lock.Lock()
	defer wr.lock.Unlock()
	for {
		for _, t := range wr.all() {
			wr.await(func() bool { return t.id.Load() == 0 })
		}
		if again = wr.triage(again); len(again) == 0 {
			return
		}
		syncx.Sleep(wr.stage.run.work, again[0].tries.wait)
		// To repeat a write that arrived late would put it behind those that followed it.
		for len(again) > 0 && again[0].overdue.Load() == landed && errors.Is(again[0].err, context.DeadlineExceeded) {
			again[0].giveBack().Release()
			again = again[1:]
		}
		for len(again) > 0 && !wr.hasFailed() {
			wr.resend(again[0])
			again = again[1:]
		}
	}
}

func (wr *writer) hasFailed() bool {
	wr.mu.Lock()
	defer wr.mu.Unlock()
	return len(wr.failed) > 0
}

// triage disposes of the failed writes that are not to be repeated, and adds the others to again.
func (wr *writer) triage(again []*ticket) []*ticket {
	wr.mu.Lock()
	failed := wr.failed
	wr.failed = nil
	wr.mu.Unlock()
	inOrder := func(a, b *ticket) int { return cmp.Compare(a.order, b.order) }
	slices.SortFunc(failed, inOrder)

	st := wr.stage
	for _, t := range failed {
		v := st.judge(t.node, &t.tries, t.err)
		if v == Retried {
			if st.counts[Retried].Add(1); unavailable(t.err) {
				st.reportFor(wr, t.err)
			}
			again = append(again, t)
			continue
		}
		f := failure{st.envelope(t.node, t.meta), t.input, t.tries.failures, t.err}
		t.giveBack()
		wr.lost.Add(1)
		st.dispose(v, f)
	}
	slices.SortFunc(again, inOrder)
	return again
}

func (wr *writer) resend(t *ticket) {
	st, ctx := wr.stage, wr.stage.run.work
	if t.node.Futile() || st.run.aborted() {
		wr.lost.Add(1)
		st.abandon(t.giveBack())
		return
	}
	if st.Policy.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, st.Policy.Timeout)
		defer cancel()
	}
	w := &connector.Write{Topic: t.topic, Value: t.value, Envelope: st.envelope(t.node, t.meta)}
	c, async := wr.issue(t), false
	w.Later = func() connector.Confirmation {
		async = true
		return c
	}
	if err := safely(func() error { return wr.out.Write(ctx, w) }); err != nil || !async {
		c.Done(err)
	}
}

func (l *ledger) all() []*ticket {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tickets
}

func (wr *writer) abandon(t *ticket) {
	if t.close(t.id.Load()) {
		wr.lost.Add(1)
		wr.stage.abandon(t.giveBack())
	}
}

func (wr *writer) each(visit func(acktree.Position, Holding)) {
	for _, t := range wr.all() {
		visit(acktree.PeekPosition(&t.node), Unconfirmed)
	}
}

func (wr *writer) count(s *Stats) {
	open := 0
	wr.each(func(p acktree.Position, _ Holding) {
		if p != (acktree.Position{}) {
			open++
		}
	})
	s.Pending += open
	s.Succeeded -= int64(open) + wr.lost.Load()
}

// purge does nothing: a write that is on its way cannot be called back.
func (*writer) purge() {}

func (wr *writer) close() {
	wr.closed.Store(true)
	for _, t := range wr.all() {
		wr.abandon(t)
	}
}
