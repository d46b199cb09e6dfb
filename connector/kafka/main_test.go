package kafka_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	msg     = message.Message[[]byte]
	handler = func(context.Context, msg) error
	offsets = kafkatest.Offsets
)

var (
	in  = topology.NewChannel[[]byte]("in")
	out = topology.NewChannel[[]byte]("out")
)

// fixture is a cluster with a topic and a group to read it.
type fixture struct {
	*kafkatest.Cluster
	*rig.Pipelines
	t            *testing.T
	topic, group string
}

func setUp(t *testing.T, partitions int32, settings ...string) *fixture {
	t.Parallel()
	return setUpOn(t, kafkatest.New(t), partitions, settings...)
}

func setUpOn(t *testing.T, c *kafkatest.Cluster, partitions int32, settings ...string) *fixture {
	return &fixture{Cluster: c, Pipelines: rig.New(t), t: t, topic: c.Topic(partitions, settings...), group: kafkatest.Name("group")}
}

// sourceConfig reads the topic, with the intervals short.
func (f *fixture) sourceConfig(options ...kgo.Opt) kafka.SourceConfig {
	return kafka.SourceConfig{
		Brokers: f.Brokers, Topics: []string{f.topic}, Group: f.group, CommitInterval: 20 * time.Millisecond,
		Options: append([]kgo.Opt{
			kgo.HeartbeatInterval(100 * time.Millisecond),
			kgo.FetchMaxWait(50 * time.Millisecond),
			kgo.MetadataMinAge(50 * time.Millisecond),
			kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }),
		}, options...),
	}
}

// finite reads the topic until it has caught up.
func (f *fixture) finite() kafka.SourceConfig {
	config := f.sourceConfig()
	config.UntilCaughtUp = true
	return config
}

func (f *fixture) sink(topic string, options ...kgo.Opt) *kafka.Sink {
	return kafka.NewSink(kafka.SinkConfig{Brokers: f.Brokers, Topic: topic, Options: options})
}

func read(config kafka.SourceConfig) topology.Stage[[]byte] {
	return topology.Read("read", kafka.NewSource(config), codec.Bytes(), in)
}

func consume(h handler) topology.Stage[[]byte] { return topology.Consume("handle", in, h) }

func write(from topology.Channel[[]byte], sink connector.Sink) topology.Stage[[]byte] {
	return topology.Write("write", from, codec.Bytes(), sink)
}

// rest returns the values that the group has yet to commit, and commits them.
func (f *fixture) rest() []string {
	f.t.Helper()
	var got rig.Seen
	require.NoError(f.t, f.Run(read(f.finite()), consume(got.Add)))
	return got.Values()
}

func (f *fixture) committed() offsets { return f.Committed(f.group, f.topic) }

func (f *fixture) awaitCommitted(want offsets) {
	f.t.Helper()
	f.AwaitCommitted(f.group, f.topic, want)
}

// transaction is one that is open on partition 0 of the topic.
type transaction struct {
	*fixture
	client *kgo.Client
}

func (f *fixture) begin(values ...string) transaction {
	f.t.Helper()
	client := f.Client(kgo.TransactionalID(kafkatest.Name("txn")), kgo.DefaultProduceTopic(f.topic))
	require.NoError(f.t, client.BeginTransaction())
	require.NoError(f.t, client.ProduceSync(f.Context(), kafkatest.Records(values...)...).FirstErr())
	return transaction{f, client}
}

// end ends the transaction, and waits for its marker, which a broker writes later.
func (tx transaction) end(how kgo.TransactionEndTry) {
	tx.t.Helper()
	before := tx.Ends(tx.topic)[0]
	require.NoError(tx.t, tx.client.EndTransaction(tx.Context(), how))
	rig.Eventually(tx.t, func() bool { return tx.Ends(tx.topic)[0] > before })
}

func incoming(m msg) kafka.Incoming {
	from, _ := metadata.Get[kafka.Incoming](m)
	return from
}
