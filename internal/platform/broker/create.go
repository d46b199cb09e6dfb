package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/syncx"
)

const (
	// roomyBytes is the size limit of a roomy topic. Kafka's default is 1 MiB, after compression.
	roomyBytes = 64 << 20
	// A new topic is asked for every servedInterval, for up to servedPatience.
	servedInterval = 20 * time.Millisecond
	servedPatience = 5 * time.Second
)

// Ensure creates those of the topics that are missing, with the cluster's default replication, and gives the brokers time to serve them.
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
	if err != nil {
		return err
	}
	var created []string
	defer func() { c.awaitServed(ctx, created...) }() // A later call would take them for old ones.
	for _, topic := range topics {
		if slices.Contains(existing, topic) || slices.Contains(created, topic) {
			continue
		}
		_, err := ask(ctx, fmt.Sprintf("create topic %q", topic), func(ctx context.Context) (any, error) {
			return nil, c.create(ctx, topic, c.config.Partitions, settings)
		})
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return err
		}
		created = append(created, topic)
	}
	return nil
}

func (c *Cluster) create(ctx context.Context, topic string, partitions int32, settings map[string]*string) error {
	if c.config.caseless {
		c.naming.Lock()
		defer c.naming.Unlock()
		all, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, c.client) // The admin client's list may be a cached one.
		if err != nil {
			return err
		}
		names := make([]string, len(all.Topics))
		for i, t := range all.Topics {
			names[i] = *t.Topic
		}
		if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, topic) }); i >= 0 && !slices.Contains(names, topic) {
			return fmt.Errorf("the embedded broker has a topic %q, and names must differ in more than letter case: %w", names[i], kerr.InvalidTopicException)
		}
	}
	_, err := c.admin.CreateTopic(ctx, partitions, -1, settings, topic)
	return err
}

// awaitServed gives the brokers time to learn of new topics, which Kafka confirms before they have.
// If that takes too long, those who use the topics retry.
func (c *Cluster) awaitServed(ctx context.Context, topics ...string) {
	if len(topics) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, servedPatience)
	defer cancel()
	for !c.served(ctx, topics) {
		if !syncx.Sleep(ctx, servedInterval) {
			return
		}
	}
}

// served reports whether every broker that answers knows the topics, since a client may ask any, and their leaders have taken them up.
func (c *Cluster) served(ctx context.Context, topics []string) bool {
	for _, b := range c.client.DiscoveredBrokers() {
		request := kmsg.NewPtrMetadataRequest()
		for _, topic := range topics {
			request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
		}
		known, err := request.RequestWith(ctx, b)
		if err == nil && slices.ContainsFunc(known.Topics, func(t kmsg.MetadataResponseTopic) bool { return kerr.IsRetriable(kerr.ErrorForCode(t.ErrorCode)) }) {
			return false
		}
	}
	ends, err := c.admin.ListEndOffsets(ctx, topics...)
	return !kerr.IsRetriable(cmp.Or(err, ends.Error()))
}
