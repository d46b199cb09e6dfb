package rabbitmq

import (
	"context"
	"crypto/tls"
	"net"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/braid-go/braid/connector"
)

// maxFlight is the most messages that await their confirmations.
const maxFlight = 4096

// SinkConfig configures a [Sink]. It needs URL.
type SinkConfig struct {
	// URL is the broker, as amqp://user:password@host:port/vhost, or amqps:// for TLS.
	URL string
	// Exchange is where messages go unless their [Target] names another. If it is
	// empty, they go straight to the queue that the routing key names.
	Exchange string
	// RoutingKey is the routing key of a message that has neither a [Target] with
	// one, nor a message.Target with a topic.
	RoutingKey string
	// Declare is declared before the sink publishes, on each connection.
	Declare Declarations
	// TLS replaces the default settings of an amqps:// URL.
	TLS *tls.Config
	// Dial replaces the default dialer.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Client configures the client: SASL, heartbeats and the like. Its Recovery
	// and Dial are refused.
	Client amqp.Config
}

// Sink publishes persistent messages in order, and counts each as written when the
// broker has confirmed it and has not returned it.
//
// A message that reaches no queue, targets a missing exchange or is too large fails
// alone and permanently. An outage, an alarm, a full queue or the lack of the sink's
// own exchange fails no message: the sink waits, and the pipeline is not ready
// meanwhile. What was unconfirmed when a channel closed is published again, so it may
// arrive twice. A refused right stops the pipeline.
type Sink struct {
	endpoint             *endpoint
	exchange, routingKey string
	err                  error
}

// NewSink returns a sink. It does no I/O, and leaves a fault in the configuration
// for topology.New to report.
func NewSink(config SinkConfig) *Sink {
	f := faults{config: "SinkConfig"}
	e := newEndpoint(&f, config.URL, config.TLS, config.Dial, config.Client, config.Declare)
	f.checkName("Exchange", config.Exchange)
	f.checkName("RoutingKey", config.RoutingKey)
	return &Sink{e, config.Exchange, config.RoutingKey, f.err()}
}

// Info implements [connector.Sink]. The topic is the routing key.
func (s *Sink) Info() connector.Info {
	return connector.Info{System: system, Topic: s.routingKey, MaxBatch: maxFlight, Err: s.err}
}

// Open implements [connector.Sink].
func (s *Sink) Open(ctx context.Context, host connector.Host) (connector.Writer, error) {
	if s.err != nil {
		return nil, s.err
	}
	w := &writer{Sink: s, host: host}
	if err := w.connect(ctx, true); err != nil {
		return nil, err
	}
	return w, nil
}
