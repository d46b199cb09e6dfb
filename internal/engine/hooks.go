package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// Hooks is one interceptor on one node. Package interceptor documents it.
type Hooks struct {
	Before func(*Call) error
	After  func(*Call)
	Start  func(stats func() Stats) (stop func())
}

// Call is an attempt as one interceptor sees it. A worker has one for each, and reuses it.
type Call struct {
	before func(*Call) error
	after  func(*Call)
	w      *worker
	state  any
}

// attempt is what the interceptors of a worker share.
type attempt struct {
	calls   []Call
	entered int // how many of them have had their Before
	touched bool
	callCtx context.Context
	verdict Verdict
	err     error

	timed      bool
	began      time.Time
	downstream time.Duration // spent in fused stages during the call
	took       time.Duration
	write      *acktree.Node // stands for a pipelined write, if an interceptor waits for it
	pipelined  bool
}

func (w *worker) bindHooks() {
	w.callCtx = w.ctx
	for _, h := range w.stage.Hooks {
		if h.Before != nil || h.After != nil {
			w.calls = append(w.calls, Call{before: h.Before, after: h.After, w: w})
		}
	}
}

// before runs the Before hooks in order, up to the first that fails.
func (w *worker) before() error {
	for i := range w.calls {
		if c := &w.calls[i]; c.before != nil {
			if err := c.before(c); err != nil {
				return err
			}
		}
		w.entered = i + 1
	}
	return nil
}

// after runs the After hooks in reverse. If one panics, the next call goes on with the rest.
func (w *worker) after() {
	if w.timed {
		w.took = time.Since(w.began) - w.downstream
	}
	for w.entered > 0 {
		w.entered--
		if c := &w.calls[w.entered]; c.after != nil {
			c.after(c)
		}
	}
	if w.touched {
		w.touched, w.timed, w.downstream, w.took = false, false, 0, 0
		w.callCtx, w.verdict, w.err = w.ctx, Passed, nil
		for i := range w.calls {
			w.calls[i].state = nil
		}
	}
}

// conclude tells the After hooks of a verdict other than Passed.
func (w *worker) conclude(v Verdict, err error) {
	if len(w.calls) > 0 {
		w.touched, w.verdict, w.err = true, v, err
		w.after()
	}
}

// Context returns the context that the handler gets.
func (c *Call) Context() context.Context { return c.w.callCtx }

// SetContext replaces it.
func (c *Call) SetContext(ctx context.Context) { c.w.callCtx, c.w.touched = ctx, true }

// Envelope returns the envelope of the message in hand.
func (c *Call) Envelope() message.Envelope { return c.w.envelope() }

// SetMetadata replaces its metadata.
func (c *Call) SetMetadata(s metadata.Set) { c.w.strand.meta = s }

// Payload boxes the stage's input.
func (c *Call) Payload() any { return c.w.input() }

// PayloadPointer returns a pointer to the stage's input, which needs no boxing.
func (c *Call) PayloadPointer() any { return c.w.inputPointer }

// Keep stores a value until After has run.
func (c *Call) Keep(state any) { c.state, c.w.touched = state, true }

// Kept returns it.
func (c *Call) Kept() any { return c.state }

// Number counts the worker's messages, from 1.
func (c *Call) Number() int { return c.w.received }

// Attempt counts the attempts on the message, from 1.
func (c *Call) Attempt() int { return c.w.earlier + 1 }

// StartClock times the attempt, and returns when it began.
func (c *Call) StartClock() time.Time {
	if w := c.w; !w.timed {
		w.touched, w.timed, w.began = true, true, time.Now()
	}
	return c.w.began
}

// Duration returns the attempt's own time, and whether it was timed.
func (c *Call) Duration() (time.Duration, bool) { return c.w.took, c.w.timed }

// Result returns the verdict and its cause.
func (c *Call) Result() (Verdict, error) { return c.w.verdict, c.w.err }

// Pending returns a message that settles with the write, if the attempt has only queued one.
func (c *Call) Pending() (message.Envelope, bool) {
	w := c.w
	if !w.pipelined || w.verdict != Passed {
		return message.Envelope{}, false
	}
	if w.write == nil {
		w.write = w.strand.node.Fork()
	}
	return w.stage.envelope(w.write, w.strand.meta), true
}

// Caller returns the context of whoever sent the message to this stage, if it is an inlet.
func (c *Call) Caller() (context.Context, bool) {
	from, ok := metadata.Get[caller](c.w.strand.meta)
	return from.ctx, ok
}

// caller is the metadata that takes a sender's context as far as the inlet's interceptors.
type caller struct{ ctx context.Context }

func (caller) String() string { return "" }

// initializer returns what runs an entry stage's initializers on a payload, or nil if it has none.
func initializer[T any](w *worker) func(context.Context, T) (T, error) {
	type initialize = func(context.Context, message.Message[T]) (message.Message[T], error)
	var all []initialize
	for _, f := range w.stage.Initializers {
		switch f := f.(type) {
		case initialize:
			all = append(all, f)
		case func(context.Context, message.Message[any]) (message.Message[any], error):
			all = append(all, func(ctx context.Context, m message.Message[T]) (message.Message[T], error) {
				boxed, err := f(ctx, message.WithPayload[any](m, m.Payload))
				return message.WithPayload(boxed, m.Payload), err
			})
		}
	}
	if len(all) == 0 {
		return nil
	}
	return func(ctx context.Context, payload T) (T, error) {
		m := inHand(w, payload)
		for _, f := range all {
			next, err := f(ctx, m)
			if err != nil {
				return payload, fmt.Errorf("initializer: %w", err)
			}
			if nodeOf(next.Envelope) != w.strand.node {
				return payload, misuseError{errors.New("an initializer must return the message that it was given")}
			}
			m = next
		}
		w.strand.meta = m.Metadata()
		return m.Payload, nil
	}
}

// startHooks runs the stage's Start hooks, and returns their stops.
func (st *stage) startHooks() (stops []func()) {
	for _, h := range st.Hooks {
		if h.Start == nil {
			continue
		}
		if err := safely(func() error {
			if stop := h.Start(st.stats); stop != nil {
				stops = append(stops, stop)
			}
			return nil
		}); err != nil {
			st.Fail(fmt.Errorf("start an interceptor: %w", err))
		}
	}
	return stops
}
