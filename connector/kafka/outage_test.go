package kafka_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/internal/kafkatest"
)

func TestStopWhileAHandlerRuns(t *testing.T) {
	for name, finishes := range map[string]bool{"in time": true, "too late": false} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, 1)
			f.Produce(f.topic, kafkatest.Records("a")...)
			if !finishes {
				f.Config.DrainTimeout = 50 * time.Millisecond
			}
			config := f.sourceConfig()
			config.CommitInterval = time.Hour
			letters, running, finish := memory.NewTopic("letters"), make(chan struct{}), make(chan struct{})
			p := f.Start(read(config), consume(func(ctx context.Context, _ msg) error {
				close(running)
				select {
				case <-finish:
				case <-ctx.Done():
				}
				return ctx.Err()
			}).DeadLetter(letters.Sink()))
			rig.Receive(t, running)

			if p.Stop(); finishes {
				close(finish)
				require.NoError(t, f.Wait(p))
				assert.Empty(t, f.rest())
			} else {
				require.ErrorIs(t, f.Wait(p), ack.ErrAbandoned)
				assert.Equal(t, []string{"a"}, f.rest())
			}
			assert.Empty(t, letters.Records())
		})
	}
}

func TestStopBeforeConnecting(t *testing.T) {
	f := setUp(t, 1)
	var down kafkatest.Link
	down.Cut()

	require.NoError(t, f.Stop(f.Start(read(f.sourceConfig()), write(in, f.sink(f.topic)))), "at once")

	p := f.Start(read(f.sourceConfig()), write(in, f.sink(f.topic, down.Option())))
	f.AwaitOutage(p, "connection refused")
	require.NoError(t, f.Stop(p), "while the sink dials")

	p = f.Start(read(f.sourceConfig(down.Option())), write(in, f.sink(f.topic)))
	f.AwaitOutage(p, "connect to Kafka at "+f.Brokers[0])
	p.Stop()
	require.NoError(t, f.Stop(p), "twice, while the source dials")

	f.topic = kafkatest.Name("missing")
	require.Error(t, f.Run(read(f.finite()), write(in, f.sink(f.Topic(1)))), "with the sink open")
}

func TestStopWithAWriteUnconfirmed(t *testing.T) {
	for name, swallow := range map[string]bool{"broker down": false, "reply swallowed": true} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, 1)
			f.Config.DrainTimeout = 50 * time.Millisecond
			var link kafkatest.Link
			letters := memory.NewTopic("letters")
			p := f.Join(read(f.sourceConfig()), write(in, f.sink(f.Topic(1), link.Option())).DeadLetter(letters.Sink()))
			if swallow {
				link.SwallowProduceReplies()
			} else {
				link.Cut()
			}
			f.Produce(f.topic, kafkatest.Records("a")...)
			rig.Eventually(t, func() bool { return p.Stats().Stage("write").Pending == 1 && link.Swallowed() == swallow })

			err := f.Stop(p)

			require.ErrorIs(t, err, ack.ErrAbandoned)
			assert.ErrorContains(t, err, "unknown")
			assert.Empty(t, f.committed())
			assert.Empty(t, letters.Records())
		})
	}
}

func TestStopWhenTheCommitCannotBeMade(t *testing.T) {
	f := setUp(t, 1)
	f.Config.CloseTimeout = 200 * time.Millisecond
	f.Produce(f.topic, kafkatest.Records("a")...)
	var (
		link kafkatest.Link
		got  rig.Seen
	)
	config := f.sourceConfig(link.Option(), kgo.HeartbeatInterval(10*time.Second))
	config.CommitInterval = time.Hour
	p := f.Start(read(config), consume(got.Add))
	got.Await(t, 1)
	link.Cut()

	require.ErrorContains(t, f.Stop(p), "may be delivered again")
	assert.Empty(t, f.committed())
}

func TestOutageIsWaitedOut(t *testing.T) {
	for _, side := range []string{"source", "sink"} {
		t.Run(side, func(t *testing.T) {
			f := setUp(t, 1)
			links := map[string]*kafkatest.Link{"source": {}, "sink": {}}
			to, letters := f.Topic(1), memory.NewTopic("letters")
			p := f.Join(read(f.sourceConfig(links["source"].Option())),
				write(in, f.sink(to, links["sink"].Option())).DeadLetter(letters.Sink()))

			links[side].Cut()
			f.Produce(f.topic, kafkatest.Numbered(10, 1)...)
			f.AwaitOutage(p, "connect to Kafka")
			links[side].Restore()

			f.awaitCommitted(offsets{0: 10})
			require.NoError(t, p.WaitReady(f.Context()))
			assert.Equal(t, rig.Numbers(0, 10), kafkatest.Values(f.Read(to)))
			assert.Empty(t, letters.Records())
		})
	}
}

func TestLostReplyIsNotWrittenTwice(t *testing.T) {
	f := setUp(t, 1)
	var link kafkatest.Link
	to := f.Topic(1)
	f.Join(read(f.sourceConfig()), write(in, f.sink(to, link.Option())))
	link.SwallowProduceReplies()
	f.Produce(f.topic, kafkatest.Numbered(10, 1)...)
	rig.Eventually(t, link.Swallowed)

	link.Cut()
	link.Restore()

	f.awaitCommitted(offsets{0: 10})
	assert.Equal(t, rig.Numbers(0, 10), kafkatest.Values(f.Read(to)))
}

func TestNotReadyBeforeTheGroupIsJoined(t *testing.T) {
	t.Parallel()
	f := setUpOn(t, kafkatest.NewFake(t), 1)
	fault := f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.JoinGroup}, Err: kerr.CoordinatorLoadInProgress, Count: -1})
	p := f.Start(read(f.sourceConfig()), consume(new(rig.Seen).Add))
	f.AwaitOutage(p, f.group)
	fault.Remove()
	require.NoError(t, p.WaitReady(f.Context()))
}

func TestRefusedRightsStopThePipeline(t *testing.T) {
	for key, cause := range map[kmsg.Key]*kerr.Error{
		kmsg.Metadata:     kerr.TopicAuthorizationFailed,
		kmsg.JoinGroup:    kerr.GroupAuthorizationFailed,
		kmsg.Fetch:        kerr.TopicAuthorizationFailed,
		kmsg.OffsetCommit: kerr.GroupAuthorizationFailed,
		kmsg.Produce:      kerr.TopicAuthorizationFailed,
	} {
		t.Run(key.Name(), func(t *testing.T) {
			t.Parallel()
			f := setUpOn(t, kafkatest.NewFake(t), 1)
			f.Config.DrainTimeout = time.Hour // A stop must not wait for what cannot come.
			f.Produce(f.topic, kafkatest.Numbered(5, 1)...)
			to, letters := f.Topic(1), memory.NewTopic("letters")
			f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: cause, Count: -1})

			err := f.Run(read(f.sourceConfig()), write(in, f.sink(to)).DeadLetter(letters.Sink()))

			require.ErrorIs(t, err, cause)
			assert.Empty(t, letters.Records())
		})
	}
}

func TestSASL(t *testing.T) {
	t.Parallel()
	f := setUpOn(t, kafkatest.NewFake(t), 1)
	secured, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "secured"),
		kfake.EnableSASL(), kfake.Superuser("PLAIN", "user", "right-secret"))
	require.NoError(t, err)
	t.Cleanup(secured.Close)
	copyAs := func(password string) error {
		options := []kgo.Opt{kgo.SASL(plain.Auth{User: "user", Pass: password}.AsMechanism())}
		return f.Run(
			read(kafka.SourceConfig{Brokers: secured.ListenAddrs(), Topics: []string{"secured"}, Group: "g", UntilCaughtUp: true, Options: options}),
			write(in, kafka.NewSink(kafka.SinkConfig{Brokers: secured.ListenAddrs(), Topic: "secured", Options: options})))
	}

	require.NoError(t, copyAs("right-secret"))
	// Kafka answers a wrong password, where the embedded broker would hang up.
	secured.ControlKey(kmsg.SASLAuthenticate.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		secured.KeepControl()
		resp := req.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		resp.ErrorCode = kerr.SaslAuthenticationFailed.Code
		return resp, nil, true
	})
	err = copyAs("wrong-secret")
	require.ErrorIs(t, err, kerr.SaslAuthenticationFailed)
	assert.NotContains(t, err.Error(), "secret")
}

func (f *fixture) recreate(topic string) {
	_, err := f.Admin.DeleteTopic(f.Context(), topic)
	require.NoError(f.t, err)
	f.CreateTopic(topic, 1)
}

func TestSourceStopsWhenItsTopicIsReplaced(t *testing.T) {
	f := setUp(t, 1)
	f.Produce(f.topic, kafkatest.Records("a")...)
	p := f.Start(read(f.sourceConfig()), consume(new(rig.Seen).Add))
	f.awaitCommitted(offsets{0: 1})

	f.recreate(f.topic)

	require.ErrorContains(t, f.Wait(p), "was deleted")
}

func TestSinkFollowsATopicThatIsReplaced(t *testing.T) {
	f := setUp(t, 1)
	to := f.Topic(1)
	f.Produce(f.topic, kafkatest.Records("a")...)
	f.Start(read(f.sourceConfig()), write(in, f.sink(to)))
	f.awaitCommitted(offsets{0: 1})

	f.recreate(to)
	f.Produce(f.topic, kafkatest.Records("b", "c")...)

	f.awaitCommitted(offsets{0: 3})
	assert.Equal(t, []string{"b", "c"}, kafkatest.Values(f.Read(to)))
}
