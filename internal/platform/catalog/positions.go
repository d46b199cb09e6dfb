package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/database"
)

// Positions returns the copy of a pipeline's offsets that [Catalog.SavePositions] has made.
func (c *Catalog) Positions(ctx context.Context, group string) ([]broker.Position, error) {
	return database.List(ctx, c.db, func(p *broker.Position) []any { return []any{&p.Topic, &p.TopicID, &p.Partition, &p.Offset} },
		"SELECT topic, topic_id, part, next_offset FROM braid_pipeline_offsets WHERE consumer_group = ?", group)
}

// SavePositions copies the offsets of a pipeline's group to the database. Kafka forgets those
// of a group that has had no member for a week, and those of a topic that it has not read as long.
func (c *Catalog) SavePositions(ctx context.Context, group string) error {
	positions, err := c.cluster.Positions(ctx, group)
	if err != nil {
		return err
	}
	saved, err := c.Positions(ctx, group)
	positions = slices.DeleteFunc(positions, func(p broker.Position) bool { return slices.Contains(saved, p) })
	for i := 0; i < len(positions) && err == nil; i++ {
		p := positions[i]
		_, err = c.db.Do(ctx, `INSERT INTO braid_pipeline_offsets (consumer_group, topic, part, topic_id, next_offset) VALUES (?, ?, ?, ?, ?)
			ON CONFLICT (consumer_group, topic, part) DO UPDATE SET topic_id = excluded.topic_id, next_offset = excluded.next_offset`,
			group, p.Topic, p.Partition, p.TopicID, p.Offset)
	}
	return err
}

// Abandoned reports whether a group is that of a deleted pipeline, or of one that no longer has the topic as a source.
// While a deploy is under way both versions count, since either may be the one that stays.
func (c *Catalog) Abandoned(ctx context.Context, group, topic string) (bool, error) {
	if !strings.HasPrefix(group, groupPrefix) {
		return false, nil
	}
	entries, err := c.load(ctx, inService)
	return err == nil && !slices.ContainsFunc(entries, func(e *entry) bool {
		return e.group() == group && slices.ContainsFunc(e.versions, func(v Version) bool { return slices.Contains(v.Sources(), topic) })
	}), err
}

// ForgetPosition deletes the copy of one offset.
func (c *Catalog) ForgetPosition(ctx context.Context, group, topic string, partition int32) error {
	_, err := c.db.Do(ctx, "DELETE FROM braid_pipeline_offsets WHERE consumer_group = ? AND topic = ? AND part = ?", group, topic, partition)
	return err
}

// forget deletes the offsets of a deleted pipeline. Any that are left expire in Kafka, and are [Catalog.Abandoned] to the embedded broker.
func (c *Catalog) forget(ctx context.Context, group string) {
	_ = c.cluster.DeleteGroup(ctx, group)
	_, _ = c.db.Do(ctx, "DELETE FROM braid_pipeline_offsets WHERE consumer_group = ?", group)
}
