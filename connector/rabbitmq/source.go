package rabbitmq

import (
	"cmp"
	"context"
	"crypto/tls"
	"math"
	"net"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/braid-go/braid/connector"
)

const (
	defaultPrefetch     = 1024
	defaultRequeueDelay = time.Second
)

// SourceConfig configures a [Source]. It needs URL and Queue.
type SourceConfig struct {
	// URL is the broker, as amqp://user:password@host:port/vhost, or amqps:// for TLS.
	URL string
	// Queue is the queue to read. The source is ready when it exists.
	Queue string
	// EveryInstance gives each running instance every message from its start on, and not a
	// share. In place of Queue, each run declares and reads a queue of its own, with a random
	// suffix and with the bindings and settings that Declare has for Queue. It is deleted at a
	// stop, or else after 30 minutes without a consumer, unless its Args set another x-expires.
	EveryInstance bool
	// Prefetch is how many unacknowledged deliveries the source holds, up to
	// 65,535. It is what bounds the source's memory. The default is 1,024.
	Prefetch int
	// RequeueDelay is how long a message that is to be redelivered is held before
	// it returns to the queue. It counts against Prefetch meanwhile. The default is
	// 1 s, and a negative value returns it at once.
	RequeueDelay time.Duration
	// Declare is declared before the source consumes, on each connection.
	Declare Declarations
	// TLS replaces the default settings of an amqps:// URL.
	TLS *tls.Config
	// Dial replaces the default dialer.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Client configures the client: SASL, heartbeats and the like. Its Recovery
	// and Dial are refused.
	Client amqp.Config
}

// Source consumes a queue, and acknowledges a delivery when it and all before it
// are finished. Several sources on one queue compete for its messages.
//
// When it loses its channel, the messages in flight are abandoned and the broker
// delivers them again. The pipeline is not ready until the source consumes again.
type Source struct {
	endpoint *endpoint
	queue    string // as records and codecs know it
	consumed string // as the broker knows it
	private  bool   // each run has a queue of its own
	prefetch int
	delay    time.Duration
	err      error
}

// NewSource returns a source. It does no I/O, and leaves a fault in the
// configuration for topology.New to report.
func NewSource(config SourceConfig) *Source {
	f := faults{config: "SourceConfig"}
	e := newEndpoint(&f, config.URL, config.TLS, config.Dial, config.Client, config.Declare)
	if f.checkName("Queue", config.Queue); config.Queue == "" {
		f.addf("Queue is empty: name the queue to read")
	}
	if config.Prefetch < 0 || config.Prefetch > math.MaxUint16 {
		f.addf("Prefetch is %d: it must be from 1 to %d, or 0 for the default", config.Prefetch, math.MaxUint16)
	}
	if config.EveryInstance {
		checkEveryInstance(&f, config)
	}
	return &Source{
		endpoint: e, queue: config.Queue, consumed: config.Queue, private: config.EveryInstance,
		prefetch: cmp.Or(config.Prefetch, defaultPrefetch), delay: cmp.Or(config.RequeueDelay, defaultRequeueDelay), err: f.err(),
	}
}

// Info implements [connector.Source].
func (s *Source) Info() connector.Info {
	return connector.Info{System: system, Topic: s.queue, EveryInstance: s.private, Redelivers: true, Prefetch: s.prefetch, Err: s.err}
}

// Open implements [connector.Source].
func (s *Source) Open(ctx context.Context, feed connector.Feed) (connector.Reader, error) {
	if s.err != nil {
		return nil, s.err
	}
	if s.private {
		s = s.withOwnQueue()
	}
	c, err := s.consume(ctx, feed, true)
	if err != nil {
		return nil, err
	}
	return &reader{s, feed, c}, nil
}

// reader replaces its consumer whenever that is lost.
type reader struct {
	source   *Source
	feed     connector.Feed
	consumer *consumer // nil between a loss and the next connection
}

func (r *reader) Read(ctx context.Context) (err error) {
	if r.consumer == nil {
		if r.consumer, err = r.source.consume(ctx, r.feed, false); err == nil {
			r.feed.Report(nil)
		}
		return err
	}
	if err = r.consumer.read(ctx); err != nil && r.consumer.ended() {
		r.consumer = nil
	}
	return err
}

func (r *reader) Close(ctx context.Context) error {
	if r.consumer == nil {
		return nil
	}
	return r.consumer.close(ctx)
}
