package engine

import (
	"slices"
	"time"

	"github.com/braid-go/braid/internal/acktree"
)

// view is what some sources could still bring, for a stage that waits for a message of theirs.
type view struct {
	blind    bool      // one is paused, cut off or has no partition, so its silence means nothing
	shared   string    // one of which another instance reads a part
	behind   bool      // there are records that have not started
	frontier time.Time // and the earliest of those that come next is of this time
	jams     []jam
}

// jam is the oldest record in flight in a partition of a source that is at its limit.
type jam struct {
	source   *source
	position acktree.Position
	since    time.Time
}

func viewOf(entries []entry) (v view) {
	for _, e := range entries {
		if s, ok := e.(*source); ok {
			s.addTo(&v)
		} else if !e.(*inlet).run.admitting() {
			v.blind = true
		}
	}
	return v
}

func (s *source) addTo(v *view) {
	cutOff := s.outage() != nil || !s.run.admitting()
	if s.shared.Load() {
		v.shared = s.Name
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	v.blind = v.blind || cutOff || len(s.assignments) == 0 && !s.exhausted && v.shared == ""
	for _, a := range s.assignments {
		if len(a.chunks) > 0 && s.atLimit() {
			v.jams = append(v.jams, jam{s, a.chunks[0].nodes[a.chunks[0].done].Position(), a.movedAt})
		}
		next := a.startedTime
		if len(a.batches) > 0 {
			_, _, next = a.batches[0].Records.Attributes(a.batches[0].next)
		} else if a.lag.Load() <= int64(a.inFlight.Count) && (s.window == 0 || s.inFlight.Count < s.window) {
			continue
		}
		v.lagsAt(next)
	}
}

// lagsAt notes that a message of this time is still to come.
func (v *view) lagsAt(next time.Time) {
	if !v.behind || next.Before(v.frontier) {
		v.behind, v.frontier = true, next
	}
}

// SetShared implements connector.Feed.
func (s *source) SetShared(shared bool) { s.shared.Store(shared) }

// entriesOf returns the sources and inlets that feed a channel.
func (r *Run) entriesOf(ch Channel) (entries []entry) {
	for _, st := range r.upstreamOf(ch) {
		if st.entry != nil {
			entries = append(entries, st.entry)
		}
	}
	return entries
}

// upstreamOf returns the stages whose messages can reach a channel.
func (r *Run) upstreamOf(ch Channel) (stages []*stage) {
	seen := map[int]bool{}
	for todo := []Channel{ch}; len(todo) > 0; todo = todo[1:] {
		for _, p := range r.wiring.producers[todo[0].Name] {
			if st := r.stages[p.node]; !seen[p.node] {
				seen[p.node], todo, stages = true, slices.Concat(todo, st.In), append(stages, st)
			}
		}
	}
	return stages
}

// repeatsOn reports whether a channel can bring a message again that does not show it
// by its place: one that a queue or the failure policy redelivers, or a window's.
func (r *Run) repeatsOn(ch Channel) bool {
	return slices.ContainsFunc(r.stages, func(st *stage) bool { return st.Policy.Action == Redeliver }) ||
		slices.ContainsFunc(r.upstreamOf(ch), func(up *stage) bool {
			return up.Kind == KindWindow || up.Kind == KindSource && !up.Info().Checkpoints
		})
}

// maybeReplayed reports whether an earlier assignment may have had a record of the message.
func maybeReplayed(node *acktree.Node) bool {
	for root := range node.Roots(nil) {
		if a, ok := root.Home().Owner.(*assignment); ok && root.Position().Seq() < a.inherited.Load() {
			return true
		}
	}
	return false
}

// leaving reports whether a stop or a revocation is waiting for a message.
func (r *Run) leaving(node *acktree.Node) bool {
	a, ok := node.Home().Owner.(*assignment)
	return ok && a.leaving.Load() || r.intake.Err() != nil
}

// release makes the stages that would keep messages for long give back those that are leaving.
func (r *Run) release() {
	r.futile.Fire()
	for _, release := range r.releasers {
		release()
	}
}
