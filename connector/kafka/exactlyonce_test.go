package kafka_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

func exactlyOnce(config kafka.SourceConfig) *kafka.Source {
	config.ExactlyOnce = true
	return kafka.NewSource(config)
}

func readFrom(source *kafka.Source) topology.Stage[[]byte] {
	return topology.Read("read", source, codec.Bytes(), in)
}

// through passes on each message that h accepts.
func through(h handler) topology.Stage[[]byte] {
	return topology.MapMessage("handle", in, out, func(ctx context.Context, m msg) (msg, error) { return m, h(ctx, m) })
}

func pass(context.Context, msg) error { return nil }

// copying is the stages of an exactly-once copy through a handler.
func copying(config kafka.SourceConfig, handle topology.Stage[[]byte], to string) []topology.AnyStage {
	source := exactlyOnce(config)
	return []topology.AnyStage{readFrom(source), handle, write(out, source.Sink(kafka.SinkConfig{Topic: to, KeepPartition: true}))}
}

func (f *fixture) output(topic string) []string { return kafkatest.Values(f.ReadCommitted(topic)) }

// assertCopied waits for the group, and expects every record once, in its partition and in order.
func (f *fixture) assertCopied(to string) {
	f.t.Helper()
	f.awaitCommitted(f.Ends(f.topic))
	assert.Equal(f.t, f.output(f.topic), f.output(to))
}

func number(m msg) int {
	n, _ := strconv.Atoi(string(m.Payload))
	return n
}

// gate holds up one message, the first time that it comes.
type gate struct {
	value         string
	passed        atomic.Bool
	reached, open chan struct{}
}

func gateAt(value string) *gate {
	return &gate{value: value, reached: make(chan struct{}), open: make(chan struct{})}
}

func (g *gate) handle(ctx context.Context, m msg) error {
	if string(m.Payload) == g.value && !g.passed.Swap(true) {
		close(g.reached)
		select {
		case <-g.open:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func TestTransactionCoversForksConcurrencyAndDeadLetters(t *testing.T) {
	f := setUp(t, 3)
	f.Produce(f.topic, kafkatest.Numbered(300, 3)...)
	left, right, dead := f.Topic(2), f.Topic(1), f.Topic(1)
	source, both := exactlyOnce(f.finite()), topology.NewBroadcast[[]byte]("both")

	require.NoError(t, f.Run(
		readFrom(source),
		topology.MapMessage("handle", in, both, func(_ context.Context, m msg) (msg, error) {
			if number(m) >= 290 {
				return m, errors.New("refused")
			}
			return m, nil
		}).Concurrency(4).Unordered().DeadLetter(source.Sink(kafka.SinkConfig{Topic: dead})),
		topology.Write("left", both, codec.Bytes(), source.Sink(kafka.SinkConfig{Topic: left})),
		topology.Write("right", both, codec.Bytes(), source.Sink(kafka.SinkConfig{Topic: right})).Concurrency(2).Unordered(),
	))

	assert.ElementsMatch(t, rig.Numbers(0, 290), f.output(left))
	assert.ElementsMatch(t, rig.Numbers(0, 290), f.output(right))
	assert.ElementsMatch(t, rig.Numbers(290, 300), f.output(dead))
	assert.Equal(t, f.Ends(f.topic), f.committed())
}

func TestEpochsWithAndWithoutOutputAlternate(t *testing.T) {
	f := setUp(t, 1)
	to := f.Topic(1)
	odd := topology.Filter("odd", in, out, func(m msg) bool { return number(m)%2 == 1 })
	p := f.Start(copying(f.sourceConfig(), odd, to)...)
	for i, value := range rig.Numbers(0, 5) {
		f.Produce(f.topic, kafkatest.Records(value)...)
		f.awaitCommitted(offsets{0: int64(i + 1)})
	}
	require.NoError(t, f.Stop(p))
	assert.Equal(t, []string{"1", "3"}, f.output(to))
}

func TestFailureAbortsTheEpoch(t *testing.T) {
	f := setUp(t, 1)
	f.Produce(f.topic, kafkatest.Records("a", "b")...)
	to, outcome, g := f.Topic(1), make(chan ack.Outcome, 1), gateAt("b")
	p := f.Start(copying(f.sourceConfig(), through(func(ctx context.Context, m msg) error {
		if string(m.Payload) == "a" {
			m.OnSettled(func(o ack.Outcome) { outcome <- o })
			return nil
		}
		return errors.Join(g.handle(ctx, m), errors.New("broken"))
	}), to)...)
	f.Await(to, 1)
	close(g.open)

	require.ErrorContains(t, f.Wait(p), "broken")
	assert.Equal(t, ack.Abandoned, rig.Receive(t, outcome).Status)
	assert.Empty(t, f.output(to))
	assert.Empty(t, f.committed())

	require.NoError(t, f.Run(copying(f.finite(), through(pass), to)...))
	f.assertCopied(to)
}

func TestStopWithinABatchCommitsWhatHasStarted(t *testing.T) {
	f := setUp(t, 1)
	f.Produce(f.topic, kafkatest.Numbered(100, 1)...)
	to, g := f.Topic(1), gateAt("9")
	p := f.Start(copying(f.sourceConfig(), through(g.handle), to)...)
	rig.Receive(t, g.reached)
	p.Stop()
	close(g.open)

	require.NoError(t, f.Wait(p))
	assert.Equal(t, rig.Numbers(0, 10), f.output(to))
	f.awaitCommitted(offsets{0: 10})
}

func TestStopThatRunsOutOfTimeAborts(t *testing.T) {
	f := setUp(t, 1)
	f.Config.DrainTimeout = 50 * time.Millisecond
	f.Produce(f.topic, kafkatest.Numbered(10, 1)...)
	to := f.Topic(1)
	p := f.Start(copying(f.sourceConfig(), through(gateAt("5").handle).Concurrency(2).Unordered(), to)...)
	f.Await(to, 5)

	require.ErrorIs(t, f.Stop(p), ack.ErrAbandoned)
	assert.Empty(t, f.output(to))
	assert.Empty(t, f.committed())
}

func TestLateOutputOfATimedOutEpochIsDropped(t *testing.T) {
	for name, handle := range map[string]func(*gate) []topology.AnyStage{
		"one message": func(g *gate) []topology.AnyStage { return []topology.AnyStage{through(g.handle)} },
		"a join across partitions": func(g *gate) []topology.AnyStage {
			joined := topology.NewChannel[[]byte]("joined")
			return []topology.AnyStage{
				topology.Batch("join", in, joined, topology.Batching{Count: 2, Wait: time.Minute},
					func(_ context.Context, b message.Batch[[]byte]) ([]byte, error) {
						return bytes.Join(b.Payloads(), []byte(" ")), nil
					}),
				topology.MapMessage("handle", joined, out, func(ctx context.Context, m msg) (msg, error) {
					if bytes.Contains(m.Payload, []byte(g.value)) {
						return m, g.handle(ctx, message.New([]byte(g.value)))
					}
					return m, nil
				}),
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, 4)
			f.Produce(f.topic, kafkatest.Numbered(4, 4)...)
			to, g := f.Topic(1), gateAt("3")
			source := exactlyOnce(f.sourceConfig(kgo.TransactionTimeout(time.Second)))
			stages := handle(g)
			stages[len(stages)-1] = stages[len(stages)-1].(topology.Stage[[]byte]).Concurrency(2).Unordered()
			p := f.Start(append(stages, readFrom(source), write(out, source.Sink(kafka.SinkConfig{Topic: to})))...)

			rig.Receive(t, g.reached)
			f.awaitCommitted(f.Ends(f.topic))
			close(g.open)
			f.Produce(f.topic, kafkatest.Records("4")...)
			f.awaitCommitted(f.Ends(f.topic))
			require.NoError(t, f.Stop(p))

			var got []string
			for _, value := range f.output(to) {
				got = append(got, strings.Fields(value)...)
			}
			assert.ElementsMatch(t, rig.Numbers(0, 5), got)
		})
	}
}

func TestPausedPipelineCommitsWhatItHasDone(t *testing.T) {
	f := setUp(t, 1)
	f.Produce(f.topic, kafkatest.Numbered(100, 1)...)
	to, g := f.Topic(1), gateAt("9")
	config := f.sourceConfig()
	config.RevokeTimeout = 100 * time.Millisecond
	p := f.Start(copying(config, through(g.handle), to)...)
	rig.Receive(t, g.reached)
	p.Pause()
	close(g.open)
	f.awaitCommitted(offsets{0: 10})

	p.Resume()
	f.assertCopied(to)
}

func TestRefusedRecordIsDeadLetteredInTheTransaction(t *testing.T) {
	large := make([]byte, 20_000)
	_, _ = rand.Read(large)
	for name, test := range map[string]struct {
		setting string
		bad     *kgo.Record
	}{
		"by the client": {"max.message.bytes=10000", &kgo.Record{Key: []byte("k"), Value: large}},
		"by the broker": {"cleanup.policy=compact", &kgo.Record{Value: []byte("no key")}},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, 1)
			if f.Fake != nil && test.bad.Key == nil {
				t.Skip("only a real broker insists on keys")
			}
			to, dead := f.Topic(1, test.setting), f.Topic(1)
			records := kafkatest.Numbered(20, 1)
			for _, r := range records {
				r.Key = r.Value
			}
			alone := *test.bad
			f.Produce(f.topic, slices.Insert(records, 10, test.bad)...)
			source := exactlyOnce(f.finite())
			stage := write(in, source.Sink(kafka.SinkConfig{Topic: to}))

			require.NoError(t, f.Run(readFrom(source), stage.DeadLetter(source.Sink(kafka.SinkConfig{Topic: dead}))))
			f.Produce(f.topic, &alone)
			require.NoError(t, f.Run(readFrom(source), stage.Skip()))

			assert.Equal(t, rig.Numbers(0, 20), f.output(to))
			assert.Equal(t, []string{string(test.bad.Value)}, f.output(dead))
			f.awaitCommitted(offsets{0: 22})
		})
	}
}

func TestExactlyOnceAcrossRebalances(t *testing.T) {
	for name, balancer := range map[string]kgo.GroupBalancer{"cooperative": kgo.CooperativeStickyBalancer(), "eager": kgo.RangeBalancer()} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, 4)
			to := f.Topic(4)
			member := func(config kafka.SourceConfig) []topology.AnyStage { return copying(config, through(pass), to) }
			f.Join(member(f.impatient(kgo.Balancers(balancer)))...)
			stop := f.flow(4)
			for range 3 {
				other := f.Join(member(f.sourceConfig(kgo.Balancers(balancer)))...)
				rig.Eventually(t, func() bool { return other.Stats().Stage("write").Succeeded > 0 })
				require.NoError(t, f.Stop(other))
			}
			stop()
			f.assertCopied(to)
		})
	}
}

// flow keeps writing numbers to the topic until stop is called.
func (f *fixture) flow(partitions int32) (stop func()) {
	client := f.Client(kgo.DefaultProduceTopic(f.topic))
	var (
		stopped atomic.Bool
		writing sync.WaitGroup
	)
	writing.Go(func() {
		for n := 0; !stopped.Load(); n++ {
			r := &kgo.Record{Partition: int32(n) % partitions, Value: []byte(strconv.Itoa(n))}
			assert.NoError(f.t, client.ProduceSync(context.Background(), r).FirstErr())
		}
	})
	stop = func() {
		stopped.Store(true)
		writing.Wait()
	}
	f.t.Cleanup(stop)
	return stop
}

func TestExactlyOnceConfigFaults(t *testing.T) {
	config := kafka.SourceConfig{Brokers: brokers, Topics: []string{"t"}, Group: "g"}
	assert.ErrorContains(t, kafka.NewSource(config).Sink(kafka.SinkConfig{}).Info().Err, "kafka.SourceConfig.ExactlyOnce is false")
	assert.ErrorContains(t, exactlyOnce(config).Sink(kafka.SinkConfig{Brokers: brokers}).Info().Err, "set them on the source")

	_, err := topology.New(readFrom(exactlyOnce(config)), write(in, exactlyOnce(config).Sink(kafka.SinkConfig{Topic: "u"})))
	assert.ErrorContains(t, err, "outside the transaction")

	config.Options = []kgo.Opt{kgo.RecordRetries(1)}
	assert.ErrorContains(t, exactlyOnce(config).Info().Err, "may not hold kgo.RecordRetries")
}

func TestExactlyOnceSourceServesOnePipelineAtATime(t *testing.T) {
	f := setUp(t, 1)
	to := f.Topic(1)
	stages := copying(f.sourceConfig(), through(pass), to)
	f.Join(stages...)
	require.ErrorContains(t, f.Run(stages...), "open in another pipeline")

	f.Produce(f.topic, kafkatest.Records("a")...)
	f.assertCopied(to)
}
