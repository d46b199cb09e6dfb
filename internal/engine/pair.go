package engine

import (
	"container/list"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/metadata"
)

// maxWaiting bounds a side of a pair, where forks make more messages than a source's limit.
const maxWaiting = 1 << 20

// Pairing describes a pair stage. Package topology documents it.
type Pairing[L, R any] struct {
	Left    func(L) string
	Right   func(R) string
	Within  time.Duration
	Sharded bool
}

// Match is what a pair stage has found for a key: both sides, or only one.
type Match[L, R any] struct {
	Key   string
	Left  *L
	Right *R

	MaybePaired bool
}

// Pair declares a pair stage. Its outputs are the pairs, and the messages that found no partner.
func Pair[L, R, P, U any](name string, left, right, out, unpaired Channel, spec Pairing[L, R], both func(Match[L, R]) P, one func(Match[L, R]) U) Node {
	n := Node{Name: name, Kind: KindPair, In: []Channel{left, right}, Out: []Channel{out, unpaired}, Payload: reflect.TypeFor[U](), outlivesEpochs: true}
	n.bind = func(st *stage) func(*strand, int) any {
		p := &pairer[L, R]{Pairing: spec, stage: st, repeats: [2]bool{st.run.repeatsOn(st.In[0]), st.run.repeatsOn(st.In[1])}}
		p.out = startQueue(st, st.bufferBound(), func(w *worker) func(Match[L, R]) {
			sendPair, sendOne := output[P](w, 0), output[U](w, 1)
			var m Match[L, R]
			step := attempts(w, func(_ context.Context, u U) (U, error) { return u, nil }, func(u U) {
				if m.Left != nil && m.Right != nil {
					sendPair(both(m))
				} else {
					sendOne(u)
				}
			})
			return func(next Match[L, R]) {
				m = next
				step(one(m))
			}
		})
		st.holders = append(st.holders, p)
		st.run.releasers = append(st.run.releasers, p.purge)
		st.run.tasks = append(st.run.tasks, p.watch)
		return func(s *strand, input int) any {
			if input == 0 {
				return func(l L) { p.push(0, s, l, Match[L, R]{Left: &l}) }
			}
			return func(r R) { p.push(1, s, r, Match[L, R]{Right: &r}) }
		}
	}
	return n
}

// pairer keeps the messages that wait for a partner. It runs on its producers' goroutines.
type pairer[L, R any] struct {
	Pairing[L, R]
	stage *stage
	out   queue[Match[L, R]]
	// sending is, for each input, how many of its producers are in send, and latest
	// the time of the message that last went in, in Unix nanoseconds.
	sending, latest [2]atomic.Int64
	// repeats is, for each input, whether any of its messages may have come before.
	repeats [2]bool

	mu    sync.Mutex
	sides [2]side
}

// side is the waiting messages of one input: a *waiting each, oldest first.
type side struct {
	all   list.List
	byKey map[string][]*list.Element
}

type waiting[L, R any] struct {
	item[Match[L, R]]
	arrived, time time.Time
}

func (p *pairer[L, R]) push(input int, s *strand, payload any, m Match[L, R]) {
	st, node, meta := p.stage, s.node, s.meta
	fail := func(err error) {
		st.dispose(st.judge(node, nil, err), failure{st.envelope(node, meta), payload, 1, err})
	}
	if err := safely(func() error {
		if input == 0 {
			m.Key = p.Left(*m.Left)
		} else {
			m.Key = p.Right(*m.Right)
		}
		return nil
	}); err != nil {
		fail(keyError(err))
		return
	}
	if m.Key == "" { // a missing field, most likely, and those would pair with one another
		p.send(input, s, node, meta, m)
		return
	}

	partner, full := p.meet(input, item[Match[L, R]]{node, meta, m})
	if full {
		fail(misuseError{fmt.Errorf("more than %d messages wait for a partner: lower the sources' InFlight, or Pairing.Within", maxWaiting)})
	}
	if partner == nil {
		return
	}
	var two [2]item[Match[L, R]]
	two[input], two[1-input] = item[Match[L, R]]{node, meta, m}, partner.item
	node, m.Left, m.Right = acktree.Adopt([]*acktree.Node{two[0].node, two[1].node}), two[0].payload.Left, two[1].payload.Right
	if err := safely(func() error {
		meta = metadata.Join(two[0].meta, two[1].meta)
		return nil
	}); err != nil {
		fail(misuseError{err})
		return
	}
	p.send(input, s, node, meta, m)
}

// send passes on what the message in s's hand has led to. While it waits for room,
// the rest of that input waits behind it, unseen.
func (p *pairer[L, R]) send(input int, s *strand, node *acktree.Node, meta metadata.Set, m Match[L, R]) {
	at := p.stage.envelope(s.node, s.meta).Time()
	if at.IsZero() {
		at = time.Unix(0, 0) // which is before any message's
	}
	p.latest[input].Store(at.UnixNano())
	p.sending[input].Add(1)
	defer p.sending[input].Add(-1)
	p.out.push(node, meta, m)
}

// meet takes the oldest partner of a message, or else leaves the message to wait.
func (p *pairer[L, R]) meet(input int, it item[Match[L, R]]) (partner *waiting[L, R], full bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key, own := it.payload.Key, &p.sides[input]
	if p.stage.abandonIfFutile(it.node) {
		return nil, false
	}
	if others := p.sides[1-input].byKey[key]; len(others) > 0 {
		return p.remove(1-input, others[0]), false
	}
	if p.stage.run.leaving(it.node) {
		p.stage.abandon(it.node)
		return nil, false
	}
	if own.all.Len() >= maxWaiting {
		return nil, true
	}
	w := &waiting[L, R]{it, time.Now(), p.stage.envelope(it.node, it.meta).Time()}
	if w.time.IsZero() {
		w.time = w.arrived
	}
	if own.byKey == nil {
		own.byKey = map[string][]*list.Element{}
	}
	own.byKey[key] = append(own.byKey[key], own.all.PushBack(w))
	return nil, false
}

func (p *pairer[L, R]) remove(input int, e *list.Element) *waiting[L, R] {
	s := &p.sides[input]
	w := s.all.Remove(e).(*waiting[L, R])
	switch key, same := w.payload.Key, s.byKey[w.payload.Key]; {
	case len(same) == 1:
		delete(s.byKey, key)
	case same[0] == e:
		s.byKey[key] = same[1:]
	default:
		s.byKey[key] = slices.DeleteFunc(same, func(o *list.Element) bool { return o == e })
	}
	return w
}

// watch gives up on the messages whose partner would have been seen by now.
func (p *pairer[L, R]) watch() {
	st := p.stage
	entries := [2][]entry{st.run.entriesOf(st.In[0]), st.run.entriesOf(st.In[1])}
	upstream := [2][]*stage{st.run.upstreamOf(st.In[0]), st.run.upstreamOf(st.In[1])}
	var blindAt, frontiers [2]time.Time
	var movedAt time.Time // when a side last caught up a little
	var wasHeld [2]bool
	for syncx.Sleep(st.run.work, min(max(p.Within/10, time.Millisecond), time.Second)) {
		now := time.Now()
		views := [2]view{viewOf(entries[0]), viewOf(entries[1])}
		for input := range views {
			if slices.ContainsFunc(upstream[input], func(up *stage) bool { return up.outage() != nil }) {
				views[input].blind = true
			}
			held := p.sending[input].Load() > 0
			if held || wasHeld[input] { // it takes a moment to catch up
				views[input].lagsAt(time.Unix(0, p.latest[input].Load()))
				movedAt = now // it is not a source's limit that keeps partners out
			}
			wasHeld[input] = held
		}
		for input, partners := range [2]view{views[1], views[0]} {
			if !partners.frontier.Equal(frontiers[input]) {
				frontiers[input], movedAt = partners.frontier, now
			}
			if partners.blind {
				blindAt[input] = now
				continue
			}
			if now.Sub(blindAt[input]) < p.Within {
				continue
			}
			if p.expire(input, now, partners) && !views[input].blind {
				if err := p.hopeless(partners, now, movedAt); err != nil {
					st.Fail(err)
				}
			}
		}
	}
}

// expire sends on the messages of one side whose time is up. It reports whether it
// had to keep one whose partner may exist.
func (p *pairer[L, R]) expire(input int, now time.Time, partners view) (overdue bool) {
	var expired []*waiting[L, R]
	p.mu.Lock()
	for e := p.sides[input].all.Front(); e != nil; {
		w, next := e.Value.(*waiting[L, R]), e.Next()
		if now.Sub(w.arrived) < p.Within {
			break
		}
		if partners.shared != "" && !p.Sharded || partners.behind && partners.frontier.Before(w.time.Add(p.Within)) {
			overdue = true
		} else {
			expired = append(expired, p.remove(input, e))
		}
		e = next
	}
	p.mu.Unlock()
	for _, w := range expired {
		w.payload.MaybePaired = p.repeats[input] || maybeReplayed(w.node)
		p.out.push(w.node, w.meta, w.payload)
	}
	return overdue
}

// hopeless says why the partners of overdue messages will never come, if that is so.
func (p *pairer[L, R]) hopeless(partners view, now, movedAt time.Time) (err error) {
	if partners.shared != "" && !p.Sharded {
		return fmt.Errorf("another instance reads part of source %q, and may have the partners of this one's messages: "+
			"run one instance, or give each the same keys on both sides and set Pairing.Sharded", partners.shared)
	}
	for _, j := range partners.jams {
		if min(now.Sub(j.since), now.Sub(movedAt)) < 2*p.Within {
			continue
		}
		p.each(func(position acktree.Position, _ Holding) {
			if position == j.position && err == nil {
				err = fmt.Errorf("messages wait for partners that the in-flight limit of source %q keeps out (%d records, %d bytes): "+
					"raise its InFlight to cover Pairing.Within (%v) of traffic, or shorten that", j.source.Name, j.source.limit.Count, j.source.limit.Bytes, p.Within)
			}
		})
	}
	return err
}

func (p *pairer[L, R]) each(visit func(acktree.Position, Holding)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range p.sides {
		for e := p.sides[i].all.Front(); e != nil; e = e.Next() {
			visit(e.Value.(*waiting[L, R]).node.Position(), Collected)
		}
	}
}

func (p *pairer[L, R]) count(s *Stats) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.Queued += p.sides[0].all.Len() + p.sides[1].all.Len()
}

// purge also gives back the messages that a stop or a revocation waits for. They
// are not unpaired: they will be delivered again.
func (p *pairer[L, R]) purge() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range p.sides {
		for e := p.sides[i].all.Front(); e != nil; {
			node, next := e.Value.(*waiting[L, R]).node, e.Next()
			if node.Futile() || p.stage.run.leaving(node) {
				p.stage.abandon(p.remove(i, e).node)
			}
			e = next
		}
	}
}

func (p *pairer[L, R]) close() { p.purge() }
