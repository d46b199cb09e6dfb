package kafka

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/connector"
)

const (
	maxFlight     = 16_384
	defaultLinger = 2 * time.Millisecond
)

// SinkConfig configures a [Sink]. It needs Brokers, except for [Source.Sink].
type SinkConfig struct {
	// Brokers are the addresses to connect to first, each as host:port.
	Brokers []string
	// Topic is where messages go unless their message.Target names another, and may be
	// empty if every one does. The sink starts when it exists.
	Topic string
	// KeepPartition writes each message to the partition with the number of the
	// one it was read from, and stops the pipeline if the topic has too few. Otherwise a key
	// goes where the Java client puts it, and messages without one are spread.
	KeepPartition bool
	// Linger is how long an idle sink waits for a fuller batch. The default is 2 ms,
	// and a negative value sends at once.
	Linger time.Duration
	// Options configure the client: TLS, SASL, compression and the like.
	// Those that concern acknowledgements, retries or partitioning are refused.
	Options []kgo.Opt
}

// Sink writes records idempotently and in order, and counts each as written when
// all in-sync replicas have it.
//
// A record that the broker refuses, for its size or its content, fails alone and
// permanently. An outage or a missing topic fails no record: the sink waits, and
// the pipeline is not ready meanwhile. A refused login or right stops the pipeline.
type Sink struct {
	config SinkConfig
	source *Source // whose transactions it writes in, or nil
	err    error
}

// NewSink returns a sink. It does no I/O, and leaves a fault in the configuration
// for topology.New to report.
func NewSink(config SinkConfig) *Sink {
	config.Brokers, config.Options = slices.Clone(config.Brokers), slices.Clone(config.Options)
	f := faults{config: "SinkConfig"}
	f.checkClient(config.Brokers, config.Options, reservedBySink)
	return newSink(config, nil, f)
}

func newSink(config SinkConfig, source *Source, f faults) *Sink {
	if config.Topic != "" {
		f.checkTopic("Topic", config.Topic)
	}
	return &Sink{config, source, f.err()}
}

// Info implements [connector.Sink].
func (s *Sink) Info() connector.Info {
	info := connector.Info{System: system, Topic: s.config.Topic, MaxBatch: maxFlight, Linger: cmp.Or(s.config.Linger, defaultLinger), Err: s.err}
	if s.source != nil {
		info.Transaction = s.source
	}
	return info
}

// Open implements [connector.Sink].
func (s *Sink) Open(ctx context.Context, host connector.Host) (connector.Writer, error) {
	if s.err != nil {
		return nil, s.err
	}
	w, err := newWriter(s.config, host)
	if err != nil {
		return nil, err
	}
	if err := w.start(ctx); err != nil {
		_ = w.Close(ctx)
		return nil, classify(err)
	}
	if s.source != nil { // The source opens later, so the topic was checked with a client of the sink's own.
		return &sharedWriter{draft: w.draft, source: s.source, host: host}, w.Close(ctx)
	}
	return w, nil
}
