package broker_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/platformtest"
)

// local is an embedded broker and its clients.
type local struct {
	*kafkatest.Cluster
	t        *testing.T
	dir      string
	embedded *broker.Embedded
	cluster  *broker.Cluster
}

func embed(t *testing.T, dir string) local {
	embedded, err := broker.Embed(dir, "127.0.0.1:0", platformtest.Logger(t))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, embedded.Close()) })
	cluster, err := broker.Connect(embedded.Config())
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return local{kafkatest.At(t, embedded.Config().Brokers), t, dir, embedded, cluster}
}

// killed starts a broker on a copy of the directory, which is what SIGKILL would leave. It adds bytes to the torn files.
func (l local) killed(torn ...string) local {
	left := l.t.TempDir()
	require.NoError(l.t, os.CopyFS(left, os.DirFS(l.dir)))
	for _, name := range torn {
		content, err := os.ReadFile(filepath.Join(left, name))
		require.NoError(l.t, err)
		require.NoError(l.t, os.WriteFile(filepath.Join(left, name), append(content, content[:40]...), 0o600))
	}
	return embed(l.t, left)
}

func (l local) values(topic string) []string { return kafkatest.Values(l.Read(topic)) }

// send makes a batch of each value.
func (l local) send(topic string, values ...string) {
	for _, value := range values {
		l.Produce(topic, kgo.StringRecord(value))
	}
}

func TestTheEmbeddedBrokerNeedsNoCleanStop(t *testing.T) {
	before := embed(t, t.TempDir())
	before.CreateTopic("full", 1)
	before.CreateTopic("empty", 3, "max.message.bytes=5000000")
	before.Produce("full", kafkatest.Records("a", "b")...)
	before.Commit("g", "full", kafkatest.Offsets{0: 1})
	before.Commit("deleted", "full", kafkatest.Offsets{0: 1})
	require.NoError(t, before.cluster.DeleteGroup(t.Context(), "deleted"))
	before.CreateTopic("emptied", 1)
	before.send("emptied", "a", "b")
	require.NoError(t, before.cluster.Empty(t.Context(), "emptied"))
	before.send("emptied", "c")

	after := before.killed()
	assert.Equal(t, []string{"a", "b"}, after.values("full"))
	assert.Equal(t, kafkatest.Offsets{0: 1}, after.Committed("g", "full"))
	assert.Empty(t, after.Committed("deleted", "full"))
	assert.Equal(t, kafkatest.Offsets{0: 3}, after.Ends("emptied"))
	assert.Equal(t, []string{"c"}, after.values("emptied"))
	assert.Len(t, describe(t, after.Cluster, "empty").Partitions, 3)
	assert.Equal(t, "5000000", sizeLimit(t, after.Cluster, "empty"))
}

func TestWhatFollowsATornWriteIsKept(t *testing.T) {
	l := embed(t, t.TempDir())
	l.CreateTopic("t", 1)
	l.send("t", "a")
	l.Commit("g", "t", kafkatest.Offsets{0: 1})
	l = l.killed("groups.log", "partitions/t-0/0.dat")
	l.send("t", "b")
	l.Commit("g", "t", kafkatest.Offsets{0: 2})
	assert.Equal(t, []string{"a", "b"}, l.values("t"))
	l = l.killed()
	assert.Equal(t, []string{"a", "b"}, l.values("t"))
	assert.Equal(t, kafkatest.Offsets{0: 2}, l.Committed("g", "t"))
}

func TestAKillAbortsAnOpenTransaction(t *testing.T) {
	l := embed(t, t.TempDir())
	l.CreateTopic("t", 1)
	client := l.Client(kgo.TransactionalID("x"))
	for _, value := range []string{"committed", "open"} {
		require.NoError(t, client.BeginTransaction())
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: []byte(value)}).FirstErr())
		if value == "committed" {
			require.NoError(t, client.EndTransaction(t.Context(), kgo.TryCommit))
		}
	}
	l = l.killed()
	l.send("t", "plain")
	assert.Equal(t, []string{"committed", "plain"}, kafkatest.Values(l.ReadCommitted("t")))
}

// kfake loads one segment at a time if it takes the snapshot, and only then does it start where the snapshot says.
func TestAStartAfterAKillGoesByASnapshot(t *testing.T) {
	l := embed(t, t.TempDir())
	l.CreateTopic("t", 1)
	l.send("t", "a", "b")
	require.NoError(t, broker.Repair(l.dir))
	path := filepath.Join(l.dir, "partitions/t-0/snapshot.json")
	snapshot, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, bytes.Replace(snapshot, []byte(`"log_start_offset":0`), []byte(`"log_start_offset":1`), 1), 0o600))
	assert.Equal(t, []string{"b"}, l.killed().values("t"))
}

func TestARecordThatCannotBeSyncedIsNotConfirmed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs a file that takes writes and refuses a sync")
	}
	l := embed(t, t.TempDir())
	require.NoError(t, l.cluster.Ensure(t.Context(), "t"))
	require.NoError(t, os.MkdirAll(filepath.Join(l.dir, "partitions/t-0"), 0o700))
	require.NoError(t, os.Symlink(os.DevNull, filepath.Join(l.dir, "partitions/t-0/0.dat")))
	client, answer := l.Client(), make(chan error, 1)
	client.Produce(t.Context(), &kgo.Record{Topic: "t"}, func(_ *kgo.Record, err error) { answer <- err })
	require.Eventually(t, func() bool { return l.cluster.Trouble() != nil }, kafkatest.Patience, kafkatest.Tick)
	assert.ErrorContains(t, l.cluster.Ping(t.Context()), "its disk has failed")
	client.Close()
	assert.Error(t, <-answer)
}

func TestATopicThatCouldNotBeSavedTakesNoRecordsUntilItIs(t *testing.T) {
	l := embed(t, t.TempDir())
	obstacle := filepath.Join(l.dir, "topics.json.tmp")
	require.NoError(t, os.Mkdir(obstacle, 0o700))
	l.CreateTopic("t", 1)
	assert.ErrorIs(t, l.Client(kgo.RecordRetries(0)).ProduceSync(t.Context(), &kgo.Record{Topic: "t"}).FirstErr(), kerr.KafkaStorageError)
	assert.ErrorContains(t, l.cluster.Ping(t.Context()), "cannot write to its disk")

	require.NoError(t, os.Remove(obstacle))
	require.Eventually(t, func() bool { return l.cluster.Trouble() == nil }, kafkatest.Patience, kafkatest.Tick)
	l.send("t", "a")
	assert.Equal(t, []string{"a"}, l.killed().values("t"))
}

func TestOnlyWhatEveryGroupHasReadIsTrimmed(t *testing.T) {
	l := embed(t, t.TempDir())
	expire := func(kept int64) string {
		require.NoError(t, l.embedded.Expire(t.Context(), kept))
		return strings.Join(l.values("t"), "")
	}
	l.CreateTopic("t", 1, "segment.bytes=1")
	l.CreateTopic("own", 1, "segment.bytes=1", "retention.bytes=-1")
	l.Produce("t", &kgo.Record{Value: []byte("a"), Timestamp: time.Now().AddDate(-1, 0, 0)})
	l.send("t", "b", "c", "d")
	l.send("own", "a", "b")
	assert.Equal(t, "abcd", expire(1000), "age is no reason")

	l.Commit("slow", "t", kafkatest.Offsets{0: 1})
	l.Commit("fast", "t", kafkatest.Offsets{0: 4})
	assert.Equal(t, "bcd", expire(1))
	l.Commit("slow", "t", kafkatest.Offsets{0: 4})
	assert.Equal(t, "cd", expire(100), "a batch has 69 bytes")
	assert.Equal(t, "d", expire(1))
	assert.Len(t, l.values("own"), 2)
	assert.NoFileExists(t, filepath.Join(l.dir, "partitions/t-0/2.dat"))
	assert.Equal(t, kafkatest.Offsets{0: 4}, l.killed().Ends("t"))
}

func TestAFileThatCannotBeOpenedForNowStopsNothingForGood(t *testing.T) {
	l := embed(t, t.TempDir())
	l.CreateTopic("t", 1)
	l.send("t", "a")
	obstacle := filepath.Join(l.dir, "partitions/t-0/9.dat") // It cannot be opened, as no file can while descriptors are short.
	require.NoError(t, os.Mkdir(obstacle, 0o700))
	answer := make(chan error, 1)
	l.Client().Produce(t.Context(), &kgo.Record{Topic: "t", Value: []byte("b")}, func(_ *kgo.Record, err error) { answer <- err })
	require.Eventually(t, func() bool { return l.cluster.Trouble() != nil }, kafkatest.Patience, kafkatest.Tick)
	assert.Empty(t, answer)

	require.NoError(t, os.Remove(obstacle))
	require.Eventually(t, func() bool { return l.cluster.Trouble() == nil }, kafkatest.Patience, kafkatest.Tick)
	require.NoError(t, <-answer)
	assert.Equal(t, []string{"a", "b"}, l.killed().values("t"))
}

func TestARecordForATopicThatCannotExistStopsNothing(t *testing.T) {
	l := embed(t, t.TempDir())
	l.CreateTopic("t", 1)
	l.send("t", "a")
	older, request := kversion.Stable(), kmsg.NewPtrProduceRequest()
	older.SetMaxKeyVersion(request.Key(), 9) // It names its topics.
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: strings.Repeat("x", 300), Partitions: make([]kmsg.ProduceRequestTopicPartition, 1)}}
	response, err := request.RequestWith(t.Context(), l.Client(kgo.MaxVersions(older)).SeedBrokers()[0])
	require.NoError(t, err)
	assert.NotZero(t, response.Topics[0].Partitions[0].ErrorCode)
	assert.NoError(t, l.cluster.Ping(t.Context()))
}
