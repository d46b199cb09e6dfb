package broker

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kfake"
)

// keptBytes is how much of each partition the embedded broker keeps when every group has read it.
// That bounds its memory too, which has an entry for each batch.
const keptBytes = 1 << 30

// trim deletes the segments that are older than the last kept bytes of their partition, and
// that every group has read, or has no more use for. It leaves a topic with a policy of its own to that.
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
	readers, err := e.readers(ctx, topic, p.Partition)
	if err != nil {
		return err
	}
	// The last segment always stays: after a kill, it is all that tells the partition's next offset.
	var newer int64
	for _, s := range slices.Backward(list) {
		if newer += s.Size; newer < kept || s.Base <= p.LogStartOffset {
			continue
		}
		behind := slices.DeleteFunc(slices.Clone(readers), func(r reader) bool { return r.unread >= s.Base })
		holder := slices.IndexFunc(behind, func(r reader) bool { return !r.stale })
		if holder < 0 {
			if !e.release(ctx, behind, topic, p.Partition) {
				return nil
			}
			return e.fake.DeleteRecords(topic, p.Partition, s.Base)
		}
		if group := behind[holder].group; e.holders[dir] != group {
			e.holders[dir] = group
			e.log.Warn("a topic keeps growing until a consumer group has read it, or is deleted", "topic", topic, "group", group)
		}
	}
	return nil
}

// reader is a group that reads a partition, or once did.
type reader struct {
	group string
	// unread is the first offset that it has yet to commit.
	unread int64
	stale  bool
}

// readers returns the slowest first.
func (e *Embedded) readers(ctx context.Context, topic string, partition int32) (readers []reader, err error) {
	groups, err := ask(ctx, "list the consumer groups", func(ctx context.Context) ([]string, error) {
		groups, err := e.cluster.admin.ListGroups(ctx)
		return groups.Groups(), err
	})
	for _, name := range groups {
		g := e.fake.GroupInfo(name)
		if g == nil {
			continue
		}
		subscribed := slices.ContainsFunc(g.Members, func(m kfake.GroupMember) bool { return slices.Contains(m.SubscribedTopics, topic) })
		if subscribed || len(g.Commits[topic]) > 0 {
			readers = append(readers, reader{name, g.Commits[topic][partition].Offset, !subscribed && e.isStale(ctx, name, topic, len(g.Members) > 0)})
		}
	}
	slices.SortStableFunc(readers, func(a, b reader) int { return cmp.Compare(a.unread, b.unread) })
	return readers, err
}
