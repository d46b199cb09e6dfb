package broker

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Owner knows the platform's own consumer groups.
type Owner interface {
	// Stale reports whether a group is the platform's, and has no more use for a topic. It is asked
	// only while no member subscribes to the topic, and running says whether the group has any.
	Stale(ctx context.Context, group, topic string, running bool) (bool, error)
	// Forget deletes any copy of an offset that the broker has deleted.
	Forget(ctx context.Context, group, topic string, partition int32) error
}

// SetOwner lets the broker delete a stale offset when that is all that keeps old records. Until then
// the offset stays, so a group that comes back to a topic never reads a record again.
func (e *Embedded) SetOwner(owner Owner) { e.owner.Store(&owner) }

func (e *Embedded) isStale(ctx context.Context, group, topic string, running bool) bool {
	owner := e.owner.Load()
	if owner == nil {
		return false
	}
	stale, err := ask(ctx, "find what a group reads", func(ctx context.Context) (bool, error) { return (*owner).Stale(ctx, group, topic, running) })
	return stale && err == nil // The next trim asks again.
}

// release deletes the offsets of stale readers, and reports whether it could. The broker refuses if one has subscribed meanwhile.
func (e *Embedded) release(ctx context.Context, stale []reader, topic string, partition int32) bool {
	for _, r := range stale {
		_, err := ask(ctx, "delete a stale offset", func(ctx context.Context) (any, error) {
			deleted, err := e.cluster.admin.DeleteOffsets(ctx, r.group, kadm.TopicsSet{topic: {partition: {}}})
			if err = cmp.Or(err, deleted[topic][partition]); err != nil {
				return nil, err
			}
			return nil, (*e.owner.Load()).Forget(ctx, r.group, topic, partition)
		})
		if err != nil {
			e.log.Warn("a topic cannot be trimmed for now", "topic", topic, "group", r.group, "error", err)
			return false
		}
		e.log.Info("a group that no longer reads a topic has lost its place there", "topic", topic, "partition", partition, "group", r.group)
	}
	return true
}
