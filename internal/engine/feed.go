package engine

import (
	"context"
	"slices"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
)

// Assign implements connector.Feed.
func (s *source) Assign(p connector.Partition) connector.Assignment {
	a := &assignment{Partition: p, source: s}
	if a.home = s.run.forest.NewHome(a, a.wake); s.transactional {
		s.epoch.Join(a.home)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.assignments = append(s.assignments, a); s.closed {
		a.end()
	}
	return a
}

// Drain implements connector.Feed.
func (s *source) Drain(ctx context.Context) error {
	// The pump flushes once it has started every record, so that no batch is cut short before.
	s.draining.Add(1)
	s.wakePump.Ring()
	defer s.wakePump.Ring()
	defer s.draining.Add(-1)
	var err error
	s.mu.Lock()
	dropped := s.dropped
	s.mu.Unlock()
	if cause := s.run.progress.Await(ctx, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		stuck := slices.ContainsFunc(s.assignments, func(a *assignment) bool { return a.stuck })
		if s.closed || stuck || s.dropped > dropped || s.backlog.Count > 0 && s.run.intake.Err() != nil {
			err = ack.ErrAbandoned
		}
		return err != nil || s.inFlight.Count+s.backlog.Count == 0
	}); cause != nil {
		return cause
	}
	return err
}

// EndEpoch implements connector.Feed.
func (s *source) EndEpoch(committed bool) {
	s.mu.Lock()
	s.torn = false
	s.mu.Unlock()
	s.epoch.End(committed)
}

// Intact implements connector.Feed.
func (s *source) Intact() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.torn && s.inFlight.Count == 0
}
