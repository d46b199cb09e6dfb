package kafka_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/internal/kafkatest"
)

func TestTimeoutsNeitherDeadLetterNorRepeat(t *testing.T) {
	for name, workers := range map[string]int{"pipelined": 1, "concurrent": 2} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, 1)
			var link kafkatest.Link
			to, letters := f.Topic(1), memory.NewTopic("letters")
			p := f.Join(read(f.sourceConfig()),
				write(in, f.sink(to, link.Option())).Concurrency(workers).Timeout(50*time.Millisecond).DeadLetter(letters.Sink()))
			link.SwallowProduceReplies()
			f.Produce(f.topic, kafkatest.Numbered(10, 1)...)
			rig.Eventually(t, func() bool {
				s := p.Stats().Stage("write")
				return link.Swallowed() && s.Retried+s.DeadLettered > 0
			})

			link.Cut()
			link.Restore()

			f.awaitCommitted(offsets{0: 10})
			assert.Empty(t, letters.Values())
			assert.ElementsMatch(t, rig.Numbers(0, 10), kafkatest.Values(f.Read(to)))
		})
	}
}

// host stands in for the engine, where a test calls a writer itself.
type host struct{}

func (host) Logger() *slog.Logger { return slog.New(slog.DiscardHandler) }
func (host) Report(error)         {}
func (host) Fail(error)           {}

func (f *fixture) open(sink connector.Sink) connector.Writer {
	w, err := sink.Open(f.Context(), host{})
	require.NoError(f.t, err)
	f.t.Cleanup(func() { assert.NoError(f.t, w.Close(context.Background())) })
	return w
}

func (f *fixture) writes(values ...string) (batch []connector.Write) {
	for _, v := range values {
		batch = append(batch, connector.Write{Topic: f.topic, Value: []byte(v)})
	}
	return batch
}

func TestWriteAfterAnInterruptedOne(t *testing.T) {
	for name, test := range map[string]struct{ next, want []string }{
		"the same records": {[]string{"a", "b", "c"}, []string{"first", "a", "b", "c"}},
		"some of them":     {[]string{"a", "c"}, []string{"first", "a", "b", "c"}},
		"others":           {[]string{"x", "y"}, []string{"first", "a", "b", "c", "x", "y"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, 1)
			var link kafkatest.Link
			w := f.open(f.sink(f.topic, link.Option()))
			require.NoError(t, w.Write(f.Context(), f.writes("first")))
			link.SwallowProduceReplies()
			ctx, interrupt := context.WithCancel(f.Context())
			result := make(chan error)
			go func() { result <- w.Write(ctx, f.writes("a", "b", "c")) }()
			rig.Eventually(t, link.Swallowed)
			interrupt()
			assert.True(t, ack.IsUnavailable(rig.Receive(t, result)))
			assert.True(t, ack.IsUnavailable(w.Write(ctx, f.writes(test.next...))))

			link.Cut()
			link.Restore()

			require.NoError(t, w.Write(f.Context(), f.writes(test.next...)))
			assert.Equal(t, test.want, kafkatest.Values(f.Read(f.topic)))
			require.NoError(t, w.Write(f.Context(), f.writes("a")))
			assert.Equal(t, append(test.want, "a"), kafkatest.Values(f.Read(f.topic)), "a confirmation counts once")
		})
	}
}

func TestNothingOvertakesAFatalFailure(t *testing.T) {
	t.Parallel()
	f := setUpOn(t, kafkatest.NewFake(t), 1)
	w := f.open(f.sink(f.topic))
	fault := f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	first, second := f.writes("a"), f.writes("b")
	require.NoError(t, w.Write(f.Context(), first))
	require.ErrorIs(t, first[0].Err, kerr.TopicAuthorizationFailed)
	fault.Remove()

	require.ErrorIs(t, w.Write(f.Context(), second), kerr.TopicAuthorizationFailed)
	assert.Zero(t, f.Ends(f.topic)[0])
}

func TestAFiniteSourceDoesNotWaitForNewRecords(t *testing.T) {
	t.Parallel()
	f := setUpOn(t, kafkatest.NewFake(t), 1)
	f.Produce(f.topic, kafkatest.Records("a")...)
	f.Fake.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.Fake.DropControl()
		assert.LessOrEqual(t, req.(*kmsg.FetchRequest).MaxWaitMillis, int32(10))
		return nil, nil, false
	})
	config := f.finite()
	config.Options = nil

	require.NoError(t, f.Run(read(config), consume(new(rig.Seen).Add)))
}
