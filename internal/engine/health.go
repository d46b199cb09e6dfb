package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/syncx"
)

// Holding is the way in which a stage holds a message.
type Holding string

// The ways of holding a message, each as the end of the sentence "the message is".
const (
	Queued      Holding = "waiting in the queue"
	Running     Holding = "in the handler"
	Staged      Holding = "waiting for a staged acknowledgement"
	Unconfirmed Holding = "waiting for the destination to confirm"
	Collected   Holding = "held on purpose"
	Settling    Holding = "waiting for settlement callbacks"
)

// unsettled is a message of an entry.
type unsettled struct {
	node      *acktree.Node
	origin    string
	startedAt time.Time
	since     time.Time // since when its partition has waited for it alone
}

// Oldest describes the unsettled message that has held things up the longest.
type Oldest struct {
	Origin  string
	Age     time.Duration
	Stalled time.Duration
	Stage   string
	Holding Holding
	inSink  bool
}

func (o *Oldest) String() string {
	s := fmt.Sprintf("%s, %v old, is %s", o.Origin, o.Age.Round(time.Millisecond), o.Holding)
	if o.Stage != "" {
		s += fmt.Sprintf(" of stage %q", o.Stage)
	}
	return s
}

// oldest returns nil if nothing is in flight. It asks each stage what it holds, so
// that a message need not leave a trail.
func (r *Run) oldest() *Oldest {
	var u unsettled
	for _, st := range r.entries {
		if o := st.entry.oldest(); o.node != nil && (u.node == nil || o.since.Before(u.since)) {
			u = o
		}
	}
	if u.node == nil {
		return nil
	}
	o := &Oldest{Origin: u.origin, Age: time.Since(u.startedAt), Stalled: time.Since(u.since), Holding: Settling}
	exact := false
	for _, st := range r.stages { // the last to hold it is the one that the others wait for
		st.each(func(p acktree.Position, how Holding) {
			if match := p == u.node.Position(); match || !exact && r.forest.Mixed(p) {
				o.Stage, o.Holding, o.inSink, exact = st.Name, how, st.Kind == KindSink, match
			}
		})
	}
	return o
}

func (st *stage) each(visit func(acktree.Position, Holding)) {
	for _, w := range st.workers {
		if w.busy() {
			visit(acktree.PeekPosition(&w.strand.node), Running)
		}
	}
	for _, s := range st.site.Open() {
		visit(s.Node().Position(), Staged)
	}
	for _, h := range st.holders {
		h.each(visit)
	}
}

func (w *worker) busy() bool { return syncx.Peek(&w.strand.at) == w.id }

// leftovers returns the error of a drain that has run out of time, or nil if nothing is left.
func (r *Run) leftovers() error {
	o := r.oldest()
	if o == nil {
		return nil
	}
	left, unconfirmed := 0, 0
	for _, s := range r.Stats() {
		if left += s.InFlight; Kind(s.Kind) == KindSink {
			unconfirmed += s.Pending
		}
	}
	unknown := ""
	if unconfirmed > 0 || o.inSink {
		unknown = "; the outcome of the unconfirmed writes is unknown"
	}
	return fmt.Errorf("the drain did not finish in %v, so %d uncommitted messages were %w: the oldest, %v%s",
		r.cfg.DrainTimeout, left, errLeftovers, o, unknown)
}

type abandonedError struct{}

func (abandonedError) Error() string { return "abandoned" }

func (abandonedError) Unwrap() error { return ack.ErrAbandoned }

var errLeftovers error = abandonedError{}

// stillRunning names the stages whose code has not returned although its context is cancelled.
func (r *Run) stillRunning() error {
	var names []string
	for _, st := range r.stages {
		if slices.ContainsFunc(st.workers, (*worker).busy) {
			names = append(names, fmt.Sprintf("stage %q", st.Name))
		}
	}
	if names == nil {
		names = []string{"a settlement callback"}
	}
	return fmt.Errorf("%s has not returned %v after its context was cancelled", strings.Join(names, " and "), r.cfg.CloseTimeout)
}

// Health is the state of a run.
type Health struct {
	// NotReady and NotLive are the reasons, or nil.
	NotReady, NotLive error
	Paused            bool
	Oldest            *Oldest
}

// Health examines the run.
func (r *Run) Health() Health {
	h := Health{NotReady: r.notReady(), Paused: r.paused.Load(), Oldest: r.oldest()}
	select {
	case <-r.done:
		h.NotLive = errors.Join(ErrStopped, r.Err())
	default:
		if o := h.Oldest; o != nil && o.Stalled >= r.cfg.StallTimeout && !o.inSink && o.Holding != Collected && r.outage() == nil && !r.backedUp() {
			h.NotLive = fmt.Errorf("stalled: %v", o)
		}
	}
	return h
}

// backedUp reports whether a sink is blocked, which may be what everything else waits for.
func (r *Run) backedUp() bool {
	return slices.ContainsFunc(r.writers, func(wr *writer) bool { return wr.blocked.Load() })
}

func (r *Run) outage() error {
	for _, st := range r.stages {
		if err := st.outage(); err != nil {
			return fmt.Errorf("stage %q is waiting: %w", st.Name, err)
		}
	}
	return nil
}

func (r *Run) notReady() error {
	if r.intake.Err() != nil {
		return errors.Join(ErrStopped, r.Err())
	}
	if err := r.outage(); err != nil || r.opened.Load() {
		return err
	}
	return errors.New("the connectors are being opened")
}

// WaitReady blocks until the run is ready, has stopped, or ctx is done.
func (r *Run) WaitReady(ctx context.Context) error {
	var reason error
	if err := r.progress.Await(ctx, func() bool {
		reason = r.notReady()
		return reason == nil || errors.Is(reason, ErrStopped)
	}); err != nil {
		return fmt.Errorf("%w: %w", err, reason)
	}
	return reason
}

// watchForStalls logs the oldest message whenever it has not moved for a while.
func (r *Run) watchForStalls() {
	every := min(r.cfg.StallTimeout/4+1, 30*time.Second)
	received := make([]int, len(r.writers))
	for syncx.Sleep(r.work, every) {
		for i, wr := range r.writers {
			now := syncx.Peek(&wr.worker.received)
			wr.blocked.Store(wr.worker.busy() && now == received[i])
			received[i] = now
		}
		if o := r.oldest(); o != nil && o.Stalled >= every && o.Holding != Collected {
			r.cfg.Logger.Warn("a message is not settling",
				"origin", o.Origin, "age", o.Age.Round(time.Millisecond), "stage", o.Stage, "state", string(o.Holding))
		}
	}
}
