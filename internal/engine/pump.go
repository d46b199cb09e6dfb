package engine

import (
	"time"

	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/internal/syncx"
)

// interrupt makes the pump reconsider what it may start.
func (s *source) interrupt() {
	s.mu.Lock()
	s.interrupted.Store(true)
	s.mu.Unlock()
	s.wakePump.Ring()
}

func (s *source) pump() {
	timer := time.NewTimer(pauseAfter)
	defer timer.Stop()
	for !s.run.aborted() {
		c, recheck := s.admit()
		if s.noteStarved(c == nil); c != nil {
			s.finishChunk(c, s.runChunk(c))
			continue
		}
		if timer.Stop(); recheck > 0 {
			timer.Reset(recheck)
		}
		select {
		case <-s.wakePump:
		case <-timer.C:
		case <-s.due:
			s.sweepDirty()
		case <-s.run.work.Done():
		}
	}
}

// noteStarved flushes the stages that collect messages for as long as the source
// has some in flight and can start no more, since they might be waiting for more.
func (s *source) noteStarved(idle bool) {
	starved := false
	if idle {
		s.mu.Lock()
		starved = s.inFlight.Count > 0 && ((s.exhausted || s.draining.Load() > 0) && s.backlog.Count == 0 || s.atLimit())
		s.mu.Unlock()
	}
	if starved && s.endFlush == nil {
		s.endFlush = s.run.flush()
	} else if !starved && s.endFlush != nil {
		s.endFlush()
		s.endFlush = nil
	}
}

// atLimit reports whether a limit keeps records out, given that the pump is idle.
func (s *source) atLimit() bool {
	return s.backlog.Count > 0 && s.run.admitting() || s.window > 0 && s.inFlight.Count >= s.window
}

// admit returns the next records to start. If there are none it may return when to ask again.
func (s *source) admit() (c *chunk, recheck time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interrupted.Store(false)
	if !s.run.admitting() {
		return nil, 0
	}
	for range s.turns {
		a := s.turns[0]
		c = a.admit()
		if s.turns = s.turns[1:]; len(a.batches) > 0 {
			s.turns = append(s.turns, a)
		}
		if c != nil {
			if s.backlog.minus(s.parked).below(s.readAhead().over(2).plus(Load{1, 1})) {
				s.heldSince = time.Time{}
				s.wakeReader.Ring()
			}
			return c, 0
		}
	}
	return nil, s.parkHeldUp()
}

// parkHeldUp pauses the partitions whose backlog keeps the others from being read.
// Ordinary back-pressure passes before that, since a pause wastes what the client has fetched.
func (s *source) parkHeldUp() (recheck time.Duration) {
	if s.wantsMore() {
		s.wakeReader.Ring()
	}
	if s.wantsMore() || !s.inFlight.below(s.limit) || len(s.assignments) < 2 {
		s.heldSince = time.Time{}
		return 0
	}
	if s.heldSince.IsZero() {
		s.heldSince = time.Now()
	}
	if left := pauseAfter - time.Since(s.heldSince); left > 0 {
		return left
	}
	for _, a := range s.turns {
		a.setPaused(true)
	}
	s.heldSince = time.Time{}
	s.wakeReader.Ring()
	return 0
}

// runChunk starts a chunk's records, and returns how many before it was interrupted.
func (s *source) runChunk(c *chunk) int {
	b, nodes := c.batch, c.nodes
	for i := range nodes {
		if s.interrupted.Load() {
			return i
		}
		row := c.first + i
		if b.Settled != nil {
			b.observe(&nodes[i], row)
		}
		value, _ := b.Records.Value(row)
		deliver(s.strand, s.step, &nodes[i], b.table.Row(row), value)
	}
	return len(nodes)
}

func (s *source) finishChunk(c *chunk, started int) {
	s.mu.Lock()
	a := c.assignment
	if started < len(c.nodes) {
		a.putBack(c, started)
	}
	a.sweep()
	s.mu.Unlock()
	s.swept()
}

func (s *source) track() {
	for {
		select {
		case <-s.due:
		case <-s.run.work.Done():
			return
		}
		s.sweepDirty()
		s.wakePump.Ring()
		syncx.Sleep(s.run.work, trackEvery)
	}
}

func (s *source) sweepDirty() {
	s.dirtyMu.Lock()
	dirty := s.dirty
	s.dirty = nil
	s.dirtyMu.Unlock()
	s.mu.Lock()
	for _, a := range dirty {
		a.dirty.Store(false)
		a.sweep()
	}
	s.mu.Unlock()
	s.swept()
}

// swept tells whoever waits for the source to empty, and stops the run if an
// assignment can commit no further for a reason that no stage has reported.
func (s *source) swept() {
	s.mu.Lock()
	waitedFor := s.inFlight.Count == 0 && (s.backlog.Count == 0 || !s.run.admitting()) || s.revoking > 0
	blocked := s.blockage
	s.blockage = nil
	s.mu.Unlock()
	if blocked != nil && s.run.intake.Err() == nil {
		s.Fail(blocked)
	}
	if waitedFor {
		s.run.progress.Fire()
	}
}

// observe reports a record's outcome to the connector.
func (b *batch) observe(node *acktree.Node, row int) {
	node.Observe(acktree.ObserverFunc(func(o acktree.Outcome) { b.Settled(row, envelope.Public(o)) }))
}
