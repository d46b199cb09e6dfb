package kafka

import (
	"context"
	"maps"
	"slices"
)

// findOrigins returns where those partitions start whose present records are to be skipped.
//
// Under StartAtEnd they are those of the topics that are new to the group. What another
// partition holds has come since the group began, so to skip it would lose it. A
// pattern counts as one topic.
func (r *reader) findOrigins(ctx context.Context, partitions []topicPartition) (map[topicPartition]int64, error) {
	if !r.config.EveryInstance {
		committed, err := r.cluster.committed(ctx, r.config.Group, slices.Values(partitions), false)
		if err != nil || r.pattern != nil && len(committed) > 0 {
			return nil, err
		}
		known := byTopic(maps.Keys(committed))
		partitions = slices.DeleteFunc(slices.Clone(partitions), func(tp topicPartition) bool { return known[tp.topic] != nil })
	}
	return r.cluster.offsets(ctx, lastStable, slices.Values(partitions))
}
