package rabbitmq_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/internal/rig"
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
	*rig.Pipelines
	t *testing.T
}

func setUp(t *testing.T) *fixture {
	t.Parallel()
	return setUpOn(t, rabbittest.New(t))
}

func setUpOn(t *testing.T, b *rabbittest.Broker) *fixture {
	return &fixture{b, rig.New(t), t}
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

// finish stops a pipeline once its source has committed n deliveries.
func (f *fixture) finish(p *pipeline.Pipeline, n int) {
	f.t.Helper()
	rig.Eventually(f.t, func() bool { return p.Stats().Stage("read").Committed >= int64(n) })
	require.NoError(f.t, f.Stop(p))
}

func (f *fixture) awaitReady(p *pipeline.Pipeline) {
	f.t.Helper()
	rig.Eventually(f.t, func() bool { return p.Health().Ready })
}
