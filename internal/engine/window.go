package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// Windows describes event-time windows. Package topology documents it.
type Windows[T any] struct {
	Size, Slide, Grace, Idle, MaxAhead time.Duration
	Time                               func(T) time.Time
	PerPartition                       bool
}

// Windowed is the result of one window for one key.
type Windowed[A any] struct {
	Key        string
	Start, End time.Time
	Value      A
	Topic      string
	Partition  int32
}

// Aggregate declares a window stage. Its outputs are the results and the late messages.
func Aggregate[T, A, R any](name string, in, out, late Channel, spec Windows[T], fold func(A, T) A, result func(Windowed[A]) R) Node {
	spec.Slide, spec.Idle, spec.MaxAhead = cmp.Or(spec.Slide, spec.Size), cmp.Or(spec.Idle, time.Minute), cmp.Or(spec.MaxAhead, time.Hour)
	n := operator(name, KindWindow, in, []Channel{out, late}, func(w *worker) func(T) {
		st, results := w.stage, w.stage.run.newStrand()
		emit := connect[R](results, st.Out[0])
		g := &aggregator[T, A]{Windows: spec, worker: w, fold: fold, lock: syncx.NewLock(), reordered: st.run.reorders(st)}
		var sendLate func(T)
		if g.reordered {
			step := connect[T](results, st.Out[1])
			g.emitLate = func(it item[T]) { deliver(results, step, it.node, it.meta, it.payload) }
		} else {
			sendLate = output[T](w, 1)
		}
		g.key, _ = st.Key.(func(T) string)
		g.emit = func(env message.Envelope, r Windowed[A]) {
			deliver(results, emit, nodeOf(env), env.Metadata(), result(r))
		}
		g.closer = syncx.NewSerial(&st.run.group, g.close)
		st.run.tasks = append(st.run.tasks, g.watchIdle)

		isLate := false
		return attempts(w, func(_ context.Context, payload T) (_ T, err error) {
			isLate, err = g.add(payload)
			return payload, err
		}, func(payload T) {
			if isLate {
				sendLate(payload)
			} else {
				w.strand.node.Release()
			}
		})
	})
	n.outlivesEpochs, n.perPartition = true, spec.PerPartition
	n.Policy.Timeout = -1 // a message that was folded and then overran would be counted again
	return n
}

// aggregator is a window stage. Its worker folds, and a goroutine of its own emits.
//
// A message is late by the times of the records before it in its partition, and a
// window closes only when all of those have finished. Messages are folded in the
// order of their records, so a replay counts exactly the same ones, whatever the timing.
type aggregator[T, A any] struct {
	Windows[T]
	worker *worker
	fold   func(A, T) A
	key    func(T) string
	emit   func(message.Envelope, Windowed[A])
	closer *syncx.Serial[*partitionWindows[T, A]]

	reordered bool          // messages may overtake each other on their way here: see postpone
	emitLate  func(item[T]) // set if so

	retimed atomic.Bool // a stage upstream gives messages other times than their records have

	lock    *syncx.Lock // held while results are emitted, which is the back-pressure
	latest  *partitionWindows[T, A]
	horizon time.Time // times up to here are known not to be too far ahead
	folded  []A
}

// partitionWindows is a stage's windows in one assignment. Times are Unix nanoseconds.
type partitionWindows[T, A any] struct {
	assignment *assignment
	tether     *tether
	open       map[int64]*window[A] // by their ends
	postponed  []arrival[T]         // in the order of their records
	closed     int64                // no window that ends by then is open, or ever will be
	rises      []rise               // the watermark's, beyond closed
	replayed   int64                // up to this offset, what is late has been dealt with before
	lowest     int64                // a copy of tether.open
	arrived    bool                 // since the last look for idleness
	quietSince time.Time
	idleMark   int64
}

// arrival is what a window needs of a message.
type arrival[T any] struct {
	seq        uint64
	offset, at int64
	key        []byte
	meta       metadata.Set
	payload    T
}

// rise is a record after which the windows that end by watermark take no more.
type rise struct {
	seq       uint64
	watermark int64
}

type window[A any] struct {
	index  map[string]int
	keys   []string
	values []A
	lowest int64
}

func floorTo(t int64, step time.Duration) int64 { return t - ((t%int64(step))+int64(step))%int64(step) }

// add folds a message into its open windows, and reports whether it has missed any.
func (g *aggregator[T, A]) add(payload T) (late bool, err error) {
	env := g.worker.envelope()
	at, key, err := g.place(env, payload)
	if err != nil {
		return false, ack.Permanent(err)
	}
	g.lock.Lock()
	defer g.lock.Unlock()
	p, err := g.partition(nodeOf(env).Home())
	if err != nil {
		return false, err
	}
	m := arrival[T]{nodeOf(env).Position().Seq(), env.Origin().Offset, at, key, env.Metadata(), payload}
	if p.arrived = true; g.reordered {
		return false, p.postpone(m)
	}
	late, changed := g.count(p, &m)
	if changed {
		p.publish(nil)
	}
	return late, nil
}

// count folds a message. It reports whether that is late, and whether p has something new to publish.
func (g *aggregator[T, A]) count(p *partitionWindows[T, A], m *arrival[T]) (late, changed bool) {
	seq, offset, at, key := m.seq, m.offset, m.at, m.key
	watermark, slide := p.watermarkBefore(seq), int64(g.Slide)
	last := floorTo(at, g.Slide) + int64(g.Size)

	// Fold first and store afterwards, so that a panic leaves nothing half counted.
	g.folded = g.folded[:0]
	end := last
	for ; end > max(at, watermark); end -= slide {
		var acc A
		if w := p.open[end]; w != nil {
			if i, ok := w.index[string(key)]; ok {
				acc = w.values[i]
			}
		}
		g.folded = append(g.folded, g.fold(acc, m.payload))
	}
	for i, acc := range g.folded {
		p.store(last-int64(i)*slide, key, acc, offset)
	}
	rose := p.raise(seq, floorTo(at-int64(g.Grace)-int64(g.Size), g.Slide)+int64(g.Size), watermark)
	lower := len(g.folded) > 0 && offset < p.lowest
	if lower {
		p.lowest = offset
	}
	return end > at && offset > p.replayed, lower || rose
}

var (
	errNoTime = errors.New("the message has no time: set Windows.Time")
	errNoKey  = errors.New("the record has no key, so its like are spread over the partitions: give it one, or set Windows.PerPartition")
	errJoined = errors.New("a window needs messages that each come from one record: write joined messages to a topic, and read that")
)

// place returns a message's event time and key.
func (g *aggregator[T, A]) place(env message.Envelope, payload T) (at int64, key []byte, err error) {
	key, _, t := env.Outgoing()
	if table, _ := env.Metadata().Row(); table == nil { // it is not as it was read
		records := slices.Collect(env.Records())
		if len(records) != 1 {
			return 0, nil, errJoined
		}
		if key = records[0].Key; !t.Equal(records[0].Time) {
			g.retimed.Store(true)
		}
	}
	if g.Time != nil {
		t = g.Time(payload)
	}
	if g.key != nil {
		key = []byte(g.key(payload))
	}
	if t.After(g.horizon) {
		g.horizon = time.Now().Add(g.MaxAhead)
	}
	switch {
	case t.IsZero():
		err = errNoTime
	case t.After(g.horizon):
		err = fmt.Errorf("its time, %v, is more than Windows.MaxAhead (%v) in the future, and would close every window", t.UTC(), g.MaxAhead)
	case t.Unix() < math.MinInt32:
		err = fmt.Errorf("its time, %v, is too long ago for a window", t.UTC())
	case key == nil && !g.PerPartition:
		err = errNoKey
	}
	return t.UnixNano(), key, err
}

// partition returns the stage's state in the assignment, which keeps it for as long as it lasts.
func (g *aggregator[T, A]) partition(home *acktree.Home) (*partitionWindows[T, A], error) {
	if g.latest != nil && g.latest.assignment.home == home {
		return g.latest, nil
	}
	a, ok := home.Owner.(*assignment)
	if !ok {
		return nil, ack.Permanent(errJoined)
	}
	st := g.worker.stage
	a.source.mu.Lock()
	defer a.source.mu.Unlock()
	if a.tethers[st] == nil {
		p := &partitionWindows[T, A]{assignment: a, open: map[int64]*window[A]{}, closed: math.MinInt64, idleMark: math.MinInt64, replayed: -1, lowest: none}
		if m, ok := a.marks[st.Name]; ok {
			if m.Size != g.Size || m.Slide != g.Slide {
				return nil, misuseError{fmt.Errorf("the committed windows have Size %v and Slide %v: keep those, or give the stage a new name to start afresh", m.Size, m.Slide)}
			}
			p.closed, p.replayed = m.Watermark, m.Offset
		} else {
			p.closed = g.inherited(a.marks)
		}
		p.tether = &tether{windows: p, closeDue: func() { g.closer.Push(p) }, open: none, ripeAfter: math.MaxUint64}
		if a.tethers == nil {
			a.tethers = map[*stage]*tether{}
		}
		a.tethers[st] = p.tether
	}
	g.latest = a.tethers[st].windows.(*partitionWindows[T, A])
	return g.latest, nil
}

// inherited returns the watermark at which a stage starts that has no mark. The commit
// has passed records from before the marks of stages that are gone, so a window that
// could have had those would be partial.
func (g *aggregator[T, A]) inherited(marks map[string]mark) int64 {
	watermark := int64(math.MinInt64)
	for name, m := range marks {
		switch {
		case g.worker.stage.run.hasWindow(name):
		case m.Size == g.Size && m.Slide == g.Slide:
			watermark = max(watermark, m.Watermark)
		default:
			watermark = max(watermark, m.Watermark+int64(g.Size)-1)
		}
	}
	return watermark
}

func (p *partitionWindows[T, A]) store(end int64, key []byte, acc A, offset int64) {
	w := p.open[end]
	if w == nil {
		w = &window[A]{index: map[string]int{}, lowest: offset}
		p.open[end] = w
	}
	w.lowest = min(w.lowest, offset)
	if i, ok := w.index[string(key)]; ok {
		w.values[i] = acc
		return
	}
	k := string(key)
	w.index[k], w.keys, w.values = len(w.keys), append(w.keys, k), append(w.values, acc)
}

// watermarkBefore returns the watermark that the records before a position have set.
func (p *partitionWindows[T, A]) watermarkBefore(seq uint64) int64 {
	for _, r := range slices.Backward(p.rises) {
		if r.seq < seq {
			return max(r.watermark, p.closed)
		}
	}
	return p.closed
}

// raise notes a record's watermark, and reports whether it is now the first rise.
func (p *partitionWindows[T, A]) raise(seq uint64, watermark, before int64) bool {
	if watermark <= before {
		return false
	}
	at := len(p.rises)
	for at > 0 && p.rises[at-1].seq >= seq {
		at--
	}
	past := at
	for past < len(p.rises) && p.rises[past].watermark <= watermark {
		past++
	}
	p.rises = slices.Replace(p.rises, at, past, rise{seq, watermark})
	return at == 0
}

// publish tells the assignment what holds its commit back, and when to ask for windows to close.
func (p *partitionWindows[T, A]) publish(also func()) {
	a, t := p.assignment, p.tether
	a.source.mu.Lock()
	defer a.source.mu.Unlock()
	if also != nil {
		also()
	}
	if a.home.Ended() {
		return
	}
	if t.ripeAfter = math.MaxUint64; len(p.rises) > 0 {
		t.ripeAfter = p.rises[0].seq
	}
	if len(p.postponed) > 0 {
		t.ripeAfter = min(t.ripeAfter, p.postponed[0].seq)
	}
	a.ripen(t)
	if t.open != p.lowest {
		t.open = p.lowest
		a.checkpoint()
	}
}
