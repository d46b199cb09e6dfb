package replicate_test

import (
	"bytes"
	"context"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/internal/kafkatest"
)

var refuseWrites = kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1}

func TestMissingDestinationIsCreatedLikeTheSource(t *testing.T) {
	t.Parallel()
	inherited := []string{
		"cleanup.policy=compact,delete", "retention.ms=123456789", "retention.bytes=987654321",
		"delete.retention.ms=3600000", "min.compaction.lag.ms=7200000", "max.message.bytes=3000000",
	}
	j := newJob(t, 5, append(inherited, "message.timestamp.type=LogAppendTime")...)
	large := &kgo.Record{Topic: j.From.Topic, Key: []byte("k"), Value: bytes.Repeat([]byte("x"), 2_000_000)}
	require.NoError(t, j.from.Client(kgo.ProducerBatchMaxBytes(3_000_000)).ProduceSync(j.from.Context(), large).FirstErr())
	j.To.Options = []kgo.Opt{kgo.ProducerBatchCompression(kgo.NoCompression())}
	require.NoError(t, j.run())
	j.assertExactCopy()

	topics, err := j.to.Admin.ListTopics(j.to.Context(), j.To.Topic)
	require.NoError(t, err)
	assert.Len(t, topics[j.To.Topic].Partitions, 5)
	described, err := j.to.Admin.DescribeTopicConfigs(j.to.Context(), j.To.Topic)
	require.NoError(t, err)
	var settings []string
	for _, config := range described[0].Configs {
		settings = append(settings, config.Key+"="+config.MaybeValue())
	}
	assert.Subset(t, settings, append(inherited, "message.timestamp.type=CreateTime"))
}

func TestUnfitDestinationIsRefusedBeforeAnythingIsCopied(t *testing.T) {
	t.Parallel()
	for want, destination := range map[string]struct {
		partitions int32
		settings   []string
	}{
		"too few partitions, 1 for the source's 2":       {1, nil},
		"would delete records older than 1h0m0s":         {2, []string{"retention.ms=3600000"}},
		"would rewrite timestamps":                       {2, []string{"message.timestamp.type=LogAppendTime"}},
		"raise its max.message.bytes from 1000 to 50000": {2, []string{"max.message.bytes=1000"}},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, 2, "max.message.bytes=50000")
			j.produce(aged(2 * time.Hour))
			j.To.Topic = j.to.Topic(destination.partitions, destination.settings...)
			assert.ErrorContains(t, j.run(), want)
			assert.Empty(t, j.copied())
			assert.Empty(t, j.committed())
		})
	}
}

func aged(age time.Duration) *kgo.Record {
	return &kgo.Record{Value: []byte(age.String()), Timestamp: time.Now().Add(-age)}
}

func TestShorterRetentionIsRefusedOnlyForRecordsThatItWouldDelete(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		copied, waiting, maxAge time.Duration
		refused                 bool
	}{
		"all are recent":            {waiting: time.Minute},
		"the old ones are copied":   {copied: 3 * time.Hour, waiting: time.Minute},
		"the old ones are left out": {waiting: 3 * time.Hour, maxAge: 2 * time.Hour},
		"the maximum age is within": {waiting: 3 * time.Hour, maxAge: time.Hour},
		"the maximum age is beyond": {waiting: 2 * time.Hour, maxAge: 3 * time.Hour, refused: true},
		"the copy is far behind":    {copied: 3 * time.Hour, waiting: 2 * time.Hour, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, 2, "retention.ms=-1")
			if c.copied > 0 {
				j.produce(aged(c.copied))
				require.NoError(t, j.run())
			}
			j.To.Topic, j.MaxAge = j.to.Topic(2, "retention.ms=3600000"), c.maxAge
			j.produce(aged(c.waiting), aged(0))
			if err := j.run(); c.refused {
				assert.ErrorContains(t, err, "would delete records older than 1h0m0s")
			} else {
				require.NoError(t, err)
				assert.Contains(t, kafkatest.Values(j.copied()), "0s")
			}
		})
	}
}

func TestDestinationMayHaveMorePartitions(t *testing.T) {
	t.Parallel()
	j := newJob(t, 2)
	j.To.Topic = j.to.Topic(5)
	j.produce(kafkatest.Numbered(10, 2)...)
	require.NoError(t, j.run())
	j.assertExactCopy()
}

func TestSettingsThatMayNotBeRead(t *testing.T) {
	t.Parallel()
	j := newJobOn(t, kafkatest.NewFake(t), 1)
	j.produce(kafkatest.Records("a")...)
	j.from.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	assert.ErrorContains(t, j.run(), "create it first")

	j.to.CreateTopic(j.To.Topic, 1)
	require.NoError(t, j.run())
	j.assertExactCopy()
}

func TestMissingSource(t *testing.T) {
	t.Parallel()
	j := newJob(t, 1)
	j.From.Topic = kafkatest.Name("missing")
	assert.ErrorContains(t, j.run(), `source topic "`+j.From.Topic+`" does not exist`)
	topics, err := j.to.Admin.ListTopics(j.to.Context())
	require.NoError(t, err)
	assert.False(t, topics.Has(j.From.Topic) || topics.Has(j.To.Topic), "a topic was created")
}

func TestCopyOntoItselfIsRefusedUnderAnyAddress(t *testing.T) {
	t.Parallel()
	j := newJob(t, 1)
	j.To.Topic = ""
	j.To.Brokers = []string{strings.Replace(j.From.Brokers[0], "127.0.0.1", "localhost", 1)}
	assert.ErrorContains(t, j.run(), "would be copied onto itself")
}

func TestWrongAddress(t *testing.T) {
	t.Parallel()
	j := newJob(t, 1)
	var link kafkatest.Link
	link.Cut()
	j.To.Options = []kgo.Opt{link.Option()}
	err := j.run()
	assert.ErrorContains(t, err, "cannot connect to the destination at "+j.To.Brokers[0])
	assert.ErrorIs(t, err, syscall.ECONNREFUSED)

	j.From.Options = j.To.Options
	assert.ErrorContains(t, j.run(), "cannot connect to the source at "+j.From.Brokers[0])
}

func TestWrongAdvertisedAddress(t *testing.T) {
	t.Parallel()
	j := newJobOn(t, kafkatest.NewFake(t), 1)
	j.From.Options = []kgo.Opt{kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == j.from.Brokers[0] {
			return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.EHOSTUNREACH}
		}
		return new(net.Dialer).DialContext(ctx, network, j.from.Brokers[0])
	})}
	j.From.Brokers = []string{strings.Replace(j.from.Brokers[0], "127.0.0.1", "localhost", 1)}
	assert.ErrorContains(t, j.run(), j.from.Brokers[0]+", which it advertises")
}
