package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Empty deletes the records that a topic holds, if it exists.
func (c *Cluster) Empty(ctx context.Context, topic string) error {
	_, err := ask(ctx, "empty topic "+topic, func(ctx context.Context) (any, error) {
		spans, err := c.spans(ctx, topic)
		var ends kadm.Offsets
		for _, s := range spans {
			if s.start < s.end {
				ends.AddOffset(s.topic, s.partition, s.end, -1)
			}
		}
		if err != nil || len(ends) == 0 {
			return nil, err
		}
		deleted, err := c.admin.DeleteRecords(ctx, ends)
		if err != nil {
			return nil, err
		}
		return nil, deleted.Error()
	})
	return err
}
