package engine

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// Batching says when a batch is complete. Package topology documents it.
type Batching struct {
	Count  int
	Bytes  int
	Wait   time.Duration
	PerKey bool
}

// collector is the queue of a batch stage. A batch that is not full goes only to a
// worker that is free, so batches grow by themselves when the stage falls behind.
type collector[T any] struct {
	Batching
	stage     *stage
	key       func(message.Message[T]) (string, error) // nil if there is one series
	size      func(T) int
	succeeded atomic.Int64

	mu                sync.Mutex
	notEmpty, notFull sync.Cond
	only              series[T]
	series            map[string]*series[T]
	open              []*group[T] // oldest first, with some that have closed since
	full              []*group[T]
	inOpen, inFull    Load
	limit             bound // of inFull
	received          int64
	timer             *time.Timer
	armed, closed     bool
}

// series is the batches that must be handled one after another.
type series[T any] struct {
	key        string
	open       *group[T]
	full, busy int
}

type group[T any] struct {
	series   *series[T]
	messages []message.Message[T]
	load     Load
	due      time.Time
}

func newCollector[T any](st *stage, b Batching) *collector[T] {
	b.Count, b.Wait = cmp.Or(b.Count, 100), cmp.Or(b.Wait, 100*time.Millisecond)
	c := &collector[T]{Batching: b, stage: st, size: sizer[T](), limit: st.bufferBound(), series: map[string]*series[T]{}}
	c.notEmpty.L, c.notFull.L = &c.mu, &c.mu
	key, seed, spread := keyer[T](st), maphash.MakeSeed(), new(atomic.Uint64)
	switch workers := uint64(max(st.Concurrency, 1)); {
	case b.PerKey:
		c.key = func(m message.Message[T]) (string, error) {
			k, _, err := key(m)
			return k, err
		}
	case workers > 1 && !st.Unordered:
		c.key = func(m message.Message[T]) (string, error) {
			k, keyed, err := key(m)
			if !keyed {
				return strconv.FormatUint((spread.Add(1)-1)/uint64(b.Count)%workers, 10), err
			}
			return strconv.FormatUint(maphash.String(seed, k)%workers, 10), err
		}
	}
	st.holders = append(st.holders, c)
	st.run.hurried = append(st.run.hurried, c.wake)
	return c
}

// keyer returns what finds a message's key: the stage's function, or else the broker's key.
func keyer[T any](st *stage) func(message.Message[T]) (key string, keyed bool, err error) {
	own, _ := st.Key.(func(T) string)
	return func(m message.Message[T]) (key string, keyed bool, err error) {
		if own == nil {
			k := brokerKey(m.Envelope)
			return string(k), k != nil, nil
		}
		if err := safely(func() error {
			key = own(m.Payload)
			return nil
		}); err != nil {
			return "", false, keyError(err)
		}
		return key, true, nil
	}
}

// weigh returns the size of a payload, or if that is not known, of its record.
func (c *collector[T]) weigh(meta metadata.Set, payload T) int {
	size := c.size(payload)
	if size > 0 || c.Bytes == 0 {
		return size
	}
	if table, row := meta.Row(); table != nil {
		if records, ok := table.Records.(connector.Records); ok {
			value, _ := records.Value(row)
			return len(value)
		}
	}
	for r := range metadata.Sources[message.Record](meta) {
		size += len(r.Value)
	}
	return size
}

func (c *collector[T]) push(node *acktree.Node, meta metadata.Set, payload T) {
	st, key := c.stage, ""
	if c.key != nil {
		var err error
		m := message.Message[T]{Payload: payload, Envelope: st.envelope(node, meta)}
		if key, err = c.key(m); err != nil {
			st.dispose(st.judge(node, nil, err), failure{m.Envelope, payload, 1, err})
			return
		}
	}
	load := Load{1, c.weigh(meta, payload)}

	c.mu.Lock()
	defer c.mu.Unlock()
	for c.crowded() && !c.closed && !node.Futile() {
		c.notFull.Wait()
	}
	if c.closed || node.Futile() {
		st.abandon(node)
		return
	}
	s := c.seriesOf(key)
	if s.open != nil && c.Bytes > 0 && s.open.load.Bytes+load.Bytes > c.Bytes {
		c.seal(s)
	}
	if s.open == nil {
		c.begin(s)
	}
	g := s.open
	g.messages = slices.Grow(g.messages, 1)[:len(g.messages)+1]
	m := &g.messages[len(g.messages)-1]
	m.Payload, m.Envelope = payload, st.envelope(node, meta)
	g.load, c.inOpen = g.load.plus(load), c.inOpen.plus(load)
	c.received++
	if len(g.messages) == c.Count || c.Bytes > 0 && g.load.Bytes >= c.Bytes {
		c.seal(s)
	} else if !c.inOpen.below(DefaultInFlight) && c.prune() {
		c.seal(c.open[0].series)
	}
}

func (c *collector[T]) crowded() bool {
	return len(c.full) >= max(c.stage.Concurrency, 1) && !c.inFull.below(c.limit.Load)
}

func (c *collector[T]) seriesOf(key string) *series[T] {
	if c.key == nil {
		return &c.only
	}
	s := c.series[key]
	if s == nil {
		s = &series[T]{key: key}
		c.series[key] = s
	}
	return s
}

func (c *collector[T]) begin(s *series[T]) {
	s.open = &group[T]{series: s, due: time.Now().Add(c.Wait)}
	if !c.PerKey {
		s.open.messages = make([]message.Message[T], 0, min(c.Count, defaultBuffer))
	}
	c.prune()
	if c.open = append(c.open, s.open); !c.armed || c.stage.run.inHurry() {
		c.notEmpty.Signal()
	}
}

func (g *group[T]) isOpen() bool { return g.series.open == g }

// prune forgets batches that are no longer open, and reports whether any is.
func (c *collector[T]) prune() bool {
	if len(c.open) > 2*len(c.series)+16 { // some are behind one that stays open
		c.open = slices.DeleteFunc(c.open, func(g *group[T]) bool { return !g.isOpen() })
	}
	for len(c.open) > 0 && !c.open[0].isOpen() {
		c.open[0], c.open = nil, c.open[1:]
	}
	return len(c.open) > 0
}

// seal makes a series' open batch wait for nothing but a worker.
func (c *collector[T]) seal(s *series[T]) {
	g := s.open
	s.open, s.full = nil, s.full+1
	c.full, c.inOpen, c.inFull = append(c.full, g), c.inOpen.minus(g.load), c.inFull.plus(g.load)
	c.notEmpty.Signal()
}

// next retires the batch that a worker has done, and waits for another.
func (c *collector[T]) next(done *group[T]) *group[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if done != nil {
		done.series.busy--
		c.forget(done.series)
		c.limit.note(done.load.Count)
		done.messages = nil
	}
	free := func(g *group[T]) bool { return g.series.busy == 0 || c.stage.Unordered }
	for !c.closed {
		c.sealDue(free)
		if i := slices.IndexFunc(c.full, free); i >= 0 {
			g := c.full[i]
			c.full, c.inFull = slices.Delete(c.full, i, i+1), c.inFull.minus(g.load)
			g.series.full--
			g.series.busy++
			if c.notFull.Broadcast(); len(c.full)+len(c.open) > 0 {
				c.notEmpty.Signal() // another worker may be able to take one too
			}
			return g
		}
		c.notEmpty.Wait()
	}
	return nil
}

// sealDue seals the oldest batch that has waited long enough and can be handled at
// once. If there is none yet, it sets the timer.
func (c *collector[T]) sealDue(free func(*group[T]) bool) {
	if !c.prune() {
		return
	}
	now := time.Now()
	for _, g := range c.open {
		switch wait := g.due.Sub(now); {
		case !g.isOpen():
		case wait > 0 && !c.stage.run.inHurry():
			c.arm(wait)
			return
		case g.series.full == 0 && free(g):
			c.seal(g.series)
			return
		}
	}
}

func (c *collector[T]) arm(wait time.Duration) {
	if !c.armed { // or it is set for an earlier batch
		c.armed = true
		c.timer = time.AfterFunc(wait, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.armed = false
			c.notEmpty.Signal()
		})
	}
}

func (c *collector[T]) wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notEmpty.Signal()
}

func (c *collector[T]) forget(s *series[T]) {
	if s.open == nil && s.full+s.busy == 0 {
		delete(c.series, s.key)
	}
}

func (c *collector[T]) each(visit func(acktree.Position, Holding)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	list := func(g *group[T], how Holding) {
		for i := range g.messages {
			visit(nodeOf(g.messages[i].Envelope).Position(), how)
		}
	}
	for _, g := range c.full {
		list(g, Queued)
	}
	for _, g := range c.open {
		if g.isOpen() {
			list(g, Collected)
		}
	}
}

func (c *collector[T]) count(s *Stats) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.Queued += c.inOpen.Count + c.inFull.Count
	s.Received, s.Succeeded = c.received, c.succeeded.Load()
}

func (c *collector[T]) purge() {
	c.mu.Lock()
	defer c.mu.Unlock()
	// sift reports whether g is left empty. Its bytes stay counted until then.
	sift := func(g *group[T], total *Load) bool {
		g.messages = withoutFutile(c.stage, g.messages)
		left := Load{len(g.messages), g.load.Bytes * min(len(g.messages), 1)}
		*total, g.load = total.minus(g.load).plus(left), left
		return len(g.messages) == 0
	}
	c.full = slices.DeleteFunc(c.full, func(g *group[T]) bool {
		empty := sift(g, &c.inFull)
		if empty {
			g.series.full--
			c.forget(g.series)
		}
		return empty
	})
	for _, g := range c.open {
		if g.isOpen() && sift(g, &c.inOpen) {
			g.series.open = nil
			c.forget(g.series)
		}
	}
	c.notFull.Broadcast()
	c.notEmpty.Broadcast()
}

func (c *collector[T]) close() {
	c.mu.Lock()
	if c.closed = true; c.timer != nil {
		c.timer.Stop()
	}
	c.mu.Unlock()
	c.purge()
}
