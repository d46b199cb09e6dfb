package broker

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/braid-go/braid/ack"
)

// Position is a group's committed offset in a partition.
type Position struct {
	Topic string
	// TopicID tells the topic from a deleted one of its name, whose offsets say nothing of it.
	TopicID   string
	Partition int32
	Offset    int64
}

// committed returns no offsets for a group that does not exist.
func (c *Cluster) committed(ctx context.Context, group string) (kadm.OffsetResponses, error) {
	offsets, err := c.admin.FetchOffsets(ctx, group)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil, nil
	}
	return offsets, err
}

// standing returns the topics, and then a group's offsets.
func (c *Cluster) standing(ctx context.Context, group string) (kadm.TopicDetails, kadm.OffsetResponses, error) {
	topics, err := c.admin.ListTopics(ctx)
	if err != nil {
		return nil, nil, err
	}
	offsets, err := c.committed(ctx, group)
	return topics, offsets, errors.Join(err, offsets.Error())
}

// Positions returns where a group is.
func (c *Cluster) Positions(ctx context.Context, group string) ([]Position, error) {
	return ask(ctx, "read a group's offsets", func(ctx context.Context) (positions []Position, err error) {
		topics, offsets, err := c.standing(ctx, group)
		offsets.Each(func(o kadm.OffsetResponse) {
			if o.Err == nil && o.At >= 0 && topics.Has(o.Topic) {
				positions = append(positions, Position{o.Topic, topics[o.Topic].ID.String(), o.Partition, o.At})
			}
		})
		return positions, err
	})
}

// Restore commits those of a group's positions that the cluster has forgotten. If there
// are any, the error is unavailable for as long as the group has members.
func (c *Cluster) Restore(ctx context.Context, group string, positions []Position) error {
	if len(positions) == 0 {
		return nil
	}
	_, err := ask(ctx, "restore a group's offsets", func(ctx context.Context) (any, error) {
		topics, offsets, err := c.standing(ctx, group)
		var forgotten kadm.Offsets
		for _, p := range positions {
			if o, known := offsets.Lookup(p.Topic, p.Partition); (!known || o.At < 0) && topics.Has(p.Topic) && topics[p.Topic].ID.String() == p.TopicID {
				forgotten.AddOffset(p.Topic, p.Partition, p.Offset, -1)
			}
		}
		if err != nil || len(forgotten) == 0 {
			return nil, err
		}
		return nil, c.admin.CommitAllOffsets(ctx, group, forgotten)
	})
	if errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.RebalanceInProgress) {
		return ack.Unavailable(err)
	}
	return err
}
