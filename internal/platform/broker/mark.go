package broker

import (
	"context"
	"slices"
)

// Mark is where some topics ended at one moment.
type Mark struct{ spans []span }

// Mark returns the present ends of the topics.
func (c *Cluster) Mark(ctx context.Context, topics ...string) (Mark, error) {
	spans, err := ask(ctx, "find the ends of topics", func(ctx context.Context) ([]span, error) { return c.spans(ctx, topics...) })
	return Mark{spans}, err
}

// Reached reports whether a group has committed every record before a mark. Unlike a lag of
// zero, that comes about also while records keep arriving.
func (c *Cluster) Reached(ctx context.Context, group string, mark Mark) (bool, error) {
	return ask(ctx, "read a group's offsets", func(ctx context.Context) (bool, error) {
		committed, err := c.committed(ctx, group)
		if err != nil {
			return false, err
		}
		return !slices.ContainsFunc(mark.spans, func(s span) bool {
			at, _ := committed.Lookup(s.topic, s.partition)
			return max(s.start, at.At) < s.end
		}), nil
	})
}
