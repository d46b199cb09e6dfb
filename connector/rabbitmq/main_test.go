package rabbitmq_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/internal/rabbittest"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type msg = message.Message[[]byte]

var (
	in  = topology.NewChannel[[]byte]("in")
	out = topology.NewChannel[[]byte]("out")
)

// fixture is a broker, and the settings of the pipelines that a test runs on it.
type fixture struct {
	*rabbittest.Broker
	t      *testing.T
	config pipeline.Config
}

func setUp(t *testing.T) *fixture {
	t.Parallel()
	return setUpOn(t, rabbittest.New(t))
}

func setUpOn(t *testing.T, b *rabbittest.Broker) *fixture {
	return &fixture{b, t, pipeline.Config{CloseTimeout: rabbittest.Patience, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}}
}

func (f *fixture) source(queue string) *rabbitmq.Source {
	return rabbitmq.NewSource(rabbitmq.SourceConfig{URL: f.URL, Queue: queue})
}

func (f *fixture) sink(queue string) *rabbitmq.Sink {
	return rabbitmq.NewSink(rabbitmq.SinkConfig{URL: f.URL, RoutingKey: queue})
}

func declared(queue string) rabbitmq.Declarations {
	return rabbitmq.Declarations{Queues: []rabbitmq.Queue{{Name: queue}}}
}

func read(source connector.Source) topology.Stage[[]byte] {
	return topology.Read("read", source, codec.Bytes(), in)
}

func consume(h func(context.Context, msg) error) topology.Stage[[]byte] {
	return topology.Consume("handle", in, h)
}

// collect sends each message to a channel, which must have room.
func collect(to chan<- msg) topology.Stage[[]byte] {
	return consume(func(_ context.Context, m msg) error {
		to <- m
		return nil
	})
}

func steer(change func(msg) msg) topology.Stage[[]byte] {
	return topology.MapMessage("steer", in, out, func(_ context.Context, m msg) (msg, error) { return change(m), nil })
}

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
	f.awaitReady(p)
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

// finish stops a pipeline once its source has committed n deliveries.
func (f *fixture) finish(p *pipeline.Pipeline, n int) {
	f.t.Helper()
	f.await(func() bool { return stats(p, "read").Committed >= int64(n) })
	require.NoError(f.t, f.stop(p))
}

func (f *fixture) await(cond func() bool) {
	f.t.Helper()
	require.Eventually(f.t, cond, rabbittest.Patience, rabbittest.Tick)
}

func (f *fixture) awaitReady(p *pipeline.Pipeline) {
	f.t.Helper()
	f.await(func() bool { return p.Health().Ready })
}

// awaitOutage waits until the pipeline is live but not ready, for a reason that has the text.
func (f *fixture) awaitOutage(p *pipeline.Pipeline, text string) {
	f.t.Helper()
	f.await(func() bool {
		h := p.Health()
		return h.Live && !h.Ready && strings.Contains(h.Reason, text)
	})
}

func stats(p *pipeline.Pipeline, stage string) pipeline.StageStats {
	for _, s := range p.Stats() {
		if s.Name == stage {
			return s
		}
	}
	return pipeline.StageStats{}
}

func receive[T any](t *testing.T, ch <-chan T) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(rabbittest.Patience):
		require.FailNow(t, "nothing was received")
		panic("unreachable")
	}
}

// firsts returns the first occurrence of each body.
func firsts(bodies []string) (distinct []string) {
	seen := map[string]bool{}
	for _, body := range bodies {
		if !seen[body] {
			seen[body], distinct = true, append(distinct, body)
		}
	}
	return distinct
}
