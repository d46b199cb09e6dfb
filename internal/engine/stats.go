package engine

import "github.com/braid-go/braid/internal/syncx"

// Stats is a stage's counters. Package pipeline documents them.
type Stats struct {
	Name string
	Kind string

	Received, Succeeded, Filtered, Retried     int64
	Skipped, DeadLettered, Redelivered, Failed int64
	Abandoned                                  int64
	Queued, Pending, InFlight                  int
	Committed, Lag                             int64
}

// Stats returns the counters of each stage, producers first.
func (r *Run) Stats() []Stats {
	all := make([]Stats, len(r.stages))
	for i, st := range r.stages {
		all[i] = st.stats()
	}
	return all
}

func (st *stage) stats() Stats {
	s := Stats{
		Name: st.Name, Kind: string(st.Kind), Pending: len(st.site.Open()),
		Retried: st.counts[Retried].Load(), Skipped: st.counts[Skipped].Load(), DeadLettered: st.counts[DeadLettered].Load(),
		Redelivered: st.counts[Redelivered].Load(), Abandoned: st.counts[Abandoned].Load(), Failed: st.counts[Failed].Load(),
	}
	for _, w := range st.workers {
		s.Succeeded += int64(syncx.Peek(&w.passed))
		s.Filtered += int64(syncx.Peek(&w.filtered))
		s.Received += int64(syncx.Peek(&w.received))
	}
	again := st.recounted.Load()
	s.Received, s.Succeeded = s.Received-again, s.Succeeded-again
	for _, h := range st.holders {
		h.count(&s)
	}
	if st.entry != nil {
		st.entry.count(&s)
	}
	return s
}
