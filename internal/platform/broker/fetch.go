package broker

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/message"
)

// Fetch returns the record at an origin, or nil if the cluster no longer has it or will not show it.
func (c *Cluster) Fetch(ctx context.Context, at message.Origin) (*message.Record, error) {
	found, err := ask(ctx, "read "+at.String(), func(ctx context.Context) (*kgo.Record, error) { return c.fetch(ctx, at) })
	if ack.IsUnavailable(err) {
		return nil, err
	}
	if found == nil || found.Offset != at.Offset {
		return nil, nil
	}
	record := &message.Record{Origin: at, Key: found.Key, Value: found.Value, Time: found.Timestamp}
	for _, h := range found.Headers {
		record.Headers = append(record.Headers, message.Header(h))
	}
	return record, nil
}

// fetch returns the first record from an offset on, if the partition has that offset.
func (c *Cluster) fetch(ctx context.Context, at message.Origin) (*kgo.Record, error) {
	spans, err := c.spans(ctx, at.Topic)
	if err != nil || !slices.ContainsFunc(spans, func(s span) bool {
		return s.partition == at.Partition && s.start <= at.Offset && at.Offset < s.end
	}) {
		return nil, err
	}
	from := map[string]map[int32]kgo.Offset{at.Topic: {at.Partition: kgo.NewOffset().At(at.Offset)}}
	client, err := c.newClient(kgo.ConsumePartitions(from), kgo.KeepControlRecords())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	fetches := client.PollRecords(ctx, 1)
	for record := range fetches.RecordsAll() {
		return record, nil
	}
	return nil, errors.Join(errors.New("no record has come"), fetches.Err())
}
