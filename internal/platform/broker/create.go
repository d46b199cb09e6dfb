package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/braid-go/braid/ack"
)

// roomyBytes is the size limit of a roomy topic. Kafka's default is 1 MiB, after compression.
const roomyBytes = 64 << 20

// Ensure creates those of the topics that are missing, with the cluster's default replication.
func (c *Cluster) Ensure(ctx context.Context, topics ...string) error {
	return c.ensure(ctx, nil, topics)
}

// EnsureRoomy is [Cluster.Ensure] for topics that must take what others hold, with more headers and
// perhaps less compression. A cluster that forbids so high a limit gives them its default.
func (c *Cluster) EnsureRoomy(ctx context.Context, topics ...string) error {
	err := c.ensure(ctx, map[string]*string{"max.message.bytes": new(strconv.Itoa(roomyBytes))}, topics)
	if err != nil && !ack.IsUnavailable(err) {
		return c.Ensure(ctx, topics...)
	}
	return err
}

func (c *Cluster) ensure(ctx context.Context, settings map[string]*string, topics []string) error {
	existing, err := c.allTopics(ctx)
	for _, topic := range topics {
		if err != nil || slices.Contains(existing, topic) {
			continue
		}
		_, err = ask(ctx, fmt.Sprintf("create topic %q", topic), func(ctx context.Context) (kadm.CreateTopicResponse, error) {
			return c.admin.CreateTopic(ctx, c.config.Partitions, -1, settings, topic)
		})
		if errors.Is(err, kerr.TopicAlreadyExists) {
			err = nil
		}
	}
	return err
}
