package engine

import (
	"fmt"
	"hash/maphash"
	"sync"

	"github.com/braid-go/braid/internal/acktree"
)

// pool is the queue of a concurrent stage. No key belongs to a worker: a message
// is ready once the one before it with the same key is done, and any idle worker
// takes it. So a slow key delays no other.
type pool[T any] struct {
	stage *stage
	limit Load
	size  func(T) int
	key   func(T) string
	seed  maphash.Seed

	mu                sync.Mutex
	notEmpty, notFull sync.Cond
	ready             jobs[T]
	behind            map[uint64]jobs[T] // has each key that is ready or running
	spare             jobs[T]
	load              Load
	closed            bool
}

type job[T any] struct {
	item[T]
	key  uint64 // 0 for a message that may run beside any other
	size int
	err  error // the panic of the key function
	next *job[T]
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

func newPool[T any](st *stage, limit Load) *pool[T] {
	p := &pool[T]{stage: st, limit: limit, size: sizer[T](), seed: maphash.MakeSeed(), behind: map[uint64]jobs[T]{}}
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
		env := p.stage.envelope(it.node, it.meta)
		r, _ := env.Record()
		if r.Key == nil {
			r.Key = env.Target().Key
		}
		if r.Key != nil {
			hash = maphash.Bytes(p.seed, r.Key) | 1
		}
	}
	return hash, err
}

func (p *pool[T]) push(it item[T]) {
	key, err := p.keyOf(&it)
	size := p.size(it.payload)
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.load.below(p.limit) && !p.closed {
		p.notFull.Wait()
	}
	if p.closed {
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
		p.behind[key] = others
		return
	}
	if key != 0 {
		p.behind[key] = jobs[T]{}
	}
	p.ready.push(j)
	p.notEmpty.Signal()
}

func (p *pool[T]) serve(s *strand, step func(T)) {
	for j := p.next(nil); j != nil; j = p.next(j) {
		if j.err == nil {
			j.run(p.stage, s, step)
			continue
		}
		cause := fmt.Errorf("key function: %w", j.err)
		p.stage.dispose(p.stage.judge(j.node, nil, cause), failure{p.stage.envelope(j.node, j.meta), j.payload, 1, cause})
	}
}

// next retires the job that a worker has done, and waits for another.
func (p *pool[T]) next(done *job[T]) *job[T] {
	p.mu.Lock()
	defer p.mu.Unlock()
	if done != nil {
		p.retire(done)
	}
	for p.ready.head == nil {
		if p.closed {
			return nil
		}
		p.notFull.Broadcast() // what is queued waits for busy keys, so let others in
		p.notEmpty.Wait()
	}
	j := p.ready.pop()
	// A producer that is woken for each free place would cost more than the message.
	if p.load = p.load.minus(Load{1, j.size}); p.load.below(p.limit.minus(p.limit.over(8))) {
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
	s.Queued += p.load.Count
}

func (p *pool[T]) purge() {
	p.mu.Lock()
	defer p.mu.Unlock()
	sift := func(l jobs[T]) (kept, dropped jobs[T]) {
		for j := l.pop(); j != nil; j = l.pop() {
			if p.closed || j.node.Futile() {
				p.load = p.load.minus(Load{1, j.size})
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
