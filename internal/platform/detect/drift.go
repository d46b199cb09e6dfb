package detect

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/braid-go/braid/internal/platform/alert"
)

const (
	// minHits is how often something new must show to be drift.
	minHits = 3
	// settleAfter is how long a new field or type is reported before it is a part of the schema.
	settleAfter = 24 * time.Hour
	// goneOdds is how unlikely an absence must be, as a logarithm: one in a billion.
	goneOdds = -20.7
	// The fewest hits that must have been missed. Optional fields come and go in runs, which the odds overlook.
	missedRequired, missedOptional = 20, 50
	// An object is a map if mapKeys of its keys, and most of them, each show less often than rareShare.
	mapKeys, rareShare = 32, 0.02
)

// isNew reports whether it is too unlikely that a trait was always possible, and that all its
// hits have fallen after its first by chance. That tells drift from a rare optional field.
func (t *trait) isNew(c *Config, chances int64) bool {
	logFalling := func(n int64) float64 { // of n (n-1) ... with a factor for each hit
		whole, _ := math.Lgamma(float64(n + 1))
		rest, _ := math.Lgamma(float64(n - t.Hits + 1))
		return whole - rest
	}
	// The first hit is where the comparison starts, and so is no evidence: the last term undoes its factor.
	odds := logFalling(chances-t.Before) - logFalling(chances) + math.Log(float64(chances)/float64(chances-t.Before))
	return t.Hits >= minHits && odds < -2*math.Log(float64(c.SampleSize))
}

// isGone reports whether a trait has been absent for too long to be merely optional.
func (t *trait) isGone(c *Config, chances int64) bool {
	absent, known := chances-t.Last, t.Last-t.Excused
	if !t.Settled {
		known -= t.Before
	}
	share, least := min(float64(t.Hits)/float64(known+1), 0.999), int64(missedRequired)
	if t.Hits < known {
		least = int64(missedOptional / share)
	}
	return t.Hits >= minHits && absent >= max(min(least, int64(c.SampleSize)), 3*t.Gap) && float64(absent)*math.Log1p(-share) < goneOdds
}

// driftCheck is one look at the fields of a stream.
type driftCheck struct {
	config  *Config
	stream  *stream
	now     time.Time
	reports []report
}

// site is a trait's place in a payload.
type site struct{ owner, path, condition string }

// The conditions of a field. A kind follows the last.
const appeared, vanished, became = "appeared", "vanished", "became "

func (c *driftCheck) within(in container) {
	c.closeIfMap(in.field)
	for childPath, f := range in.field.Children {
		owner := in.ownerOf(childPath)
		left := c.judgePresence(in.field, f, site{owner, childPath, appeared})
		left = c.judgeKinds(f, site{owner: owner, path: childPath}) || left
		c.within(container{childPath, owner, f})
		if in.field.Children[childPath] == nil {
			c.endKinds(f, childPath)
		}
		if left { // Its members get no more chances, so nothing else would end their alerts.
			c.endMembers(f)
		}
	}
}

// judgePresence judges a child, and reports whether it has just been found to have left its parent.
func (c *driftCheck) judgePresence(parent, f *field, at site) (left bool) {
	if f.Presence.Settled {
		return !isElement(at.path) && c.judgeGone(&f.Presence, parent.Objects, site{at.owner, at.path, vanished})
	}
	left = c.judgeNew(&f.Presence, parent.Objects, at, func(r *report) {
		r.Severity, r.Title = alert.Low, fmt.Sprintf("%s now include %s", c.stream.ID, at.path)
		r.Description = fmt.Sprintf("%s was in none of the %d before.", at.path, f.Presence.Before)
	})
	if left {
		delete(parent.Children, at.path)
	}
	return left
}

// endMembers ends the conditions of all that is within a field. One that shows again is reported again.
func (c *driftCheck) endMembers(f *field) {
	for path, member := range f.Children {
		switch t := &member.Presence; {
		case t.Since.IsZero():
		case t.Settled:
			c.end(path, vanished)
		default:
			c.end(path, appeared)
		}
		c.endKinds(member, path)
		c.endMembers(member)
	}
}

func (c *driftCheck) endKinds(f *field, path string) {
	for kind, t := range f.Kinds {
		if !t.Since.IsZero() {
			c.end(path, became+kind)
		}
	}
}

func (c *driftCheck) end(path, condition string) {
	c.add(site{path: path, condition: condition}).ended = true
}

// closeIfMap stops watching the keys of an object that has ever new ones, but for those that are common.
func (c *driftCheck) closeIfMap(f *field) {
	isRare := func(_ string, child *field) bool {
		return child.Presence.Since.IsZero() && float64(child.Presence.Hits) <= max(1, rareShare*float64(f.Objects)) && f.Objects > 1
	}
	rare := 0
	for path, child := range f.Children {
		if isRare(path, child) && child.Presence.Last < f.Objects {
			rare++
		}
	}
	if rare >= mapKeys && rare > len(f.Children)/2 && f.Objects >= mapKeys {
		f.Open = true
		for path, child := range f.Children {
			if isRare(path, child) {
				c.endKinds(child, path)
				c.endMembers(child)
				delete(f.Children, path)
			}
		}
	}
}

// judgeKinds judges the types of a field, and reports whether it has just been found to be an object or an array no more.
func (c *driftCheck) judgeKinds(f *field, at site) (left bool) {
	for kind, t := range f.Kinds {
		at.condition = became + kind
		if t.Settled && isContainer(kind) && t.Reported <= t.Last && t.isGone(c.config, f.Presence.Hits) {
			t.Reported, left = f.Presence.Hits, true
		}
		if !t.Settled && c.judgeNew(t, f.Presence.Hits, at, func(r *report) {
			was := strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(f.Kinds)), func(k string) bool { return !f.Kinds[k].Settled }), " or ")
			r.Severity, r.Title = alert.High, fmt.Sprintf("%s changed from %s to %s in %s", at.path, was, kind, c.stream.ID)
			r.Description = fmt.Sprintf("None of its %d values before was of type %s. Check the mappings that convert it.", t.Before, kind)
			r.Details = map[string]any{"condition": "changed type", "from": was, "to": kind}
		}) {
			delete(f.Kinds, kind)
			left = left || isContainer(kind)
		}
	}
	return left
}

// judgeNew judges a trait that has not settled, and reports whether it has left again.
func (c *driftCheck) judgeNew(t *trait, chances int64, at site, describe func(*report)) (left bool) {
	example := t.example
	t.example = nil
	switch reported := !t.Since.IsZero(); {
	case reported && t.isGone(c.config, chances):
		c.add(at).ended = true
		return true
	case reported && c.now.Sub(t.Since) > settleAfter:
		t.Settled, t.Since, t.Excused = true, time.Time{}, t.Before
	case reported && t.Last > t.Reported, !reported && t.isNew(c.config, t.Last):
		if t.Reported = t.Last; !reported {
			t.Since = c.now
		}
		r := c.add(at)
		if describe(r); example != nil {
			r.EventID, r.Sample = example.ID, example.Payload
		}
	case !reported && chances > 10*t.Before:
		t.Settled = true // It is only rare.
	}
	return false
}

// judgeGone judges a settled trait, and reports whether it has just been found gone.
func (c *driftCheck) judgeGone(t *trait, chances int64, at site) (left bool) {
	if t.Returned {
		c.add(at).ended, t.Returned = true, false
	}
	if chances == t.Reported || !t.isGone(c.config, chances) {
		return false
	}
	if t.Reported = chances; t.Since.IsZero() {
		t.Since, left = c.now, true
	}
	r, share := c.add(at), min(1, float64(t.Hits)/float64(t.Last-t.Excused))
	if r.Severity = alert.Medium; share == 1 {
		r.Severity = alert.High
	}
	r.Title = fmt.Sprintf("%s no longer include %s", c.stream.ID, at.path)
	r.Description = fmt.Sprintf("%s used to be in %s%% of them, and is missing or null in the last %d.", at.path, figure(100*share), chances-t.Last)
	return left
}

func (c *driftCheck) add(at site) *report {
	r := c.stream.about(alert.SchemaDrift, at.condition, at.path, c.now)
	r.owner, r.Details = at.owner, map[string]any{"condition": at.condition}
	c.reports = append(c.reports, r)
	return &c.reports[len(c.reports)-1]
}
