package replicate_test

import (
	"bytes"
	"context"
	"log/slog"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/replicate"
)

// job is a copy from a new topic to one that does not exist yet. The source is the
// real cluster if there is one, and so is the destination unless a test changes it.
type job struct {
	replicate.Config
	t        *testing.T
	from, to *kafkatest.Cluster
}

func newJob(t *testing.T, partitions int32, settings ...string) *job {
	return newJobOn(t, kafkatest.New(t), partitions, settings...)
}

func newJobOn(t *testing.T, c *kafkatest.Cluster, partitions int32, settings ...string) *job {
	copied := kafkatest.Name("copy")
	t.Cleanup(func() { _, _ = c.Admin.DeleteTopic(context.Background(), copied) }) // It may not exist.
	return &job{t: t, from: c, to: c, Config: replicate.Config{
		From:          replicate.Endpoint{Brokers: c.Brokers, Topic: c.Topic(partitions, settings...)},
		To:            replicate.Endpoint{Brokers: c.Brokers, Topic: copied},
		Group:         kafkatest.Name("group"),
		UntilCaughtUp: true,
		Logger:        slog.New(slog.NewTextHandler(t.Output(), nil)),
	}}
}

func (j *job) toAnotherCluster(options ...kfake.Opt) {
	j.to = kafkatest.NewFake(j.t, append(options, kfake.ClusterID("another"))...)
	j.To.Brokers = j.to.Brokers
}

func (j *job) produce(records ...*kgo.Record) { j.from.Produce(j.From.Topic, records...) }

func (j *job) committed() kafkatest.Offsets { return j.from.Committed(j.Group, j.From.Topic) }

func (j *job) copied() []*kgo.Record { return j.to.Read(j.To.Topic) }

func (j *job) run() error {
	running, err := replicate.Start(j.from.Context(), j.Config)
	if err != nil {
		return err
	}
	return running.Wait()
}

// start begins a copy, which is stopped when the test ends.
func (j *job) start() *replicate.Copy {
	running, err := replicate.Start(j.from.Context(), j.Config)
	require.NoError(j.t, err)
	j.t.Cleanup(func() { _ = running.Wait() }) // A test that cares has asked already.
	return running
}

func (j *job) await(what string, condition func() bool) {
	j.t.Helper()
	require.Eventually(j.t, condition, kafkatest.Patience, kafkatest.Tick, what)
}

func (j *job) assertExactCopy() {
	j.t.Helper()
	essence := func(records []*kgo.Record) (kept []kgo.Record) {
		for _, r := range records {
			kept = append(kept, kgo.Record{Partition: r.Partition, Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp})
		}
		return kept
	}
	assert.Equal(j.t, essence(j.from.Read(j.From.Topic)), essence(j.copied()))
	assert.Equal(j.t, j.from.Ends(j.From.Topic), j.committed())
}

func TestCopyIsExact(t *testing.T) {
	t.Parallel()
	j := newJob(t, 4, "retention.ms=-1")
	j.produce(kafkatest.Numbered(3000, 3)...)
	j.produce(
		&kgo.Record{Key: nil, Value: []byte{}},
		&kgo.Record{Key: []byte{}, Value: nil},
		&kgo.Record{Partition: 1, Key: []byte("same key"), Timestamp: time.UnixMilli(1)},
		&kgo.Record{Partition: 2, Key: []byte("same key"), Timestamp: time.UnixMilli(-1)},
		&kgo.Record{Value: []byte{0, 0xff}, Headers: []kgo.RecordHeader{
			{Key: "h", Value: []byte{0xff}}, {Key: "null"}, {Key: "h", Value: []byte{}},
		}},
	)
	require.NoError(t, j.run())
	j.assertExactCopy()
}

func TestTopicKeepsItsNameOnAnotherCluster(t *testing.T) {
	t.Parallel()
	j := newJob(t, 2)
	j.toAnotherCluster()
	j.To.Topic = ""
	j.produce(kafkatest.Numbered(10, 2)...)
	require.NoError(t, j.run())
	j.To.Topic = j.From.Topic
	j.assertExactCopy()
}

func TestMaxAgeDropsOldRecordsAndCommitsThem(t *testing.T) {
	t.Parallel()
	j := newJob(t, 1)
	j.MaxAge = time.Hour
	old := time.Now().Add(-2 * time.Hour)
	j.produce(
		&kgo.Record{Value: []byte("old"), Timestamp: old},
		&kgo.Record{Value: []byte("new")},
		&kgo.Record{Value: []byte("ageless"), Timestamp: time.UnixMilli(-1)},
		&kgo.Record{Value: []byte("old"), Timestamp: old},
	)
	running := j.start()
	require.NoError(t, running.Wait())
	assert.Equal(t, []string{"new", "ageless"}, kafkatest.Values(j.copied()))
	assert.Equal(t, kafkatest.Offsets{0: 4}, j.committed())
	assert.Equal(t, replicate.Progress{Copied: 2, Dropped: 2}, running.Progress())
}

func TestUntilCaughtUpEndsAtTheOffsetsSeenAtTheStart(t *testing.T) {
	t.Parallel()
	j := newJob(t, 1)
	require.NoError(t, j.run(), "an empty topic")

	// The first run cannot end before the later record is there.
	j.toAnotherCluster()
	refusing := j.to.Fake.Fault(refuseWrites)
	j.produce(kafkatest.Records("a", "b")...)
	running := j.start()
	j.await("reading begins", func() bool { return running.Progress().Lag == 2 })
	j.produce(kafkatest.Records("later")...)
	refusing.Remove()
	require.NoError(t, running.Wait())
	assert.Equal(t, []string{"a", "b"}, kafkatest.Values(j.copied()))
	assert.Equal(t, kafkatest.Offsets{0: 2}, j.committed())

	require.NoError(t, j.run())
	j.assertExactCopy()
}

func TestPartitionsAddedToTheSource(t *testing.T) {
	t.Parallel()
	j := newJob(t, 1)
	j.UntilCaughtUp = false
	j.From.Options = []kgo.Opt{kgo.MetadataMinAge(50 * time.Millisecond), kgo.MetadataMaxAge(100 * time.Millisecond), kgo.HeartbeatInterval(100 * time.Millisecond)}
	grow := func(topic string, partitions int) {
		grown, err := j.from.Admin.UpdatePartitions(j.from.Context(), partitions, topic)
		require.NoError(t, err)
		require.NoError(t, grown.Error())
		j.await("the partitions appear", func() bool {
			ends, err := j.from.Admin.ListEndOffsets(j.from.Context(), topic)
			return err == nil && ends.Error() == nil && len(ends[topic]) == partitions
		})
	}
	growSource := func(partitions int) {
		grow(j.From.Topic, partitions)
		r := &kgo.Record{Topic: j.From.Topic, Partition: int32(partitions - 1), Value: []byte("new")}
		require.NoError(t, j.from.Client().ProduceSync(j.from.Context(), r).FirstErr())
	}
	j.produce(kafkatest.Records("first")...)
	running := j.start()
	j.to.Await(j.To.Topic, 1)

	grow(j.To.Topic, 2)
	growSource(2)
	j.to.Await(j.To.Topic, 2)

	growSource(3)
	require.ErrorContains(t, running.Wait(), "has 2 partitions, so none with the number 2")
	assert.Equal(t, kafkatest.Offsets{0: 1, 1: 1}, j.committed())

	grow(j.To.Topic, 3)
	j.UntilCaughtUp = true
	require.NoError(t, j.run())
	j.assertExactCopy()
}

// It measures the whole process, so it is not parallel.
func TestHeapStaysLevelWhileTheDestinationIsDown(t *testing.T) {
	const size, wave, mib = 64 << 10, 2500, 1 << 20 // 156 MiB a wave, which compresses well
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The second one empties the pools.
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc) / mib
	}
	j := newJob(t, 4)
	j.UntilCaughtUp = false
	var link kafkatest.Link
	j.To.Options = []kgo.Opt{link.Option()}
	j.produce(kafkatest.Numbered(4, 4)...)
	running := j.start()
	j.from.AwaitCommitted(j.Group, j.From.Topic, kafkatest.Offsets{0: 1, 1: 1, 2: 1, 3: 1})

	link.Cut()
	before, value := heap(), bytes.Repeat([]byte("x"), size)
	var growth [3]int64
	for i := range growth {
		records := kafkatest.Numbered(wave, 4)
		for n, r := range records {
			r.Key, r.Value = []byte(strconv.Itoa(n)), value
		}
		j.produce(records...)
		j.await("the lag shows the wave", func() bool { return running.Progress().Lag == int64((i+1)*wave) })
		growth[i] = heap() - before
	}
	t.Logf("the heap grew by %v MiB", growth)
	assert.Less(t, growth[2], int64(200), "MiB held of a backlog of 468")
	assert.Less(t, growth[2]-growth[1], int64(64), "MiB held of the last 156")
	assert.NotEmpty(t, running.Trouble())
	assert.Equal(t, kafkatest.Offsets{0: 1, 1: 1, 2: 1, 3: 1}, j.committed())

	link.Restore()
	j.from.AwaitCommitted(j.Group, j.From.Topic, j.from.Ends(j.From.Topic))
	assert.Equal(t, j.from.Ends(j.From.Topic), j.to.Ends(j.To.Topic))
}

func TestExactlyOnceCopy(t *testing.T) {
	t.Parallel()
	j := newJob(t, 3)
	j.ExactlyOnce = true
	j.produce(kafkatest.Numbered(3000, 3)...)
	require.NoError(t, j.run())

	copied := j.to.ReadCommitted(j.To.Topic)
	require.Equal(t, kafkatest.Values(j.from.Read(j.From.Topic)), kafkatest.Values(copied))
	assert.True(t, copied[0].Attrs.IsTransactional())
	assert.Equal(t, j.from.Ends(j.From.Topic), j.committed())
}

func TestExactlyOnceIsRefusedAcrossClusters(t *testing.T) {
	t.Parallel()
	j := newJob(t, 1)
	j.ExactlyOnce = true
	j.toAnotherCluster()
	require.ErrorContains(t, j.run(), "needs both topics in one cluster")

	topics, err := j.to.Admin.ListTopics(j.to.Context())
	require.NoError(t, err)
	assert.Empty(t, topics)
}
