package kafka

import (
	"context"
	"maps"
	"math"
	"slices"
)

// span is the offsets that a partition held when the source was opened.
type span struct{ start, end int64 }

// goals are the spans that a source must see committed before it ends.
type goals map[topicPartition]span

func newGoals(ctx context.Context, c cluster, partitions []topicPartition) (goals, error) {
	ends, err := c.offsets(ctx, lastStable, slices.Values(partitions))
	if err != nil {
		return nil, err
	}
	starts, err := c.offsets(ctx, logStart, slices.Values(partitions))
	if err != nil {
		return nil, err
	}
	g := goals{}
	for tp, end := range ends {
		if starts[tp] < end {
			g[tp] = span{starts[tp], end}
		}
	}
	return g, nil
}

// limit returns the offset at which to stop delivering a partition.
func (g goals) limit(tp topicPartition) int64 {
	if g == nil {
		return math.MaxInt64
	}
	return g[tp].end
}

// caughtUp reports whether the group has committed every goal. To have delivered
// them is not enough: a rebalance could still hand unfinished records to a member
// that then leaves, and the run would succeed without them.
func (r *reader) caughtUp(ctx context.Context) bool {
	if r.health.troubled(ofGroup) {
		return false
	}
	owned := r.partitions()
	for _, p := range owned {
		if at := p.progress(); !at.positioned || at.read.Offset < p.limit {
			return false
		}
	}
	// Any failure shows in the offsets, and is reported elsewhere.
	if r.epochs != nil {
		r.epochs.hasten(ctx)
	} else {
		_ = r.feed.Drain(ctx)
		_ = r.commit(ctx)
	}

	others, heldBack := maps.Clone(r.goals), false
	for tp, p := range owned {
		// What open windows hold back is left for the next run.
		at := p.progress()
		if _, due := at.due(); due || at.finished.Offset < p.limit {
			return false
		}
		delete(others, tp)
		heldBack = heldBack || at.ceiling < p.limit
	}
	// Where windows hold commits back, those of other members do not show that they are done.
	return len(others) == 0 || heldBack || r.committedByOthers(ctx, others)
}

// committedByOthers reports whether nothing is left to deliver of partitions that
// other members hold. Those need not commit past a trailing marker.
func (r *reader) committedByOthers(ctx context.Context, others goals) bool {
	committed, err := r.cluster.committed(ctx, r.config.Group, maps.Keys(others), false)
	if err != nil {
		return false
	}
	for tp, goal := range others {
		if r.cluster.skipGaps(ctx, tp, max(committed[tp], goal.start), goal.end) < goal.end {
			return false
		}
	}
	return true
}
