package broker

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kfake"
)

// keptBytes is how much of each partition the embedded broker keeps when every group has read it.
// That bounds its memory too, which has an entry for each batch.
const keptBytes = 1 << 30

// trim deletes the segments that are older than the last kept bytes of their partition, and
// that every group has read. It leaves a topic with a policy of its own to that.
func (e *Embedded) trim(ctx context.Context, kept int64) error {
	topics, err := e.cluster.allTopics(ctx)
	if err != nil {
		return err
	}
	for _, topic := range topics {
		info := e.fake.TopicInfo(topic)
		if info == nil || info.Configs["retention.bytes"] != nil || info.Configs["retention.ms"] != nil || info.Configs["cleanup.policy"] != nil {
			continue
		}
		for _, p := range e.fake.PartitionInfos(topic) {
			if p.NumBytes <= kept {
				continue
			}
			if err := e.trimPartition(ctx, topic, p, kept); err != nil {
				return fmt.Errorf("trim topic %q: %w", topic, err)
			}
		}
	}
	return nil
}

func (e *Embedded) trimPartition(ctx context.Context, topic string, p *kfake.PartitionInfo, kept int64) error {
	dir := partitionDir(e.disk.dir, topic, p.Partition)
	list, err := segments(dir)
	if err != nil {
		return err
	}
	group, unread, err := e.slowest(ctx, topic, p.Partition)
	if err != nil {
		return err
	}
	// The last segment always stays: after a kill, it is all that tells the partition's next offset.
	var newer int64
	for _, s := range slices.Backward(list) {
		if newer += s.Size; newer < kept || s.Base <= p.LogStartOffset {
			continue
		}
		if s.Base <= unread {
			return e.fake.DeleteRecords(topic, p.Partition, s.Base)
		}
		if e.holders[dir] != group {
			e.holders[dir] = group
			e.log.Warn("a topic keeps growing until a consumer group has read it, or is deleted", "topic", topic, "group", group)
		}
	}
	return nil
}

// slowest returns the group that has read least of a partition, and the first offset that it has yet to commit.
func (e *Embedded) slowest(ctx context.Context, topic string, partition int32) (slowest string, unread int64, err error) {
	groups, err := ask(ctx, "list the consumer groups", func(ctx context.Context) ([]string, error) {
		groups, err := e.cluster.admin.ListGroups(ctx)
		return groups.Groups(), err
	})
	unread = math.MaxInt64
	for _, name := range groups {
		g := e.fake.GroupInfo(name)
		if g == nil {
			continue
		}
		reads := len(g.Commits[topic]) > 0 ||
			slices.ContainsFunc(g.Members, func(m kfake.GroupMember) bool { return slices.Contains(m.SubscribedTopics, topic) })
		if at := g.Commits[topic][partition].Offset; reads && at < unread {
			slowest, unread = name, at
		}
	}
	return slowest, unread, err
}
