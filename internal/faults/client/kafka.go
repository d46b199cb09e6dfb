package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/faults/check"
)

const partitions = 8

type kafka struct {
	options  []kgo.Opt
	producer *kgo.Client
	follower *kgo.Client
	admin    *kadm.Client
}

// Kafka returns the client of the broker at address.
func Kafka(address string) (Client, error) {
	k, err := newKafka(address)
	if err != nil {
		return nil, err
	}
	return k, nil
}

func newKafka(address string) (*kafka, error) {
	k := &kafka{options: []kgo.Opt{
		kgo.SeedBrokers(address),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.ProducerLinger(0),
		kgo.UnknownTopicRetries(-1),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(250 * time.Millisecond),
		kgo.KeepControlRecords(), // A partition may end with one.
	}}
	var err error
	if k.producer, err = kgo.NewClient(k.options...); err != nil {
		return nil, err
	}
	if k.follower, err = kgo.NewClient(k.options...); err != nil {
		k.producer.Close()
		return nil, err
	}
	k.admin = kadm.NewClient(k.producer)
	return k, nil
}

func (k *kafka) Close() {
	k.producer.Close()
	k.follower.Close()
}

func (k *kafka) Prepare(ctx context.Context) error {
	for _, topic := range []string{Input, Output} {
		_, err := k.admin.CreateTopic(ctx, partitions, 1, nil, topic)
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return fmt.Errorf("creating topic %s: %w", topic, err)
		}
	}
	return nil
}

func (k *kafka) Send(ctx context.Context, first, end int) error {
	var records []*kgo.Record
	for n := first; n < end; n++ {
		key, value := check.Input(n)
		records = append(records, &kgo.Record{Topic: Input, Key: key, Value: value})
	}
	// An idempotent write that is in flight ignores its context.
	defer context.AfterFunc(ctx, k.producer.Close)()
	return k.producer.ProduceSync(ctx, records...).FirstErr()
}

func (k *kafka) Drained(ctx context.Context) bool {
	ends, err := offsets(k.admin.ListEndOffsets(ctx, Input))
	if err != nil {
		return false
	}
	committed, err := k.admin.FetchOffsets(ctx, Group)
	if err != nil {
		return false
	}
	for partition, end := range ends {
		if offset, _ := committed.Lookup(Input, partition); offset.At < end {
			return false
		}
	}
	return true
}

func (k *kafka) Follow(ctx context.Context, live *check.Tally) {
	k.follower.AddConsumeTopics(Output)
	for ctx.Err() == nil {
		k.follower.PollFetches(ctx).EachRecord(func(r *kgo.Record) { count(live, r) })
	}
}

// Audit reads the topic afresh, so the verdict rests on what the broker holds
// after the last fault and not on what it once served.
func (k *kafka) Audit(ctx context.Context, live *check.Tally) (Findings, error) {
	unread, err := k.ends(ctx, Output)
	if err != nil {
		return Findings{}, err
	}
	reader, err := kgo.NewClient(k.options...)
	if err != nil {
		return Findings{}, err
	}
	defer reader.Close()
	reader.AddConsumeTopics(Output)

	tally := live.Blank()
	for len(unread) > 0 {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return Findings{}, fmt.Errorf("reading topic %s: %w", Output, err)
		}
		fetches.EachRecord(func(r *kgo.Record) {
			count(tally, r)
			if r.Offset+1 >= unread[r.Partition] {
				delete(unread, r.Partition)
			}
		})
	}
	return Findings{Result: tally.Result()}, nil
}

// ends returns the end offsets of a topic's partitions that have records.
func (k *kafka) ends(ctx context.Context, topic string) (ends map[int32]int64, err error) {
	err = persist(ctx, func() (err error) {
		ends, err = offsets(k.admin.ListEndOffsets(ctx, topic))
		return err
	})
	return ends, err
}

func count(tally *check.Tally, r *kgo.Record) {
	if !r.Attrs.IsControl() {
		tally.Add(r.Value)
	}
}

// offsets returns the listed offsets of one topic, without its empty partitions.
func offsets(listed kadm.ListedOffsets, err error) (map[int32]int64, error) {
	ends := map[int32]int64{}
	listed.Each(func(o kadm.ListedOffset) {
		if o.Offset > 0 {
			ends[o.Partition] = o.Offset
		}
	})
	return ends, errors.Join(err, listed.Error())
}
