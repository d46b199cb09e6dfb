package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// topicID tells a topic from an earlier one with its name. It is zero if it is not known.
type topicID = [16]byte

var errDeleted = errors.New("was deleted while it was being read")

func deleted(topic string) error { return fmt.Errorf("topic %q %w", topic, errDeleted) }

// identify returns the IDs of those of the topics that are known to exist.
func (c cluster) identify(ctx context.Context, topics ...string) map[string]topicID {
	if len(topics) == 0 {
		return nil
	}
	resp, err := ask[*kmsg.MetadataResponse](ctx, c, metadataRequest(topics))
	if err != nil {
		return nil
	}
	ids := map[string]topicID{}
	for _, t := range resp.Topics {
		if t.ErrorCode == 0 && t.Topic != nil && t.TopicID != (topicID{}) {
			ids[*t.Topic] = t.TopicID
		}
	}
	return ids
}

// dropReplaced removes the commits for topics that have been created anew, and returns
// an error if there were any. A commit names its topic, so it would count for the new
// one, and have the group skip that one's first records.
//
// The look-up may go to another broker than the commit, so it gets a small part of the
// time that ctx has left. If it fails, nothing is removed.
func (c cluster) dropReplaced(ctx context.Context, due map[*partition]commit) (err error) {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/5)
		defer cancel()
	}
	read, topics := map[*partition]topicID{}, map[string]bool{}
	for p := range due {
		if id := p.progress().topicID; id != (topicID{}) {
			read[p], topics[p.topic] = id, true
		}
	}
	now := c.identify(ctx, slices.Collect(maps.Keys(topics))...)
	for p, id := range read {
		if present, exists := now[p.topic]; exists && present != id {
			delete(due, p)
			err = deleted(p.topic)
		}
	}
	return err
}
