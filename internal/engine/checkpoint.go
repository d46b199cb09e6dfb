package engine

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/braid-go/braid/internal/acktree"
)

const none = math.MaxInt64

// progress is an assignment's finished prefix.
type progress struct {
	seq    uint64 // of the first record that is not in it
	offset int64  // of the last that is
	time   time.Time
}

// tether ties a window stage to an assignment. The source's lock guards it.
type tether struct {
	windows   any    // the stage's own state
	closeDue  func() // has the stage look for windows to close; it must not block
	open      int64  // the lowest offset in the open windows, or none
	ripeAfter uint64 // when this position has finished, some can close
	emitted   []*emission
}

// emission is the results of windows that were closed together. Until they are
// confirmed, it holds the commit back as the windows did.
type emission struct {
	root             *acktree.Node
	at               time.Time
	lowest           int64
	mark             *mark // nil if it closed nothing
	begun, confirmed bool
}

// Restore implements connector.Assignment.
func (a *assignment) Restore(state string) {
	marks, err := decodeMarks(state)
	if err != nil {
		a.source.Fail(fmt.Errorf("the commit of %s[%d] %w", a.Topic, a.ID, err))
		return
	}
	a.source.mu.Lock()
	defer a.source.mu.Unlock()
	a.marks = marks
}

// checkpoint tells the connector how far it may commit, and what to store with the commit.
func (a *assignment) checkpoint() {
	if a.Checkpoint == nil || a.home.Ended() {
		return
	}
	limit := int64(none)
	for _, t := range a.tethers {
		limit = min(limit, t.open)
		for _, e := range t.emitted {
			limit = min(limit, e.lowest)
		}
	}
	a.Checkpoint(limit, encodeMarks(a.marks))
}

// advance notes that the records of c before index n are finished.
func (a *assignment) advance(c *chunk, n int) {
	row := c.first + n - 1
	_, _, at := c.batch.Records.Attributes(row)
	a.finished = progress{c.nodes[n-1].Position().Seq() + 1, c.batch.Records.Origin(row).Offset, at}
	for _, t := range a.tethers {
		a.ripen(t)
	}
}

func (a *assignment) ripen(t *tether) {
	if a.finished.seq > t.ripeAfter {
		t.ripeAfter = math.MaxUint64
		a.beginEmission(t)
	}
}

// beginEmission asks for windows to be closed. That counts as a message in flight
// from now on, so that no drain or revocation ends before it has.
func (a *assignment) beginEmission(t *tether) {
	root := &acktree.NewRoots(a.home, a.finished.seq, 1)[0]
	t.emitted = append(t.emitted, &emission{root: root, at: time.Now(), lowest: none})
	a.addInFlight(Load{Count: 1})
	t.closeDue()
}

// endEmission records the outcome of one. Marks are taken over in order, and never past a failure.
func (a *assignment) endEmission(stage string, t *tether, e *emission, o acktree.Outcome) {
	s := a.source
	s.mu.Lock()
	if !a.home.Ended() {
		a.addInFlight(Load{Count: -1})
		if e.confirmed, e.root = o.OK(), nil; !o.OK() && !a.revoking {
			s.blockage = fmt.Errorf("cannot commit the windows of stage %q: %w", stage, o.Err)
		}
		for ; len(t.emitted) > 0 && t.emitted[0].confirmed; t.emitted = t.emitted[1:] {
			if m := t.emitted[0].mark; m != nil {
				if a.marks == nil {
					a.marks = map[string]mark{}
				}
				a.marks[stage] = *m
				a.dropOvertaken(m.Watermark)
			}
		}
		a.checkpoint()
	}
	s.mu.Unlock()
	s.swept()
	s.wakePump.Ring()
}

// dropOvertaken forgets the marks below a watermark of stages that are gone, once no stage
// needs to inherit them. One that came back would reopen windows that the commit has passed.
func (a *assignment) dropOvertaken(watermark int64) {
	r := a.source.run
	for name, m := range a.marks {
		if m.Watermark < watermark && !r.hasWindow(name) && !slices.ContainsFunc(r.stages, a.lacksMark) {
			delete(a.marks, name)
		}
	}
}

// lacksMark reports whether a stage is a window over the assignment's source that has no mark yet.
func (a *assignment) lacksMark(st *stage) bool {
	_, marked := a.marks[st.Name]
	return st.Kind == KindWindow && !marked && slices.Contains(st.run.upstreamOf(st.In[0]), a.source.stage)
}

func (r *Run) hasWindow(name string) bool {
	return slices.ContainsFunc(r.stages, func(st *stage) bool { return st.Name == name && st.Kind == KindWindow })
}

// oldestEmission returns an emission that has not settled, if there is one.
func (a *assignment) oldestEmission() (u unsettled) {
	for _, t := range a.tethers {
		for _, e := range t.emitted {
			if e.root != nil && (u.node == nil || e.at.Before(u.since)) {
				u = unsettled{e.root, fmt.Sprintf("a window of %s[%d]", a.Topic, a.ID), e.at, e.at}
			}
		}
	}
	return u
}
