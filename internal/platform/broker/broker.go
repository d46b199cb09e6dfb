// Package broker is the platform's Kafka cluster, embedded or not, and what the API tells of its topics.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/kafka"
)

// patience is how long a question to the cluster may take.
const patience = 10 * time.Second

// heartbeat is short since a consumer learns of a rebalance by it, and each deploy on several runners has one.
const heartbeat = 200 * time.Millisecond

// Config says how to reach a cluster.
type Config struct {
	Brokers []string
	// Options configure the clients: TLS, SASL and the like.
	Options []kgo.Opt
	// Partitions is how many a topic gets that the platform creates.
	Partitions int32
	// SessionTimeout is how long a dead consumer keeps its partitions. Zero means 10 s.
	SessionTimeout time.Duration

	trouble func() error // of the embedded broker
	// caseless is set if two topics whose names differ only in letter case may share their files.
	caseless bool
}

// Cluster is a Kafka cluster. It is safe for concurrent use.
type Cluster struct {
	config Config
	client *kgo.Client
	admin  *kadm.Client
	// naming is held from the check of a new topic's name to its creation, if the cluster is caseless.
	naming sync.Mutex
}

// Connect returns a cluster. It does no I/O.
func Connect(config Config) (*Cluster, error) {
	c := &Cluster{config: config}
	var err error
	if c.client, err = c.newClient(kgo.MetadataMinAge(10 * time.Millisecond)); err != nil {
		return nil, err
	}
	c.admin = kadm.NewClient(c.client)
	return c, nil
}

func (c *Cluster) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat([]kgo.Opt{kgo.SeedBrokers(c.config.Brokers...)}, c.config.Options, options)...)
}

// Close closes the cluster's own client.
func (c *Cluster) Close() { c.client.Close() }

// Source returns a source of the topics, from their earliest records if the group is new.
func (c *Cluster) Source(group string, topics ...string) *kafka.Source {
	session := cmp.Or(c.config.SessionTimeout, 10*time.Second)
	return kafka.NewSource(kafka.SourceConfig{
		Brokers: c.config.Brokers, Topics: topics, Group: group,
		Options: slices.Concat(c.config.Options, []kgo.Opt{kgo.SessionTimeout(session), kgo.HeartbeatInterval(heartbeat)}),
	})
}

// Sink returns a sink for a topic, which sends at once and batches what gathers meanwhile.
func (c *Cluster) Sink(topic string) *kafka.Sink {
	return kafka.NewSink(kafka.SinkConfig{Brokers: c.config.Brokers, Topic: topic, Linger: -1, Options: c.config.Options})
}

// ask gives a request its time, and marks its error as unavailable unless the cluster has refused it for good.
func ask[T any](ctx context.Context, what string, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := request(ctx)
	if err == nil {
		return answer, nil
	}
	err = fmt.Errorf("%s: %w", what, err)
	if refusal, ok := errors.AsType[*kerr.Error](err); !ok || refusal.Retriable {
		err = ack.Unavailable(err)
	}
	return answer, err
}

// Trouble says why the cluster is known to take no records, as when the embedded broker's disk is full. It does no I/O.
func (c *Cluster) Trouble() error {
	if c.config.trouble != nil {
		if err := c.config.trouble(); err != nil {
			return ack.Unavailable(err)
		}
	}
	return nil
}

// Ping says why no broker answers, or what [Cluster.Trouble] does.
func (c *Cluster) Ping(ctx context.Context) error {
	if err := c.Trouble(); err != nil {
		return err
	}
	_, err := ask(ctx, "reach Kafka", func(ctx context.Context) (any, error) { return nil, c.client.Ping(ctx) })
	return err
}

// Topics returns the names of the topics in order, less Kafka's and the platform's own.
func (c *Cluster) Topics(ctx context.Context) ([]string, error) {
	names, err := c.allTopics(ctx)
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "braid.replay.") }), err
}

func (c *Cluster) allTopics(ctx context.Context) ([]string, error) {
	topics, err := ask(ctx, "list the topics", func(ctx context.Context) (kadm.TopicDetails, error) { return c.admin.ListTopics(ctx) })
	return append([]string{}, topics.Names()...), err
}

// Has reports whether a topic exists.
func (c *Cluster) Has(ctx context.Context, topic string) (bool, error) {
	names, err := c.allTopics(ctx)
	return slices.Contains(names, topic), err
}

// DeleteGroup forgets a group's offsets. It fails while the group has members.
func (c *Cluster) DeleteGroup(ctx context.Context, group string) error {
	_, err := ask(ctx, "delete a consumer group", func(ctx context.Context) (kadm.DeleteGroupResponse, error) {
		if committed, err := c.committed(ctx, group); err == nil && len(committed) > 0 {
			_, _ = c.admin.DeleteOffsets(ctx, group, committed.Offsets().TopicsSet()) // After a kill, the embedded broker knows only of this.
		}
		return c.admin.DeleteGroup(ctx, group)
	})
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil
	}
	return err
}

// span is the offsets of a partition that can be read.
type span struct {
	topic      string
	partition  int32
	start, end int64
}

// spans leaves out the topics that do not exist.
func (c *Cluster) spans(ctx context.Context, topics ...string) (spans []span, err error) {
	starts, err := c.admin.ListStartOffsets(ctx, topics...)
	if err != nil {
		return nil, err
	}
	ends, err := c.admin.ListCommittedOffsets(ctx, topics...)
	ends.Each(func(end kadm.ListedOffset) {
		if start, ok := starts.Lookup(end.Topic, end.Partition); ok && start.Err == nil && end.Err == nil {
			spans = append(spans, span{end.Topic, end.Partition, start.Offset, end.Offset})
		} else if failure := cmp.Or(end.Err, start.Err); !errors.Is(failure, kerr.UnknownTopicOrPartition) {
			err = cmp.Or(err, failure)
		}
	})
	return spans, err
}
