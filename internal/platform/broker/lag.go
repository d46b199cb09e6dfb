package broker

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Lag returns how many records of the topics a group has yet to commit.
func (c *Cluster) Lag(ctx context.Context, group string, topics ...string) (int64, error) {
	lags, err := c.Lags(ctx, map[string][]string{group: topics})
	return lags[group], err
}

// Lags is [Cluster.Lag] for many groups, each with its topics. It takes no more requests than one group does from each broker.
func (c *Cluster) Lags(ctx context.Context, reading map[string][]string) (map[string]int64, error) {
	topics := slices.Concat(slices.Collect(maps.Values(reading))...)
	if len(topics) == 0 { // Kafka would take that for all.
		return nil, nil
	}
	slices.Sort(topics)
	return ask(ctx, "measure the lag", func(ctx context.Context) (map[string]int64, error) {
		committed := c.admin.FetchManyOffsets(ctx, slices.Collect(maps.Keys(reading))...)
		for _, offsets := range committed {
			if offsets.Err != nil && !errors.Is(offsets.Err, kerr.GroupIDNotFound) {
				return nil, offsets.Err
			}
		}
		spans, err := c.spans(ctx, slices.Compact(topics)...)
		byTopic := map[string][]span{}
		for _, s := range spans {
			byTopic[s.topic] = append(byTopic[s.topic], s)
		}
		lags := map[string]int64{}
		for group, topics := range reading {
			for _, topic := range topics {
				for _, s := range byTopic[topic] {
					at, _ := committed[group].Fetched.Lookup(topic, s.partition)
					lags[group] += max(0, s.end-max(s.start, at.At))
				}
			}
		}
		return lags, err
	})
}
