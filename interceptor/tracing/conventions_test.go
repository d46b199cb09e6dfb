package tracing_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/interceptor/tracing"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func TestAKafkaTombstoneIsMarked(t *testing.T) {
	r, cluster := newRig(t), kafkatest.New(t)
	topic := cluster.Topic(1)
	cluster.Produce(topic, &kgo.Record{Key: []byte("key")})
	source := kafka.NewSource(kafka.SourceConfig{Brokers: cluster.Brokers, Topics: []string{topic}, Group: kafkatest.Name("group"), UntilCaughtUp: true})
	r.run(topology.Read("read", source, codec.String(), orders), work(discard))
	assert.Equal(t, "true", attributes(r.span("process " + topic))["kafka.message.tombstone"])
}

func TestTheTypeOfSeveralErrorsIsThatOfTheFirst(t *testing.T) {
	r := newRig(t)
	r.run(read(nil), work(func(context.Context, message.Message[string]) error {
		return fmt.Errorf("%w; then: %w", &fs.PathError{Err: context.DeadlineExceeded}, errors.New("other"))
	}).Skip())
	assert.Equal(t, "context.deadlineExceededError", attributes(r.span("work"))["error.type"])
}

func TestTheBaggageOfTheRunDoesNotGoOutWithAMessage(t *testing.T) {
	bag, err := baggage.Parse("operator=secret")
	require.NoError(t, err)
	out := memory.NewTopic("out")
	top, err := topology.New(read(nil), write(orders, out))
	require.NoError(t, err)
	require.NoError(t, pipeline.Run(baggage.ContextWithBaggage(t.Context(), bag), top.Intercept(tracing.New(newRig(t)))))
	_, sent := out.Records()[0].Headers.Get("baggage")
	assert.False(t, sent)
}

func TestANilProviderIsTheGlobalOne(t *testing.T) {
	r := newRig(t)
	otel.SetTracerProvider(r)
	defer otel.SetTracerProvider(noop.NewTracerProvider())
	require.NoError(t, r.launch(tracing.New(nil), read(nil), work(discard)).Wait())
	r.assertTree("process in\n  read\n  work\n")
}

// asRabbitMQ describes a sink as RabbitMQ's does.
type asRabbitMQ struct{ connector.Sink }

func (asRabbitMQ) Info() connector.Info {
	info := rabbitmq.NewSink(rabbitmq.SinkConfig{RoutingKey: "own"}).Info()
	return connector.Info{System: info.System, Topic: info.Topic}
}

func TestASendToRabbitMQHasItsRoutingKey(t *testing.T) {
	for want, targets := range map[string][]any{
		"own":     {rabbitmq.Target{Exchange: "events"}},
		"neutral": {message.Target{Topic: "neutral"}},
		"native":  {message.Target{Topic: "neutral"}, rabbitmq.Target{RoutingKey: "native"}},
	} {
		r, steered := newRig(t), topology.NewChannel[string]("steered")
		steer := func(_ context.Context, m message.Message[string]) (message.Message[string], error) {
			for _, target := range targets {
				m = m.Replace(target)
			}
			return m, nil
		}
		r.run(read(nil), topology.MapMessage("steer", orders, steered, steer),
			topology.Write("write", steered, codec.String(), asRabbitMQ{memory.NewTopic("out").Sink()}))
		assert.Equal(t, want, attributes(r.span("send " + want))["rabbitmq.destination.routing_key"])
	}
}
