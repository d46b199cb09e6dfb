package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/message"
)

// worker is a stage on one strand. It takes each message through the attempts
// that the failure policy allows.
type worker struct {
	id                         int
	received, passed, filtered int // read by others with syncx.Peek
	ctx                        context.Context
	strand                     *strand
	stage                      *stage

	// An operator may set these.
	finish  func(err error) error       // runs after each attempt, also one that panicked
	giveUp  func(Verdict, failure) bool // may take over a message that has a final verdict
	discard func()                      // undoes an attempt that has failed

	try          func()     // attempts the message in hand until there is a final verdict
	input        func() any // boxes the payload of the message in hand
	inputPointer any
	spent        tries // of the message before, for a batch whose parts go on
	tries        tries
	earlier      int // attempts on the message in hand
	attempt

	attemptCtx context.Context
	cancel     context.CancelFunc
}

func (st *stage) newWorker(s *strand) *worker {
	w := &worker{id: len(st.run.workers), ctx: st.run.work, strand: s, stage: st}
	w.bindHooks()
	st.run.workers = append(st.run.workers, w)
	st.workers = append(st.workers, w)
	return w
}

// envelope returns the envelope of the message in hand.
func (w *worker) envelope() message.Envelope { return w.stage.envelope(w.strand.node, w.strand.meta) }

// attempts returns the step of an operator: call makes one attempt, and then takes
// over the message when one has succeeded.
func attempts[I, O any](w *worker, call func(context.Context, I) (O, error), then func(O)) func(I) {
	var input I
	s, id, ctx := w.strand, w.id, w.ctx
	w.input, w.inputPointer = func() any { return input }, &input
	w.try = func() {
		for v := Retried; v == Retried; {
			var out O
			err := w.begin()
			if err == nil {
				out, err = call(w.callCtx, input)
			}
			if v = w.end(err); v == Passed {
				then(out)
			}
		}
	}

	p := w.stage.Policy
	if p.Timeout > 0 || w.finish != nil || w.giveUp != nil {
		return func(in I) {
			s.at, input = id, in
			w.received++
			w.try()
		}
	}
	// In these two, a first attempt that succeeds is all inline.
	if len(w.calls) > 0 {
		return func(in I) {
			s.at, input = id, in
			w.received++
			err := w.before()
			if err == nil {
				var out O
				if out, err = call(w.callCtx, in); err == nil {
					w.after()
					w.passed++
					then(out)
					return
				}
			}
			if w.end(err) == Retried {
				w.try()
			}
		}
	}
	keep := p.repeats() || p.Action == DeadLetter // the input is needed after a panic
	return func(in I) {
		s.at = id
		if w.received++; keep {
			input = in
		}
		out, err := call(ctx, in)
		if err == nil {
			w.passed++
			then(out)
		} else if input = in; w.end(err) == Retried {
			w.try()
		}
	}
}

// begin starts an attempt, which goes on only if it returns nil.
func (w *worker) begin() error {
	if timeout := w.stage.Policy.Timeout; timeout > 0 {
		w.attemptCtx, w.cancel = context.WithTimeout(w.ctx, timeout)
		w.callCtx, w.touched = w.attemptCtx, true
	}
	return w.before()
}

// end judges an attempt and acts on the verdict. After Retried it has waited for
// the next attempt; after Passed the message is still in hand; else it is gone.
func (w *worker) end(err error) Verdict {
	if w.cancel != nil {
		err = w.stage.overran(w.attemptCtx, err)
		w.cancel()
		w.cancel = nil
	}
	if w.finish != nil {
		err = w.finish(err)
	}
	switch err {
	case nil:
		if len(w.calls) > 0 {
			w.after()
		}
		w.passed++
		w.forget()
		return Passed
	case errFiltered: //nolint:errorlint // never wrapped, and this is the hot path
		w.conclude(Filtered, nil)
		w.filtered++
		w.forget()
		w.strand.node.Release()
		return Filtered
	}
	return w.failed(err)
}

func (w *worker) failed(err error) Verdict {
	st, node := w.stage, w.strand.node
	if w.write != nil {
		w.write.Withdraw()
		w.write = nil
	}
	if w.discard != nil {
		w.discard()
	}
	v := st.judge(node, &w.tries, err)
	if w.conclude(v, err); v == Retried {
		w.earlier++
		st.counts[Retried].Add(1)
		if unavailable(err) {
			st.reportFor(w, err)
		}
		if st.pause(node, w.tries.wait) {
			return Retried
		}
		v = Abandoned
	}
	f := failure{w.envelope(), w.input(), w.tries.failures, err}
	w.forget()
	if w.giveUp == nil || !w.giveUp(v, f) {
		st.dispose(v, f)
	}
	return v
}

// forget clears the history of the message in hand.
func (w *worker) forget() {
	if w.tries.outages > 0 {
		w.stage.reportFor(w, nil)
	}
	w.spent, w.tries, w.earlier = w.tries, tries{}, 0
}

// overran returns the error of an attempt, which has failed if its time is up,
// whatever it returned. The message is not to blame if the connector reports an outage.
func (st *stage) overran(attempt context.Context, err error) error {
	if !errors.Is(attempt.Err(), context.DeadlineExceeded) {
		return err
	}
	if err == nil || errors.Is(err, errFiltered) {
		err = context.DeadlineExceeded
	}
	err = fmt.Errorf("timed out after %v: %w", st.Policy.Timeout, err)
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.outages[st] != nil {
		return ack.Unavailable(err)
	}
	return err
}
