package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// ErrStopped reports that a pipeline has stopped, or is stopping.
var ErrStopped = errors.New("the pipeline has stopped")

// Inlet is the way into whichever run has its stage.
type Inlet struct {
	mu       sync.Mutex
	current  *inlet
	attached syncx.Signal
}

// inlet is an Inlet in one run.
type inlet struct {
	*stage
	home  *acktree.Home
	limit Load
	queue any // queue[T]
	room  syncx.Signal

	mu        sync.Mutex
	seq       uint64
	inFlight  Load
	unsettled map[*acktree.Node]time.Time
}

// NewInlet declares an inlet stage.
func NewInlet[T any](name string, out Channel) Node {
	n := Node{Name: name, Kind: KindInlet, Out: []Channel{out}, Inlet: new(Inlet), Payload: reflect.TypeFor[T]()}
	n.bind = func(st *stage) func(*strand, int) any {
		in := &inlet{stage: st, limit: st.inFlightLimit(), unsettled: map[*acktree.Node]time.Time{}}
		in.home = st.run.forest.NewHome(in, nil)
		// The queue has room for all that is admitted, so only admit waits, and it heeds the caller's context.
		in.limit.Count = min(in.limit.Count, cmp.Or(st.Buffer, in.limit.Count))
		in.queue = startQueue(st, fixedBound(Load{math.MaxInt, math.MaxInt}), func(w *worker) func(T) {
			s, initialize, next := w.strand, initializer[T](w), output[T](w, 0)
			if initialize == nil {
				initialize = func(_ context.Context, payload T) (T, error) { return payload, nil }
			}
			return attempts(w, initialize, func(payload T) {
				s.meta = metadata.Remove[caller](s.meta)
				next(payload)
			})
		})
		st.entry = in
		return nil
	}
	return n
}

// open makes in the inlet that Submit uses.
func (in *inlet) open() error {
	h := in.Inlet
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.current != nil && h.current.run.intake.Err() == nil {
		return fmt.Errorf("inlet %q is in a pipeline that is still running", in.Name)
	}
	h.current = in
	h.attached.Fire()
	return nil
}

func (h *Inlet) await(ctx context.Context) (in *inlet, err error) {
	err = h.attached.Await(ctx, func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		in = h.current
		return in != nil
	})
	return in, err
}

// Submit hands a new message with m's payload and metadata to the pipeline, and returns its envelope.
func Submit[T any](ctx context.Context, h *Inlet, m message.Message[T]) (message.Envelope, error) {
	in, err := h.await(ctx)
	if err != nil {
		return message.Envelope{}, fmt.Errorf("the pipeline has not started: %w", err)
	}
	load := Load{1, sizer[T]()(m.Payload)}
	node, err := in.admit(ctx, load)
	if err != nil {
		return message.Envelope{}, err
	}
	node.Observe(acktree.ObserverFunc(func(acktree.Outcome) { in.settled(node, load) }))
	meta := m.Metadata().Child()
	sent := meta
	if len(in.Hooks) > 0 {
		sent = sent.Replace(caller{ctx})
	}
	in.queue.(queue[T]).push(node, sent, m.Payload)
	return message.Envelope(envelope.New(node, meta, nil)), nil
}

// admit waits for room, and returns the new message's acknowledgement.
func (in *inlet) admit(ctx context.Context, load Load) (node *acktree.Node, err error) {
	if cause := context.Cause(ctx); cause != nil {
		return nil, cause
	}
	if cause := in.room.Await(ctx, func() bool {
		in.mu.Lock()
		defer in.mu.Unlock()
		switch {
		case in.run.intake.Err() != nil:
			err = ack.Unavailable(ErrStopped)
		case in.run.admitting() && in.inFlight.below(in.limit):
			node = &acktree.NewRoots(in.home, in.seq, 1)[0]
			in.seq++
			in.inFlight, in.unsettled[node] = in.inFlight.plus(load), time.Now()
		}
		return err != nil || node != nil
	}); cause != nil {
		return nil, cause
	}
	return node, err
}

func (in *inlet) settled(node *acktree.Node, load Load) {
	in.mu.Lock()
	in.inFlight = in.inFlight.minus(load)
	delete(in.unsettled, node)
	in.mu.Unlock()
	in.room.Fire()
	if in.run.intake.Err() != nil {
		in.run.progress.Fire()
	}
}

func (*inlet) start() {}

func (*inlet) disconnect(context.Context) error { return nil }

func (in *inlet) origin() string { return fmt.Sprintf("a message sent to %q", in.Name) }

func (in *inlet) interrupt() { in.room.Fire() }

func (in *inlet) state() (settled, finished bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.inFlight.Count == 0, false
}

func (in *inlet) close() { in.home.End() }

func (in *inlet) oldest() (u unsettled) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for node, at := range in.unsettled {
		if u.node == nil || at.Before(u.since) {
			u = unsettled{node, in.origin(), at, at}
		}
	}
	return u
}

func (in *inlet) count(s *Stats) {
	in.mu.Lock()
	defer in.mu.Unlock()
	s.InFlight = in.inFlight.Count
}
