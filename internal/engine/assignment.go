package engine

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// assignment is a connector.Assignment. It keeps a partition's records in order
// from their delivery to their commit. Its source's lock guards it.
type assignment struct {
	connector.Partition
	source  *source
	home    *acktree.Home
	lag     atomic.Int64
	dirty   atomic.Bool
	leaving atomic.Bool // revoking, for those who do not have the lock
	// inherited is how many records the partition had at the first delivery, at most.
	inherited atomic.Uint64

	batches  []*batch // those with records that have not started
	backlog  Load
	chunks   []*chunk // those with records that are in flight
	inFlight Load
	seq      uint64
	movedAt  time.Time // when the oldest record in flight became the oldest

	startedTime time.Time // of the last record that has started

	// These are in use only if a window stage has seen a record, but for marks.
	finished progress
	tethers  map[*stage]*tether
	marks    map[string]mark // by stage

	paused   bool
	revoking bool
	stuck    bool // a record will not be committed, so no later one may be
}

type batch struct {
	connector.Batch
	table *metadata.Table
	ends  []int // ends[i] is the size of the records before i
	next  int   // the first record that has not started
}

func (b *batch) record(i int) (r message.Record) {
	r.Origin = b.Records.Origin(i)
	r.Value, _ = b.Records.Value(i)
	r.Key, r.Headers, r.Time = b.Records.Attributes(i)
	return r
}

func (b *batch) load(from, to int) Load { return Load{to - from, b.ends[to] - b.ends[from]} }

// chunk is records of one batch that were started together.
type chunk struct {
	assignment *assignment
	batch      *batch
	first      int
	nodes      []acktree.Node
	done       int // how many have left the flight
	startedAt  time.Time
}

// Deliver implements connector.Assignment.
func (a *assignment) Deliver(cb connector.Batch) {
	n := cb.Records.Len()
	if n == 0 {
		return
	}
	b := &batch{Batch: cb, ends: make([]int, n+1)}
	b.table = metadata.NewTable(append([]metadata.Column{metadata.NewColumn(b.record)}, cb.Metadata...)...)
	b.table.Records = cb.Records
	for i := range n {
		_, size := cb.Records.Value(i)
		b.ends[i+1] = b.ends[i] + size
	}

	s := a.source
	s.mu.Lock()
	if a.inherited.Load() == 0 {
		a.inherited.Store(math.MaxUint64)
		if lag := a.lag.Load(); lag >= int64(n) { // or else the connector does not tell
			a.inherited.Store(uint64(lag))
		}
	}
	if !a.revoking {
		a.enqueue(b, len(a.batches))
		a.addBacklog(b.load(0, n))
	}
	s.mu.Unlock()
	s.wakePump.Ring()
}

func (a *assignment) enqueue(b *batch, at int) {
	if len(a.batches) == 0 {
		a.source.turns = append(a.source.turns, a)
	}
	a.batches = slices.Insert(a.batches, at, b)
}

func (a *assignment) addBacklog(l Load) {
	s := a.source
	a.backlog, s.backlog = a.backlog.plus(l), s.backlog.plus(l)
	if a.paused {
		s.parked = s.parked.plus(l)
	}
}

func (a *assignment) addInFlight(l Load) {
	a.inFlight, a.source.inFlight = a.inFlight.plus(l), a.source.inFlight.plus(l)
}

func (l Load) negated() Load { return Load{}.minus(l) }

func (a *assignment) setPaused(paused bool) {
	if a.paused == paused || a.Pause == nil {
		return
	}
	backlog := a.backlog
	a.addBacklog(backlog.negated())
	a.paused = paused
	a.addBacklog(backlog)
	a.Pause(paused)
}

// admit takes the records that may start now, or returns nil.
func (a *assignment) admit() *chunk {
	s, b := a.source, a.batches[0]
	room := s.limit.minus(s.inFlight)
	if room.Count <= 0 || room.Bytes <= 0 {
		return nil
	}
	if len(s.assignments) > 1 {
		// Take at most half of what the others leave, so that one that is stuck leaves room.
		room = room.plus(a.inFlight).over(2).minus(a.inFlight)
	}
	n := max(0, min(room.Count, maxChunk, len(b.ends)-1-b.next))
	n = sort.Search(n, func(i int) bool { return b.load(b.next, b.next+i+1).Bytes > room.Bytes })
	if n == 0 && a.inFlight.Count > 0 {
		return nil
	}
	n = max(n, 1) // a record that is larger than the room passes alone

	c := &chunk{assignment: a, batch: b, first: b.next, nodes: acktree.NewRoots(a.home, a.seq, n), startedAt: time.Now()}
	load := b.load(b.next, b.next+n)
	a.addBacklog(load.negated())
	a.addInFlight(load)
	a.seq += uint64(n)
	_, _, a.startedTime = b.Records.Attributes(b.next + n - 1)
	if b.next += n; b.next == len(b.ends)-1 {
		a.batches[0] = nil
		if a.batches = a.batches[1:]; len(a.batches) == 0 {
			a.setPaused(false)
		}
	}
	if a.chunks = append(a.chunks, c); len(a.chunks) == 1 {
		a.movedAt = c.startedAt
		c.nodes[0].Watch()
	}
	return c
}

// putBack returns to the backlog the records of the latest chunk that did not start.
func (a *assignment) putBack(c *chunk, started int) {
	if a.home.Ended() {
		return
	}
	b := c.batch
	load := b.load(c.first+started, c.first+len(c.nodes))
	c.nodes = c.nodes[:started]
	a.addInFlight(load.negated())
	a.seq -= uint64(load.Count)
	if a.revoking {
		a.source.dropped += load.Count
		return
	}
	if b.next == len(b.ends)-1 {
		a.enqueue(b, 0)
	}
	b.next -= load.Count
	a.addBacklog(load)
}

// wake is called when a watched node finishes.
func (a *assignment) wake() {
	if s := a.source; !a.dirty.Swap(true) {
		s.dirtyMu.Lock()
		s.dirty = append(s.dirty, a)
		s.dirtyMu.Unlock()
		s.due.Ring()
	}
}

// sweep takes the finished prefix out of the flight and commits it, and watches
// the first record that has not finished.
func (a *assignment) sweep() {
	moved := false
	for len(a.chunks) > 0 {
		c := a.chunks[0]
		from, commit := c.done, c.done
		for ; c.done < len(c.nodes); c.done++ {
			node := &c.nodes[c.done]
			if !node.Succeeded() {
				if node.Watch() {
					break
				}
				a.check(c, node)
			}
			if !a.stuck {
				commit++
			}
		}
		moved = moved || c.done > from
		a.addInFlight(c.batch.load(c.first+from, c.first+c.done).negated())
		if a.source.committed += int64(commit - from); commit > from && c.batch.Commit != nil {
			c.batch.Commit(c.first + commit)
		}
		if commit > from && len(a.tethers) > 0 {
			a.advance(c, commit)
		}
		if c.done < len(c.nodes) {
			break
		}
		a.chunks[0] = nil
		a.chunks = a.chunks[1:]
	}
	if moved && len(a.chunks) > 0 {
		a.movedAt = time.Now()
	}
}

// check decides whether a commit may pass a finished record that did not simply succeed.
func (a *assignment) check(c *chunk, node *acktree.Node) {
	o := node.Outcome()
	if a.stuck || o.OK() || o.Status == acktree.Failed && a.source.redelivers && !node.Futile() {
		return
	}
	a.stuck, a.source.torn = true, true
	if !node.Futile() && !a.revoking {
		a.source.blockage = fmt.Errorf("cannot commit %v: %w", c.batch.Records.Origin(c.first+c.done), o.Err)
	}
}

// Revoke implements connector.Assignment.
func (a *assignment) Revoke(ctx context.Context) {
	s := a.source
	s.mu.Lock()
	a.dropBacklog()
	s.revoking++
	s.interrupted.Store(true)
	s.mu.Unlock()

	s.run.release()
	endFlush := s.run.flush()
	_ = s.run.progress.Await(ctx, func() bool { // what is left at the deadline is abandoned below
		s.mu.Lock()
		defer s.mu.Unlock()
		return a.inFlight.Count == 0
	})
	endFlush()

	s.mu.Lock()
	s.revoking--
	left := a.end()
	s.mu.Unlock()
	if left > 0 {
		s.log.Warn("partition revoked with unfinished messages, which will be delivered again",
			"topic", a.Topic, "partition", a.ID, "messages", left)
		s.run.purge()
	}
	s.wakePump.Ring()
	s.run.progress.Fire()
}

func (a *assignment) dropBacklog() {
	s := a.source
	a.setPaused(false)
	s.dropped += a.backlog.Count
	a.addBacklog(a.backlog.negated())
	a.revoking, a.batches = true, nil
	a.leaving.Store(true)
	s.turns = slices.DeleteFunc(s.turns, func(o *assignment) bool { return o == a })
	s.wakeReader.Ring()
}

// end commits the finished prefix, abandons the rest and returns how many that is.
func (a *assignment) end() (left int) {
	s := a.source
	a.dropBacklog()
	a.sweep()
	a.home.End()
	if left = a.inFlight.Count; left > 0 {
		s.dropped += left
		s.torn = true
		s.interrupted.Store(true)
	}
	a.addInFlight(a.inFlight.negated())
	a.chunks = nil
	s.assignments = slices.DeleteFunc(s.assignments, func(o *assignment) bool { return o == a })
	return left
}

// SetLag implements connector.Assignment.
func (a *assignment) SetLag(records int64) { a.lag.Store(records) }
