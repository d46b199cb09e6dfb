package kafka_test

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/pipeline"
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
	t            *testing.T
	topic, group string
	config       pipeline.Config
}

func setUp(t *testing.T, partitions int32, settings ...string) *fixture {
	t.Parallel()
	return setUpOn(t, kafkatest.New(t), partitions, settings...)
}

func setUpOn(t *testing.T, c *kafkatest.Cluster, partitions int32, settings ...string) *fixture {
	return &fixture{
		Cluster: c, t: t, topic: c.Topic(partitions, settings...), group: kafkatest.Name("group"),
		config: pipeline.Config{
			CloseTimeout: kafkatest.Patience,
			Logger:       slog.New(slog.NewTextHandler(t.Output(), nil)),
		},
	}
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

// start runs a pipeline, which is stopped when the test ends.
func (f *fixture) start(stages ...topology.AnyStage) *pipeline.Pipeline {
	f.t.Helper()
	t, err := topology.New(stages...)
	require.NoError(f.t, err)
	p := pipeline.Start(f.t.Context(), t, f.config)
	f.t.Cleanup(func() { <-p.Done() })
	return p
}

// join starts a pipeline and waits until it is ready.
func (f *fixture) join(stages ...topology.AnyStage) *pipeline.Pipeline {
	f.t.Helper()
	p := f.start(stages...)
	require.NoError(f.t, p.WaitReady(f.Context()))
	return p
}

func (f *fixture) run(stages ...topology.AnyStage) error {
	f.t.Helper()
	return f.wait(f.start(stages...))
}

func (f *fixture) wait(p *pipeline.Pipeline) error {
	f.t.Helper()
	receive(f.t, p.Done())
	return p.Wait()
}

func (f *fixture) stop(p *pipeline.Pipeline) error {
	f.t.Helper()
	p.Stop()
	return f.wait(p)
}

// rest returns the values that the group has yet to commit, and commits them.
func (f *fixture) rest() []string {
	f.t.Helper()
	var got seen
	require.NoError(f.t, f.run(read(f.finite()), consume(got.add)))
	return got.values()
}

func (f *fixture) committed() offsets { return f.Committed(f.group, f.topic) }

func (f *fixture) awaitCommitted(want offsets) {
	f.t.Helper()
	f.AwaitCommitted(f.group, f.topic, want)
}

func (f *fixture) awaitOutage(p *pipeline.Pipeline, reason string) {
	f.t.Helper()
	require.EventuallyWithT(f.t, func(t *assert.CollectT) {
		h := p.Health()
		assert.True(t, h.Live && !h.Ready)
		assert.Contains(t, h.Reason, reason)
	}, kafkatest.Patience, kafkatest.Tick)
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
	eventually(tx.t, func() bool { return tx.Ends(tx.topic)[0] > before })
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, kafkatest.Patience, kafkatest.Tick)
}

func receive[T any](t *testing.T, ch <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-ch:
	case <-time.After(kafkatest.Patience):
		require.FailNow(t, "nothing was received")
	}
	return v
}

func incoming(m msg) kafka.Incoming {
	from, _ := metadata.Get[kafka.Incoming](m)
	return from
}

func numbers(from, to int) (all []string) {
	for i := from; i < to; i++ {
		all = append(all, strconv.Itoa(i))
	}
	return all
}

// seen collects the messages that a handler gets.
type seen struct {
	mu       sync.Mutex
	messages []msg
}

func (s *seen) add(_ context.Context, m msg) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages = append(s.messages, m)
	return nil
}

func (s *seen) all() []msg {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

func (s *seen) values() (values []string) {
	for _, m := range s.all() {
		values = append(values, string(m.Payload))
	}
	return values
}

func (s *seen) await(t *testing.T, n int) {
	t.Helper()
	eventually(t, func() bool { return len(s.all()) >= n })
}
