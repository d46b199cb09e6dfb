package engine

import (
	"container/list"
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/syncx"
)

// Deduplicate declares a stage that drops a message whose key has succeeded before.
func Deduplicate[T any](name string, in, out Channel, ttl time.Duration, maxKeys int) Node {
	n := Node{Name: name, Kind: KindFilter, In: []Channel{in}, Out: []Channel{out}, Payload: reflect.TypeFor[T](), outlivesEpochs: true}
	n.Policy.Timeout = -1
	n.bind = func(st *stage) func(*strand, int) any {
		d := &deduplicator[T]{stage: st, ttl: ttl, maxKeys: maxKeys, seen: map[string]*list.Element{}, pending: map[string][]item[T]{}}
		d.replayed = st.run.feedsWindow(out)
		keyOf := keyer[T](st)
		q := startQueue(st, st.bufferBound(), func(w *worker) func(T) {
			s, next := w.strand, output[T](w, 0)
			var key string
			keyed := false
			return attempts(w, func(_ context.Context, payload T) (_ T, err error) {
				if key, keyed, err = keyOf(inHand(w, payload)); err != nil {
					return payload, ack.Permanent(err)
				}
				if keyed = keyed && key != ""; keyed && d.known(key) {
					return payload, errFiltered
				}
				return payload, nil
			}, func(payload T) {
				if !keyed || d.claim(key, s, payload) {
					next(payload)
				}
			})
		})
		d.again = syncx.NewSerial(&st.run.group, func(it item[T]) { q.push(it.node, it.meta, it.payload) })
		return func(s *strand, _ int) any { return func(payload T) { q.push(s.node, s.meta, payload) } }
	}
	return n
}

type deduplicator[T any] struct {
	stage   *stage
	ttl     time.Duration
	maxKeys int
	again   *syncx.Serial[item[T]]
	// replayed is set if a window is downstream, which needs its records again in a new assignment.
	replayed bool

	mu      sync.Mutex
	seen    map[string]*list.Element
	byAge   list.List            // of success, oldest first
	pending map[string][]item[T] // the keys in flight, and the duplicates that wait for their outcome
}

type success struct {
	key     string
	expires time.Time
	home    *acktree.Home // if set, the success counts only until that ends
}

func (d *deduplicator[T]) known(key string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.forgetOld()
	return d.has(key)
}

func (d *deduplicator[T]) has(key string) bool {
	if e := d.seen[key]; e != nil {
		if home := e.Value.(success).home; home == nil || !home.Ended() {
			return true
		}
		d.byAge.Remove(e)
		delete(d.seen, key)
	}
	return false
}

func (d *deduplicator[T]) forgetOld() {
	now := time.Now()
	for e := d.byAge.Front(); e != nil && (d.byAge.Len() > d.maxKeys || !e.Value.(success).expires.After(now)); e = d.byAge.Front() {
		delete(d.seen, d.byAge.Remove(e).(success).key)
	}
}

// claim reports whether the message in s's hand is the one of its key to go on. If
// so it puts a child in its place, whose outcome is that of the work downstream alone.
func (d *deduplicator[T]) claim(key string, s *strand, payload T) bool {
	meta := s.meta.Child()
	d.mu.Lock()
	defer d.mu.Unlock()
	if waiting, inFlight := d.pending[key]; inFlight {
		d.pending[key] = append(waiting, item[T]{s.node, s.meta, payload})
		return false
	}
	if d.has(key) { // it has succeeded just now
		s.node.Release()
		return false
	}
	d.pending[key] = nil
	child := s.node.Fork()
	s.node.Release()
	s.node, s.meta = child, meta
	child.Observe(acktree.ObserverFunc(func(o acktree.Outcome) { d.settled(key, child.Home(), o) }))
	return true
}

// settled remembers a success. Either way the duplicates come again: to be dropped, or to have their turn.
func (d *deduplicator[T]) settled(key string, home *acktree.Home, o acktree.Outcome) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if o.Status == acktree.Succeeded {
		if !d.replayed {
			home = nil
		}
		d.seen[key] = d.byAge.PushBack(success{key, time.Now().Add(d.ttl), home})
		d.forgetOld()
	}
	d.resume(key, d.pending[key])
	delete(d.pending, key)
}

// resume sends duplicates round again. Until their key succeeds they go one at a
// time, since all the others would only come back to wait. The caller holds mu.
func (d *deduplicator[T]) resume(key string, waiting []item[T]) {
	if len(waiting) > 1 && !d.has(key) {
		first, rest := waiting[0], waiting[1:]
		turn := first.node.Fork()
		first.node.Release()
		turn.Observe(acktree.ObserverFunc(func(acktree.Outcome) {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.resume(key, rest)
		}))
		waiting = []item[T]{{turn, first.meta, first.payload}}
	}
	for _, it := range waiting {
		d.stage.recounted.Add(1)
		d.again.Push(it)
	}
}
