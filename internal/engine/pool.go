package engine

import (
	"fmt"
	"hash/maphash"
	"sync"
	"time"

	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// stuckAfter is how long a full pool with idle workers waits for its busy keys.
// Then it sets their messages aside, as far as a source's default limit, and lets others in.
const stuckAfter = 10 * time.Second

// pool is the queue of a concurrent stage. No key belongs to a worker: a message
// is ready once the one before it with the same key is done, and any idle worker
// takes it. So a slow key delays no other.
type pool[T any] struct {
	stage *stage
	size  func(T) int
	key   func(T) string
	seed  maphash.Seed

	mu                sync.Mutex
	notEmpty, notFull sync.Cond
	limit             bound
	ready             jobs[T]
	behind            map[uint64]jobs[T] // has each key that is ready or running
	spare             jobs[T]
	load              Load
	stuck             map[uint64]bool // the keys that let nothing move for stuckAfter
	setAside          Load            // what waits behind those, apart from load
	retired, idle     int
	watching          bool
	closed            bool
}

type job[T any] struct {
	item[T]
	key   uint64 // 0 for a message that may run beside any other
	size  int
	aside bool
	err   error // the panic of the key function
	next  *job[T]
}

// jobs is a first-in, first-out list.
type jobs[T any] struct{ head, tail *job[T] }

func (l *jobs[T]) push(j *job[T]) {
	if j.next = nil; l.head == nil {
		l.head = j
	} else {
		l.tail.next = j
	}
	l.tail = j
}

func (l *jobs[T]) pop() *job[T] {
	j := l.head
	if j != nil {
		l.head = j.next
	}
	return j
}

func newPool[T any](st *stage, limit bound) *pool[T] {
	p := &pool[T]{stage: st, limit: limit, size: sizer[T](), seed: maphash.MakeSeed(), behind: map[uint64]jobs[T]{}, stuck: map[uint64]bool{}}
	p.key, _ = st.Key.(func(T) string)
	p.notEmpty.L, p.notFull.L = &p.mu, &p.mu
	return p
}

// keyOf hashes a message's key. Two keys that collide merely take turns.
func (p *pool[T]) keyOf(it *item[T]) (hash uint64, err error) {
	switch {
	case p.stage.Unordered:
	case p.key != nil:
		err = safely(func() error {
			hash = maphash.String(p.seed, p.key(it.payload)) | 1
			return nil
		})
	default:
		if key := brokerKey(p.stage.envelope(it.node, it.meta)); key != nil {
			hash = maphash.Bytes(p.seed, key) | 1
		}
	}
	return hash, err
}

// brokerKey returns the key that a message was read with, or else the one it was given.
func brokerKey(env message.Envelope) []byte {
	if table, _ := env.Metadata().Row(); table == nil { // a stage may have set another
		if r, _ := env.Record(); r.Key != nil {
			return r.Key
		}
	}
	return env.Key()
}

func keyError(err error) error { return fmt.Errorf("key function: %w", err) }

func (p *pool[T]) push(node *acktree.Node, meta metadata.Set, payload T) {
	it := item[T]{node, meta, payload}
	key, err := p.keyOf(&it)
	size := p.size(it.payload)
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.load.below(p.limit.Load) && !p.closed && !it.node.Futile() {
		p.watch()
		p.notFull.Wait()
	}
	if p.closed || it.node.Futile() {
		p.stage.abandon(it.node)
		return
	}
	j := p.spare.pop()
	if j == nil {
		j = new(job[T])
	}
	*j = job[T]{item: it, key: key, size: size, err: err}
	p.load = p.load.plus(Load{1, size})
	if others, busy := p.behind[key]; busy {
		others.push(j)
		if p.behind[key] = others; len(p.stuck) > 0 && p.stuck[key] {
			p.putAside(j)
		}
		return
	}
	if key != 0 {
		p.behind[key] = jobs[T]{}
	}
	p.ready.push(j)
	p.notEmpty.Signal()
}

// watch sets the waiting messages aside if idle workers see no job retire for a while.
func (p *pool[T]) watch() {
	if p.watching || p.idle == 0 || !p.setAside.below(DefaultInFlight) {
		return
	}
	p.watching = true
	retired := p.retired
	p.stage.run.group.Go(func() {
		syncx.Sleep(p.stage.run.work, stuckAfter)
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.watching = false; p.retired == retired {
			for key, l := range p.behind {
				p.stuck[key] = true
				for j := l.head; j != nil; j = j.next {
					p.putAside(j)
				}
			}
		}
		p.notFull.Broadcast()
	})
}

func (p *pool[T]) putAside(j *job[T]) {
	if !j.aside && p.setAside.below(DefaultInFlight) {
		p.unload(j)
		j.aside, p.setAside = true, p.setAside.plus(Load{1, j.size})
	}
}

func (p *pool[T]) unload(j *job[T]) {
	if j.aside {
		p.setAside = p.setAside.minus(Load{1, j.size})
	} else {
		p.load = p.load.minus(Load{1, j.size})
	}
}

func (p *pool[T]) serve(s *strand, step func(T)) {
	for j := p.next(nil); j != nil; j = p.next(j) {
		if j.err == nil {
			j.run(p.stage, s, step)
			continue
		}
		cause := keyError(j.err)
		p.stage.dispose(p.stage.judge(j.node, nil, cause), failure{p.stage.envelope(j.node, j.meta), j.payload, 1, cause})
	}
}

// next retires the job that a worker has done, and waits for another.
func (p *pool[T]) next(done *job[T]) *job[T] {
	p.mu.Lock()
	defer p.mu.Unlock()
	if done != nil {
		p.retire(done)
		p.limit.note(1)
	}
	for p.ready.head == nil {
		if p.closed {
			return nil
		}
		p.notFull.Broadcast() // what is queued waits for busy keys, so let others in
		p.idle++
		p.notEmpty.Wait()
		p.idle--
	}
	j := p.ready.pop()
	// A producer that is woken for each free place would cost more than the message.
	if p.unload(j); p.load.below(p.limit.minus(p.limit.over(8))) {
		p.notFull.Broadcast()
	}
	return j
}

// retire makes the next job of a key ready.
func (p *pool[T]) retire(j *job[T]) {
	if others := p.behind[j.key]; others.head != nil {
		p.ready.push(others.pop())
		p.behind[j.key] = others
	} else if j.key != 0 {
		delete(p.behind, j.key)
	}
	if p.retired++; len(p.stuck) > 0 {
		delete(p.stuck, j.key)
	}
	*j = job[T]{}
	p.spare.push(j)
}

func (p *pool[T]) each(visit func(acktree.Position, Holding)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	list := func(l jobs[T]) {
		for j := l.head; j != nil; j = j.next {
			visit(j.node.Position(), Queued)
		}
	}
	list(p.ready)
	for _, l := range p.behind {
		list(l)
	}
}

func (p *pool[T]) count(s *Stats) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.Queued += p.load.Count + p.setAside.Count
}

func (p *pool[T]) purge() {
	p.mu.Lock()
	defer p.mu.Unlock()
	sift := func(l jobs[T]) (kept, dropped jobs[T]) {
		for j := l.pop(); j != nil; j = l.pop() {
			if p.closed || j.node.Futile() {
				p.unload(j)
				p.stage.abandon(j.node)
				dropped.push(j)
			} else {
				kept.push(j)
			}
		}
		return kept, dropped
	}
	for key, l := range p.behind {
		p.behind[key], _ = sift(l)
	}
	var dropped jobs[T]
	p.ready, dropped = sift(p.ready)
	for j := dropped.pop(); j != nil; j = dropped.pop() {
		p.retire(j)
	}
	p.notFull.Broadcast()
	p.notEmpty.Broadcast()
}

func (p *pool[T]) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.purge()
}
