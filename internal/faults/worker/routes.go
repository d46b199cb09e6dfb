package worker

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/internal/faults/client"
	"github.com/braid-go/braid/topology"
)

// These are shorter than the defaults, so that a fault is over in seconds and
// many commits fall between two faults.
const (
	// SessionTimeout is how long a silent worker keeps its partitions.
	SessionTimeout = 1500 * time.Millisecond

	heartbeatInterval  = 150 * time.Millisecond
	transactionTimeout = 3 * time.Second
	commitInterval     = 100 * time.Millisecond
)

func (c Config) stages() ([]topology.AnyStage, error) {
	switch c.Route {
	case Kafka:
		return c.fork(kafka.NewSource(c.kafkaInput()), c.kafkaSink), nil
	case CommitEarly:
		return c.fork(earlySource{kafka.NewSource(c.kafkaInput())}, c.kafkaSink), nil
	case ExactlyOnce:
		config := c.kafkaInput()
		config.ExactlyOnce = true
		config.Options = append(config.Options, kgo.TransactionTimeout(transactionTimeout))
		source := kafka.NewSource(config)
		return c.fork(source, func() connector.Sink { return source.Sink(kafka.SinkConfig{Topic: client.Output}) }), nil
	case RabbitMQ:
		return c.fork(c.queueSource(client.Input), c.queueSinks(client.Output)), nil
	case Bridge:
		out := c.fork(kafka.NewSource(c.kafkaInput()), c.queueSinks(client.Middle))
		return withRelay(out, c.queueSource(client.Middle), c.kafkaSink()), nil
	}
	return nil, fmt.Errorf("there is no route %q", c.Route)
}

func (c Config) kafkaInput() kafka.SourceConfig {
	return kafka.SourceConfig{
		Brokers:        []string{c.Kafka},
		Topics:         []string{client.Input},
		Group:          client.Group,
		CommitInterval: commitInterval,
		Options:        []kgo.Opt{c.throughProxy(), kgo.SessionTimeout(SessionTimeout), kgo.HeartbeatInterval(heartbeatInterval)},
	}
}

func (c Config) kafkaSink() connector.Sink { return c.topicSink(client.Output) }

func (c Config) topicSink(topic string) connector.Sink {
	return kafka.NewSink(kafka.SinkConfig{Brokers: []string{c.Kafka}, Topic: topic, Options: []kgo.Opt{c.throughProxy()}})
}

// throughProxy keeps a client from the address that the broker advertises.
func (c Config) throughProxy() kgo.Opt {
	return kgo.Dialer(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, c.Kafka)
	})
}

func (c Config) queueSource(queue string) connector.Source {
	return rabbitmq.NewSource(rabbitmq.SourceConfig{URL: c.RabbitMQ, Queue: queue})
}

func (c Config) queueSinks(queue string) func() connector.Sink {
	return func() connector.Sink {
		return rabbitmq.NewSink(rabbitmq.SinkConfig{URL: c.RabbitMQ, RoutingKey: queue})
	}
}
