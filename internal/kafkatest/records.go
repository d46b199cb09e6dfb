package kafkatest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Offsets are a topic's offsets by partition.
type Offsets = map[int32]int64

// Produce writes the records to the topic, each to the partition that it names.
func (c *Cluster) Produce(topic string, records ...*kgo.Record) {
	c.t.Helper()
	for _, r := range records {
		r.Topic = topic
	}
	require.NoError(c.t, c.client.ProduceSync(c.Context(), records...).FirstErr())
}

// Records returns a record for partition 0 with each of the values.
func Records(values ...string) []*kgo.Record {
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = kgo.StringRecord(value)
	}
	return records
}

// Numbered returns n records with the values "0", "1" and so on, dealt in turn to the partitions.
func Numbered(n int, partitions int32) []*kgo.Record {
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = &kgo.Record{Partition: int32(i) % partitions, Value: []byte(strconv.Itoa(i))}
	}
	return records
}

// Values returns the records' values.
func Values(records []*kgo.Record) []string {
	values := make([]string, len(records))
	for i, r := range records {
		values[i] = string(r.Value)
	}
	return values
}

// Read returns the records that the topic holds now, by partition and then by
// offset. It leaves out markers, but not the records of aborted transactions.
func (c *Cluster) Read(topic string) []*kgo.Record {
	c.t.Helper()
	return c.read(topic, kgo.ReadUncommitted())
}

// ReadCommitted is like Read, but waits for open transactions to end, and leaves
// out those that were aborted.
func (c *Cluster) ReadCommitted(topic string) []*kgo.Record {
	c.t.Helper()
	return c.read(topic, kgo.ReadCommitted())
}

func (c *Cluster) read(topic string, level kgo.IsolationLevel) []*kgo.Record {
	c.t.Helper()
	ctx, ends := c.Context(), c.Ends(topic)
	starts := c.list(c.Admin.ListStartOffsets, topic)
	client := c.Client(kgo.ConsumeTopics(topic), kgo.KeepControlRecords(), kgo.FetchIsolationLevel(level), kgo.FetchMaxWait(Tick))
	defer client.Close()

	var records []*kgo.Record
	unread := func() bool {
		for partition, end := range ends {
			if starts[partition] < end {
				return true
			}
		}
		return false
	}
	for unread() {
		fetches := client.PollFetches(ctx)
		require.NoError(c.t, fetches.Err())
		for r := range fetches.RecordsAll() {
			if !r.Attrs.IsControl() && r.Offset < ends[r.Partition] {
				records = append(records, r)
			}
			starts[r.Partition] = r.Offset + 1
		}
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	return records
}

// Await waits until the topic holds at least n records, and returns them as Read does.
func (c *Cluster) Await(topic string, n int) []*kgo.Record {
	c.t.Helper()
	ctx := c.Context()
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		ends, err := c.Admin.ListEndOffsets(ctx, topic)
		require.NoError(t, err)
		var total int64
		ends.Each(func(end kadm.ListedOffset) { total += end.Offset })
		assert.GreaterOrEqual(t, total, int64(n), "records in %s", topic)
	}, Patience, Tick)
	return c.Read(topic)
}

// Ends returns the end offsets of the topic's partitions that were ever written to.
func (c *Cluster) Ends(topic string) Offsets {
	c.t.Helper()
	return c.list(c.Admin.ListEndOffsets, topic)
}

func (c *Cluster) list(list func(context.Context, ...string) (kadm.ListedOffsets, error), topic string) Offsets {
	c.t.Helper()
	listed, err := list(c.Context(), topic)
	require.NoError(c.t, cmp.Or(err, listed.Error()))
	offsets := Offsets{}
	listed.Each(func(o kadm.ListedOffset) {
		if o.Offset > 0 {
			offsets[o.Partition] = o.Offset
		}
	})
	return offsets
}

// Committed returns the offsets that the group has committed for the topic. It
// may be called on any goroutine.
func (c *Cluster) Committed(group, topic string) Offsets {
	c.t.Helper()
	fetched, err := c.Admin.FetchOffsets(c.Context(), group)
	if !errors.Is(err, kerr.GroupIDNotFound) {
		assert.NoError(c.t, err)
	}
	offsets := Offsets{}
	for partition, o := range fetched[topic] {
		if o.At >= 0 {
			offsets[partition] = o.At
		}
	}
	return offsets
}

// AwaitCommitted waits until the group's offsets for the topic are exactly these.
func (c *Cluster) AwaitCommitted(group, topic string, want Offsets) {
	c.t.Helper()
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		assert.Equal(t, want, c.Committed(group, topic))
	}, Patience, Tick)
}

// Commit sets the offsets of a group that has no members.
func (c *Cluster) Commit(group, topic string, offsets Offsets) {
	c.t.Helper()
	var all kadm.Offsets
	for partition, at := range offsets {
		all.AddOffset(topic, partition, at, -1)
	}
	require.NoError(c.t, c.Admin.CommitAllOffsets(c.Context(), group, all))
}
