package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// requestTimeout bounds each question to the cluster, with the client's retries.
const requestTimeout = 10 * time.Second

type topicPartition struct {
	topic     string
	partition int32
}

func (tp topicPartition) String() string { return fmt.Sprintf("%s[%d]", tp.topic, tp.partition) }

func (tp topicPartition) asMap() map[string][]int32 {
	return map[string][]int32{tp.topic: {tp.partition}}
}

func byTopic(partitions iter.Seq[topicPartition]) map[string][]int32 {
	topics := map[string][]int32{}
	for tp := range partitions {
		topics[tp.topic] = append(topics[tp.topic], tp.partition)
	}
	return topics
}

// cluster is a client, with the questions that sources and sinks ask the brokers.
type cluster struct {
	*kgo.Client
	brokers []string
}

// connect returns a client that stops when ctx is cancelled.
func connect(ctx context.Context, brokers []string, options []kgo.Opt) (cluster, error) {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(brokers...), kgo.WithContext(ctx))...)
	if err != nil {
		return cluster{}, fmt.Errorf("create the Kafka client: %w", err)
	}
	return cluster{client, brokers}, nil
}

func ask[R kmsg.Response](ctx context.Context, to kmsg.Requestor, req kmsg.Request) (R, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resp, err := to.Request(ctx, req)
	typed, _ := resp.(R)
	return typed, err
}

// reach tries each broker once. Other requests retry, and so hide the cause.
func (c cluster) reach(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := c.Ping(ctx); err != nil {
		return fmt.Errorf("connect to Kafka at %s: %w", strings.Join(c.brokers, ","), err)
	}
	return nil
}

func metadataRequest(topics []string) *kmsg.MetadataRequest {
	req := kmsg.NewPtrMetadataRequest()
	for _, topic := range topics {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	return req
}

// describe returns the metadata of the topics, or of all if none is named. It
// fails if one that is named does not exist.
func (c cluster) describe(ctx context.Context, topics ...string) ([]kmsg.MetadataResponseTopic, error) {
	req := metadataRequest(topics)
	req.AllowAutoTopicCreation, _ = c.OptValue(kgo.AllowAutoTopicCreation).(bool)
	resp, err := ask[*kmsg.MetadataResponse](ctx, c, req)
	if err != nil {
		return nil, fmt.Errorf("look up topics: %w", err)
	}
	if len(resp.Topics) < len(topics) {
		return nil, errors.New("look up topics: the broker left some out")
	}
	for _, t := range resp.Topics {
		switch err := kerr.ErrorForCode(t.ErrorCode); {
		case err == nil || len(topics) == 0:
		case errors.Is(err, kerr.UnknownTopicOrPartition):
			return nil, fmt.Errorf("topic %q does not exist: create it, or correct the name: %w", *t.Topic, err)
		default:
			return nil, fmt.Errorf("look up topic %q: %w", *t.Topic, err)
		}
	}
	return resp.Topics, nil
}

// sizeLimit returns a topic's max.message.bytes, if the broker will tell.
func (c cluster) sizeLimit(ctx context.Context, topic string) (limit int32, ok bool) {
	const name = "max.message.bytes"
	req := kmsg.NewPtrDescribeConfigsRequest()
	req.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{name}},
	}
	resp, err := ask[*kmsg.DescribeConfigsResponse](ctx, c, req)
	if err != nil {
		return 0, false
	}
	for _, resource := range resp.Resources {
		for _, config := range resource.Configs {
			if config.Name == name && config.Value != nil {
				n, err := strconv.ParseInt(*config.Value, 10, 32)
				return int32(n), err == nil
			}
		}
	}
	return 0, false
}

// bound is a place in every partition's log.
type bound struct {
	timestamp int64
	isolation int8
}

const readCommitted = 1

var (
	logStart   = bound{timestamp: -2}
	logEnd     = bound{timestamp: -1}
	lastStable = bound{timestamp: -1, isolation: readCommitted}
)

// offsets returns a bound of the partitions. With an error it still returns those that it got.
func (c cluster) offsets(ctx context.Context, b bound, partitions iter.Seq[topicPartition]) (map[topicPartition]int64, error) {
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel = b.isolation
	for topic, ids := range byTopic(partitions) {
		t := kmsg.ListOffsetsRequestTopic{Topic: topic}
		for _, id := range ids {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = id, b.timestamp
			t.Partitions = append(t.Partitions, p)
		}
		req.Topics = append(req.Topics, t)
	}
	if len(req.Topics) == 0 {
		return nil, nil
	}
	resp, err := ask[*kmsg.ListOffsetsResponse](ctx, c, req)
	found := map[topicPartition]int64{}
	if resp != nil {
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				tp := topicPartition{t.Topic, p.Partition}
				if fault := kerr.ErrorForCode(p.ErrorCode); fault != nil {
					err = cmp.Or(err, fmt.Errorf("%v: %w", tp, fault))
				} else {
					found[tp] = p.Offset
				}
			}
		}
	}
	if err != nil {
		return found, fmt.Errorf("list offsets: %w", err)
	}
	return found, nil
}

// committed returns the offsets that a group has committed for the partitions. If
// they must be stable, it fails rather than omit one or pass over an open transaction.
func (c cluster) committed(ctx context.Context, group string, partitions iter.Seq[topicPartition], stable bool) (map[topicPartition]int64, error) {
	req := kmsg.NewPtrOffsetFetchRequest()
	req.Group, req.RequireStable = group, stable
	for topic, ids := range byTopic(partitions) {
		req.Topics = append(req.Topics, kmsg.OffsetFetchRequestTopic{Topic: topic, Partitions: ids})
	}
	resp, err := ask[*kmsg.OffsetFetchResponse](ctx, c, req)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if errors.Is(err, kerr.GroupIDNotFound) { // Some brokers say so of a group that has never committed.
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("fetch the offsets of group %q: %w", group, err)
	}
	found := map[topicPartition]int64{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); stable && err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
				return nil, fmt.Errorf("fetch the offset of group %q for %v: %w", group, topicPartition{t.Topic, p.Partition}, err)
			}
			if p.ErrorCode == 0 && p.Offset >= 0 {
				found[topicPartition{t.Topic, p.Partition}] = p.Offset
			}
		}
	}
	return found, nil
}

// skipGaps returns how far, from one offset towards another, the log holds nothing
// to deliver: only markers, aborted records, and batches that compaction has
// emptied. The client steps over the last two without a word.
func (c cluster) skipGaps(ctx context.Context, tp topicPartition, from, to int64) int64 {
	for from < to {
		next := c.skipBatch(ctx, tp, from)
		if next <= from {
			break
		}
		from = min(next, to)
	}
	return from
}

// skipBatch is one step of skipGaps. When in doubt it returns from.
func (c cluster) skipBatch(ctx context.Context, tp topicPartition, from int64) int64 {
	topics, err := c.describe(ctx, tp.topic)
	if err != nil {
		return from
	}
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.FetchOffset, p.PartitionMaxBytes = tp.partition, from, 1
	req := kmsg.NewPtrFetchRequest()
	req.IsolationLevel, req.MaxBytes = readCommitted, 1 // The broker sends one whole batch.
	req.Topics = []kmsg.FetchRequestTopic{
		{Topic: tp.topic, TopicID: topics[0].TopicID, Partitions: []kmsg.FetchRequestTopicPartition{p}},
	}
	for _, described := range topics[0].Partitions {
		if described.Partition != tp.partition || described.Leader < 0 {
			continue
		}
		resp, err := ask[*kmsg.FetchResponse](ctx, c.Broker(int(described.Leader)), req)
		if err != nil || len(resp.Topics) == 0 || len(resp.Topics[0].Partitions) == 0 {
			break
		}
		fetched, next := kgo.ProcessFetchPartition(
			kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted()},
			&resp.Topics[0].Partitions[0], decompressor, nil)
		if fetched.Err != nil {
			break
		}
		if len(fetched.Records) > 0 {
			return fetched.Records[0].Offset
		}
		return next
	}
	return from
}
