package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"
)

// sampleBytes is how much the values of a sample may add up to.
const sampleBytes = 8 << 20

// Sample returns the values of up to count of a topic's latest records, oldest first. It leaves out those that are not JSON,
// and the older ones that do not fit in 8 MiB. The latest is returned whatever its size.
func (c *Cluster) Sample(ctx context.Context, topic string, count int) ([]json.RawMessage, error) {
	records, err := ask(ctx, fmt.Sprintf("read topic %q", topic), func(ctx context.Context) ([]*kgo.Record, error) {
		return c.latest(ctx, topic, count)
	})
	values := []json.RawMessage{}
	for _, r := range records {
		values = append(values, r.Value)
	}
	return values, err
}

func (c *Cluster) latest(ctx context.Context, topic string, count int) (records []*kgo.Record, err error) {
	spans, err := c.spans(ctx, topic)
	from, ends := map[int32]kgo.Offset{}, map[int32]int64{}
	for _, s := range spans {
		if s.start < s.end { // Twice the count allows for the markers of transactions.
			from[s.partition], ends[s.partition] = kgo.NewOffset().At(max(s.start, s.end-2*int64(count))), s.end
		}
	}
	if err != nil || len(ends) == 0 {
		return nil, err
	}
	client, err := c.newClient(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: from}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxBytes(4<<20))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for len(ends) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		for r := range fetches.RecordsAll() {
			if r.Offset < ends[r.Partition] && !r.Attrs.IsControl() && json.Valid(r.Value) && utf8.Valid(r.Value) {
				records = append(records, r)
			}
			if r.Offset+1 >= ends[r.Partition] {
				delete(ends, r.Partition)
			}
		}
		slices.SortFunc(records, func(a, b *kgo.Record) int {
			return cmp.Or(a.Timestamp.Compare(b.Timestamp), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
		})
		// One that does not fit stays for now, so that no older and smaller one takes its place.
		records = slices.Delete(records, 0, max(0, surplus(records, count)-1))
	}
	return records[surplus(records, count):], nil
}

// surplus returns how many of the first records a sample has no room for.
func surplus(records []*kgo.Record, count int) int {
	size := 0
	for i, r := range slices.Backward(records) {
		size += len(r.Value)
		if taken := len(records) - i; taken > count || taken > 1 && size > sampleBytes {
			return i + 1
		}
	}
	return 0
}
