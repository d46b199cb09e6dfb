package kafka_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

func noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b)
	return b
}

// edit is a stage that changes each message.
func edit(change func(msg) msg) topology.Stage[[]byte] {
	return topology.MapMessage("edit", in, out, func(_ context.Context, m msg) (msg, error) { return change(m), nil })
}

func (f *fixture) mirror(topic string) *kafka.Sink {
	return kafka.NewSink(kafka.SinkConfig{Brokers: f.Brokers, Topic: topic, KeepPartition: true})
}

func TestBytesAreCarriedFaithfully(t *testing.T) {
	f := setUp(t, 3)
	at := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	f.Produce(f.topic,
		&kgo.Record{Timestamp: at},
		&kgo.Record{Key: []byte{}, Value: []byte{}},
		&kgo.Record{Partition: 1, Key: []byte("tombstone")},
		&kgo.Record{Partition: 2, Key: []byte{0, 255}, Value: []byte{255, 0}, Timestamp: at, Headers: []kgo.RecordHeader{
			{Key: "twice", Value: []byte{0, 255}}, {Key: "null"}, {Key: "", Value: []byte{}}, {Key: "twice", Value: []byte("b")},
		}})
	to := f.Topic(3)
	var got rig.Seen

	require.NoError(t, f.Run(read(f.finite()), edit(func(m msg) msg { _ = got.Add(t.Context(), m); return m }), write(out, f.mirror(to))))

	content := func(topic string) (all []kgo.Record) {
		for _, r := range f.Read(topic) {
			all = append(all, kgo.Record{Partition: r.Partition, Offset: r.Offset, Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp})
		}
		return all
	}
	copied := content(to)
	assert.Equal(t, content(f.topic), copied)
	assert.Nil(t, copied[0].Value)
	assert.NotNil(t, copied[1].Value)

	last := got.All()[slices.IndexFunc(got.All(), func(m msg) bool { return incoming(m).Partition == 2 })]
	assert.Equal(t, kafka.Incoming{
		Topic: f.topic, Partition: 2, Timestamp: at, TimestampType: kafka.CreateTime, Key: []byte{0, 255},
		Headers: message.Headers{{Key: "twice", Value: []byte{0, 255}}, {Key: "null"}, {Key: "", Value: []byte{}}, {Key: "twice", Value: []byte("b")}},
	}, incoming(last))
}

func TestKeysLandWhereJavaPutsThem(t *testing.T) {
	// The hashes are those in Kafka's own test of murmur2.
	hashes := map[string]int32{"21": -973932308, "foobar": -790332482, "a-little-bit-long-string": -985981536, "abc": 479470107}
	f := setUp(t, 1)
	for key := range hashes {
		f.Produce(f.topic, kgo.KeyStringRecord(key, ""))
	}
	to := f.Topic(7)

	require.NoError(t, f.Run(read(f.finite()), write(in, f.sink(to))))

	for _, r := range f.Await(to, len(hashes)) {
		assert.Equal(t, hashes[string(r.Key)]&0x7fffffff%7, r.Partition, "key %s", r.Key)
	}
}

func TestMetadataSteersTheSink(t *testing.T) {
	f := setUp(t, 1)
	f.Produce(f.topic, kafkatest.Records("targeted", "no such partition", "negative", "bad topic", "no topic")...)
	to, letters := f.Topic(3), memory.NewTopic("letters")

	require.NoError(t, f.Run(read(f.finite()), edit(func(m msg) msg {
		return []msg{
			m.WithTarget(message.Target{Topic: to, Key: []byte("k")}).Replace(kafka.Partition(2)),
			m.WithTopic(to).Replace(kafka.Partition(3)),
			m.WithTopic(to).Replace(kafka.Partition(-1)),
			m.WithTopic("not a name"),
			m,
		}[incoming(m).Offset]
	}), write(out, f.mirror("")).DeadLetter(letters.Sink())))

	got := f.Read(to)
	require.Len(t, got, 1)
	assert.EqualValues(t, 2, got[0].Partition)
	assert.Equal(t, "k", string(got[0].Key))
	assert.ElementsMatch(t, []string{"no such partition", "negative", "bad topic", "no topic"}, letters.Values())
}

func TestARefusedRecordFailsAlone(t *testing.T) {
	for name, test := range map[string]struct {
		setting string
		options []kgo.Opt
		spoil   func(*kgo.Record)
	}{
		"too large": {setting: "max.message.bytes=2000", spoil: func(r *kgo.Record) { r.Value = noise(3000) }},
		"too large for the broker, in a batch": {
			setting: "max.message.bytes=2000", options: []kgo.Opt{kgo.ProducerBatchMaxBytes(1 << 20)},
			spoil: func(r *kgo.Record) { r.Value = noise(3000) },
		},
		"no key for a compacted topic": {setting: "cleanup.policy=compact", spoil: func(r *kgo.Record) { r.Key = nil }},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, 1)
			if f.Fake != nil && test.setting == "cleanup.policy=compact" {
				t.Skip("only a real broker checks keys")
			}
			records := kafkatest.Numbered(50, 1)
			for _, r := range records {
				r.Key = r.Value
			}
			test.spoil(records[20])
			f.Produce(f.topic, records...)
			to, letters := f.Topic(1, test.setting), f.Topic(1)

			require.NoError(t, f.Run(read(f.finite()), write(in, f.sink(to, test.options...)).DeadLetter(f.sink(letters))))

			assert.Equal(t, slices.Delete(rig.Numbers(0, 50), 20, 21), kafkatest.Values(f.Read(to)))
			assert.Equal(t, kafkatest.Values(records[20:21]), kafkatest.Values(f.Read(letters)))
			assert.Equal(t, offsets{0: 50}, f.committed())
		})
	}
}

func TestOrderSurvivesRefusalsUnderLoad(t *testing.T) {
	f := setUp(t, 1)
	records := kafkatest.Numbered(5000, 1)
	var want []string
	for i, r := range records {
		if i%250 == 100 {
			r.Value = noise(30_000)
		} else {
			want = append(want, string(r.Value))
		}
	}
	f.Produce(f.topic, records...)
	to := f.Topic(1, "max.message.bytes=20000")

	require.NoError(t, f.Run(read(f.finite()), write(in, f.sink(to, kgo.ProducerBatchMaxBytes(40_000))).Skip()))

	assert.Equal(t, want, kafkatest.Values(f.Read(to)))
}

func TestLargeRecordsThatTheTopicTakes(t *testing.T) {
	for name, test := range map[string]struct {
		limit string
		value []byte
	}{
		"a limit above 1 MB":      {"5000000", noise(3 << 20)},
		"small after compression": {"1000000", bytes.Repeat([]byte("a"), 3<<20)},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, 1, "max.message.bytes="+test.limit)
			from := memory.Of("from", "before", string(test.value), "after")

			require.NoError(t, f.Run(topology.Read("read", from.Source(), codec.Bytes(), in).InFlight(0, 1<<20), write(in, f.sink(f.topic))))

			assert.True(t, slices.Equal(from.Values(), kafkatest.Values(f.Read(f.topic))))
		})
	}
}

func TestOnePartitionFailsForAWhile(t *testing.T) {
	// The client repeats the first by itself, and gives up on the second.
	for _, cause := range []*kerr.Error{kerr.NotEnoughReplicas, kerr.UnknownServerError} {
		t.Run(cause.Message, func(t *testing.T) {
			t.Parallel()
			f := setUpOn(t, kafkatest.NewFake(t, kfake.NumBrokers(3)), 3)
			to := f.Topic(3)
			f.Produce(f.topic, kafkatest.Numbered(30, 3)...)
			f.Start(read(f.sourceConfig()), write(in, f.mirror(to)))
			f.awaitCommitted(f.Ends(f.topic))

			f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: to, Partitions: []int32{1}, Err: cause, Count: 12})
			f.Produce(f.topic, kafkatest.Numbered(3000, 3)...)

			f.awaitCommitted(f.Ends(f.topic))
			assert.Equal(t, kafkatest.Values(f.Read(f.topic)), kafkatest.Values(f.Read(to)))
		})
	}
}

func TestMissingDestinationIsWaitedFor(t *testing.T) {
	f := setUp(t, 2)
	f.Produce(f.topic, kafkatest.Numbered(10, 2)...)
	to, letters := kafkatest.Name("missing"), memory.NewTopic("letters")
	p := f.Start(read(f.finite()), edit(func(m msg) msg { return m.WithTopic(to) }), write(out, f.mirror("")).DeadLetter(letters.Sink()))

	f.AwaitOutage(p, "does not exist")
	f.CreateTopic(to, 2)

	require.NoError(t, f.Wait(p))
	assert.Equal(t, kafkatest.Values(f.Read(f.topic)), kafkatest.Values(f.Await(to, 10)))
	assert.Empty(t, letters.Records())
}

func TestTooFewPartitionsStopAndDeadLetterNothing(t *testing.T) {
	f := setUp(t, 2)
	f.Produce(f.topic, kafkatest.Numbered(10, 2)...)
	letters := memory.NewTopic("letters")
	p := f.Start(read(f.finite()), write(in, f.mirror(f.Topic(1))).DeadLetter(letters.Sink()))

	require.ErrorContains(t, f.Wait(p), "has 1 partitions, so none with the number 1")
	assert.Empty(t, letters.Records())
	assert.Zero(t, f.Committed(f.group, f.topic)[1])
}

func TestMalformedRecordIsCommittedAfterItsDeadLetter(t *testing.T) {
	f := setUp(t, 1)
	var link kafkatest.Link
	letters, decoded := f.Topic(1), topology.NewChannel[int]("decoded")
	p := f.Join(
		topology.Read("read", kafka.NewSource(f.sourceConfig()), codec.JSON[int](), decoded).DeadLetter(f.sink(letters, link.Option())),
		topology.Consume("handle", decoded, func(context.Context, message.Message[int]) error { return nil }))
	link.Cut()
	records := kafkatest.Records("1", "{", "3")
	records[1].Key, records[1].Headers = []byte("k"), []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}
	f.Produce(f.topic, records...)

	f.AwaitOutage(p, "connect to Kafka")
	f.awaitCommitted(offsets{0: 1})
	link.Restore()

	f.awaitCommitted(offsets{0: 3})
	got := f.Read(letters)
	require.Equal(t, []string{"{"}, kafkatest.Values(got))
	assert.Equal(t, "k", string(got[0].Key))
	assert.Contains(t, got[0].Headers, records[1].Headers[0])
}

func TestKeysStayInOrderThroughWorkersAndRetries(t *testing.T) {
	const n = 100_000
	f := setUp(t, 4)
	records := kafkatest.Numbered(n, 4)
	for i, r := range records {
		r.Key = []byte(strconv.Itoa(i % 64))
	}
	f.Produce(f.topic, records...)
	to := f.Topic(3)
	var failed sync.Map

	require.NoError(t, f.Run(read(f.finite()), topology.Map("flaky", in, out, func(_ context.Context, v []byte) ([]byte, error) {
		if bytes.HasSuffix(v, []byte("77")) {
			if _, again := failed.LoadOrStore(string(v), true); !again {
				return nil, errors.New("try again")
			}
		}
		return v, nil
	}).Concurrency(16).Retry(topology.Backoff{Initial: time.Microsecond}), write(out, f.sink(to))))

	got, count := f.Read(to), map[string]int{}
	require.Len(t, got, n)
	for _, r := range got {
		key, _ := strconv.Atoi(string(r.Key))
		require.Equal(t, strconv.Itoa(key+64*count[string(r.Key)]), string(r.Value))
		count[string(r.Key)]++
	}
}
