package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync"
	"sync/atomic"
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
	current  atomic.Pointer[inlet]
	attached syncx.Signal
}

// inlet is an Inlet in one run.
type inlet struct {
	*stage
	home  *acktree.Home
	limit Load
	door  any // *door[T]
	room  syncx.Signal

	began time.Time
	// unswept is above zero, or a wake-up is on its way, if a watched message has
	// finished and still counts as in flight.
	unswept atomic.Int64

	mu       sync.Mutex
	seq      uint64
	roots    []acktree.Node // the next ones
	sent     []ticket       // oldest first, with some that have finished since the last sweep
	first    int            // those before it have finished, and no longer count
	watched  int            // those before it wake the inlet
	sweepAt  int            // the length of sent at which to sweep again
	inFlight Load           // of sent
}

// ticket is a message that an inlet has admitted.
type ticket struct {
	node *acktree.Node
	size int
	at   time.Duration // since the inlet began
}

// door is the part of an inlet that knows its type.
type door[T any] struct {
	queue queue[T]
	size  func(T) int
}

// rootsAtOnce is how many acknowledgements an inlet allocates together.
const rootsAtOnce = 32

// NewInlet declares an inlet stage.
func NewInlet[T any](name string, out Channel) Node {
	n := Node{Name: name, Kind: KindInlet, Out: []Channel{out}, Inlet: new(Inlet), Payload: reflect.TypeFor[T]()}
	n.bind = func(st *stage) func(*strand, int) any {
		in := &inlet{stage: st, limit: st.inFlightLimit(), began: time.Now()}
		in.home = st.run.forest.NewHome(in, in.wake)
		// The queue has room for all that is admitted, so only admit waits, and it heeds the caller's context.
		in.limit.Count = min(in.limit.Count, cmp.Or(st.Buffer, in.limit.Count))
		q := startQueue(st, fixedBound(Load{math.MaxInt, math.MaxInt}), func(w *worker) func(T) {
			s, initialize, next := w.strand, initializer[T](w), output[T](w, 0)
			if initialize == nil {
				initialize = func(_ context.Context, payload T) (T, error) { return payload, nil }
			}
			return attempts(w, initialize, func(payload T) {
				s.meta = metadata.Remove[caller](s.meta)
				next(payload)
			})
		})
		in.door, st.entry = &door[T]{q, sizer[T]()}, in
		return nil
	}
	return n
}

// open makes in the inlet that Submit uses.
func (in *inlet) open() error {
	h := in.Inlet
	h.mu.Lock()
	defer h.mu.Unlock()
	if last := h.current.Load(); last != nil && last.run.intake.Err() == nil {
		return fmt.Errorf("inlet %q is in a pipeline that is still running", in.Name)
	}
	h.current.Store(in)
	h.attached.Fire()
	return nil
}

func (h *Inlet) await(ctx context.Context) (in *inlet, err error) {
	err = h.attached.Await(ctx, func() bool {
		in = h.current.Load()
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
	door := in.door.(*door[T])
	node, err := in.admit(ctx, door.size(m.Payload))
	if err != nil {
		return message.Envelope{}, err
	}
	meta := m.Metadata().Child()
	sent := meta
	if len(in.Hooks) > 0 {
		sent = sent.Replace(caller{ctx})
	}
	door.queue.push(node, sent, m.Payload)
	return message.Envelope(envelope.New(node, meta, nil)), nil
}

// admit waits for room, and returns the new message's acknowledgement.
func (in *inlet) admit(ctx context.Context, size int) (node *acktree.Node, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if cause := in.room.Await(ctx, func() bool {
		in.mu.Lock()
		defer in.mu.Unlock()
		switch {
		case in.run.intake.Err() != nil:
			err = ack.Unavailable(ErrStopped)
		case in.run.admitting() && in.hasRoom():
			if len(in.roots) == 0 {
				in.roots = acktree.NewRoots(in.home, in.seq, rootsAtOnce)
				in.seq += rootsAtOnce
			}
			node, in.roots = &in.roots[0], in.roots[1:]
			in.sent, in.inFlight = append(in.sent, ticket{node, size, time.Since(in.began)}), in.inFlight.plus(Load{1, size})
		}
		return err != nil || node != nil
	}); cause != nil {
		return nil, cause
	}
	return node, err
}

// hasRoom looks for finished messages only when it must, so that a message costs nothing as
// it finishes. If there is no room, the next to finish will wake the inlet.
func (in *inlet) hasRoom() bool {
	if len(in.sent) >= in.sweepAt {
		in.sweep()
	}
	if in.inFlight.below(in.limit) {
		return true
	}
	if in.trim(); !in.inFlight.below(in.limit) {
		if in.watch(); in.unswept.Load() > 0 {
			in.sweep()
		}
	}
	return in.inFlight.below(in.limit)
}

// trim forgets the messages before the oldest that has not finished.
func (in *inlet) trim() {
	for ; in.first < len(in.sent) && in.sent[in.first].node.Finished(); in.first++ {
		in.inFlight = in.inFlight.minus(Load{1, in.sent[in.first].size})
		if in.first < in.watched {
			in.unswept.Add(-1)
		}
	}
}

func (in *inlet) watch() {
	for in.watched = max(in.watched, in.first); in.watched < len(in.sent); in.watched++ {
		if !in.sent[in.watched].node.Watch() {
			in.unswept.Add(1)
		}
	}
}

// sweep forgets the messages that have finished.
func (in *inlet) sweep() {
	in.unswept.Store(0)
	kept, watched := in.sent[:0], 0
	for i := in.first; i < len(in.sent); i++ {
		if t := in.sent[i]; t.node.Finished() {
			in.inFlight = in.inFlight.minus(Load{1, t.size})
		} else if kept = append(kept, t); i < in.watched {
			watched++
		}
	}
	clear(in.sent[len(kept):])
	in.sent, in.first, in.watched, in.sweepAt = kept, 0, watched, 2*len(kept)+rootsAtOnce
}

// wake is called when a watched message finishes.
func (in *inlet) wake() {
	in.unswept.Add(1)
	if in.room.Fire(); in.run.intake.Err() != nil {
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
	if in.run.intake.Err() != nil { // The drain waits for them.
		in.watch()
	}
	in.trim()
	return in.first == len(in.sent), false
}

func (in *inlet) close() { in.home.End() }

func (in *inlet) oldest() (u unsettled) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.sweep(); len(in.sent) > 0 {
		at := in.began.Add(in.sent[0].at)
		u = unsettled{in.sent[0].node, in.origin(), at, at}
	}
	return u
}

func (in *inlet) count(s *Stats) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.sweep()
	s.InFlight = in.inFlight.Count
}
