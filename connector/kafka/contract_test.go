package kafka_test

import (
	"bytes"
	"context"
	"io"
	"regexp"
	"slices"
	"sync/atomic"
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
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/topology"
)

// matching reads the topics whose names begin with that of the fixture's.
func (f *fixture) matching() kafka.SourceConfig {
	config := f.sourceConfig(kgo.MetadataMaxAge(100 * time.Millisecond))
	config.Topics, config.Pattern = nil, "^"+regexp.QuoteMeta(f.topic)
	return config
}

func TestStartAtEndSkipsNothingOfALaterPartition(t *testing.T) {
	for _, when := range []string{"while it runs", "between runs"} {
		t.Run(when, func(t *testing.T) {
			f := setUp(t, 1)
			f.Produce(f.topic, kafkatest.Records("old")...)
			// The source learns of the partition only after it has a record.
			config := f.sourceConfig(kgo.MetadataMaxAge(2 * time.Second))
			config.StartAtEnd = true
			var got rig.Seen
			p := f.Join(read(config), consume(got.Add))
			f.awaitCommitted(offsets{0: 1})
			if when == "between runs" {
				require.NoError(t, f.Stop(p))
			}

			f.AddPartition(f.topic)
			late := &kgo.Record{Topic: f.topic, Partition: 1, Value: []byte("new")}
			require.NoError(t, f.Client().ProduceSync(f.Context(), late).FirstErr())
			if when == "between runs" {
				f.Start(read(config), consume(got.Add))
			}

			f.awaitCommitted(offsets{0: 1, 1: 1})
			assert.Equal(t, []string{"new"}, got.Values())
		})
	}
}

func TestStartAtEndAndAFurtherTopic(t *testing.T) {
	for name, want := range map[string][]string{"named": nil, "matched": {"further"}} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, 1)
			config, further := f.finite(), f.topic+"-further"
			if name == "matched" {
				config = f.matching()
			}
			config.StartAtEnd, config.UntilCaughtUp = true, true
			f.Produce(f.topic, kafkatest.Records("old")...)
			var got rig.Seen
			require.NoError(t, f.Run(read(config), consume(got.Add)))

			f.CreateTopic(further, 1)
			f.Produce(further, kafkatest.Records("further")...)
			if name == "named" {
				config.Topics = append(config.Topics, further)
			}

			require.NoError(t, f.Run(read(config), consume(got.Add)))
			assert.Equal(t, want, got.Values())
		})
	}
}

func TestPatternSourceStopsWhenATopicIsReplaced(t *testing.T) {
	f := setUp(t, 1)
	f.Produce(f.topic, kafkatest.Records("a")...)
	p := f.Start(read(f.matching()), consume(pass))
	f.awaitCommitted(offsets{0: 1})

	f.recreate(f.topic)

	require.ErrorContains(t, f.Wait(p), "was deleted")
}

func TestPatternSourceOutlivesADeletedTopic(t *testing.T) {
	f := setUp(t, 1)
	config, gone := f.matching(), f.topic+"-gone"
	f.CreateTopic(gone, 1)
	f.Produce(gone, kafkatest.Records("held")...)
	hold, held := holdAll()
	p := f.Join(read(config), consume(hold))
	last := rig.Receive(t, held)

	_, err := f.Admin.DeleteTopic(f.Context(), gone)
	require.NoError(t, err)
	last.Ack()
	f.Produce(f.topic, kafkatest.Records("a")...)
	rig.Receive(t, held).Ack()

	f.awaitCommitted(offsets{0: 1})
	require.NoError(t, f.Stop(p))
}

func TestACommitThatIsTooLargeStops(t *testing.T) {
	t.Parallel()
	f := setUpOn(t, kafkatest.NewFake(t), 1)
	f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.OffsetMetadataTooLarge, Count: -1})
	f.Produce(f.topic, kafkatest.Records("a")...)
	assert.ErrorIs(t, f.Run(read(f.sourceConfig()), consume(pass)), kerr.OffsetMetadataTooLarge)
}

func TestACommitThatTheBrokerLeavesOutIsRepeated(t *testing.T) {
	t.Parallel()
	f := setUpOn(t, kafkatest.NewFake(t), 1)
	f.Fake.ControlKey(int16(kmsg.OffsetCommit), func(req kmsg.Request) (kmsg.Response, error, bool) { return req.ResponseKind(), nil, true })
	f.Produce(f.topic, kafkatest.Records("a")...)
	require.NoError(t, f.Run(read(f.finite()), consume(pass)))
	assert.Equal(t, offsets{0: 1}, f.committed())
}

func TestATransactionTakesARecordThatFitsWhenCompressed(t *testing.T) {
	f := setUp(t, 1)
	to := f.Topic(1, "max.message.bytes=10000")
	f.Produce(f.topic, slices.Insert(kafkatest.Numbered(1000, 1), 10, kgo.SliceRecord(bytes.Repeat([]byte("x"), 50_000)))...)
	require.NoError(t, f.Run(copying(f.finite(), through(pass), to)...))
	f.assertCopied(to)
}

func TestATransactionFollowsATopicThatIsReplaced(t *testing.T) {
	f := setUp(t, 1)
	to := f.Topic(1)
	f.Produce(f.topic, kafkatest.Records("a")...)
	f.Start(copying(f.sourceConfig(kgo.TransactionTimeout(2*time.Second)), through(pass), to)...)
	f.awaitCommitted(offsets{0: 1})

	f.recreate(to)
	f.Produce(f.topic, kafkatest.Records("b", "c")...)

	f.awaitCommitted(offsets{0: 3})
	assert.Equal(t, []string{"b", "c"}, f.output(to))
}

func TestATransactionThatTimesOutShowsInHealth(t *testing.T) {
	f := setUp(t, 1)
	f.Produce(f.topic, kafkatest.Records("a")...)
	source, both := exactlyOnce(f.sourceConfig(kgo.TransactionTimeout(time.Second))), topology.NewBroadcast[[]byte]("both")
	quick, g := f.Topic(1), gateAt("a")
	p := f.Start(
		topology.Read("read", source, codec.Bytes(), both),
		topology.Write("quick", both, codec.Bytes(), source.Sink(kafka.SinkConfig{Topic: quick})),
		topology.MapMessage("slow", both, out, func(ctx context.Context, m msg) (msg, error) { return m, g.handle(ctx, m) }),
		write(out, source.Sink(kafka.SinkConfig{Topic: f.Topic(1)})))

	f.AwaitOutage(p, "raise kgo.TransactionTimeout")
	close(g.open)

	f.assertCopied(quick)
	require.NoError(t, p.WaitReady(f.Context()))
}

func TestNoOffsetOfAReplacedTopicIsCommitted(t *testing.T) {
	for _, mode := range []string{"at least once", "exactly once"} {
		t.Run(mode, func(t *testing.T) {
			f := setUp(t, 1)
			f.Produce(f.topic, kafkatest.Records("a")...)
			g, config := gateAt("a"), f.sourceConfig(kgo.MetadataMinAge(5*time.Second))
			stages := []topology.AnyStage{read(config), consume(g.handle)}
			if mode == "exactly once" {
				stages = copying(config, through(g.handle), f.Topic(1))
			}
			p := f.Start(stages...)
			rig.Receive(t, g.reached)

			f.recreate(f.topic)
			close(g.open)

			require.ErrorContains(t, f.Wait(p), "was deleted")
			assert.Empty(t, f.committed(), "a restart would skip the new topic's first records")
		})
	}
}

func TestTheLastCommitOutlastsALookUpThatFails(t *testing.T) {
	for _, how := range []string{"cut off", "forbidden"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			f := setUpOn(t, kafkatest.NewFake(t), 1)
			f.Produce(f.topic, kafkatest.Records("a")...)
			// Only the look-up before a commit leaves out automatic creation.
			config := f.sourceConfig(kgo.AllowAutoTopicCreation(), kgo.RequestRetries(1000))
			config.CommitInterval, f.Config.CloseTimeout = time.Hour, 2*time.Second
			p := f.Start(read(config), consume(pass))
			rig.Eventually(t, func() bool { return p.Stats().Stage("read").Committed == 1 })

			cluster, err := kmsg.NewPtrMetadataRequest().RequestWith(f.Context(), f.Client())
			require.NoError(t, err)
			var asked atomic.Bool
			f.Fake.ControlKey(int16(kmsg.Metadata), func(r kmsg.Request) (kmsg.Response, error, bool) {
				req, resp := r.(*kmsg.MetadataRequest), r.ResponseKind().(*kmsg.MetadataResponse)
				if req.AllowAutoTopicCreation || len(req.Topics) == 0 {
					return nil, nil, false
				}
				if asked.Store(true); how == "cut off" {
					f.Fake.KeepControl()
					return nil, io.EOF, true
				}
				resp.Brokers = cluster.Brokers
				resp.Topics = []kmsg.MetadataResponseTopic{{Topic: &f.topic, ErrorCode: kerr.TopicAuthorizationFailed.Code}}
				return resp, nil, true
			})

			require.NoError(t, f.Stop(p))
			assert.True(t, asked.Load())
			assert.Equal(t, offsets{0: 1}, f.committed())
		})
	}
}
