package kafka

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/connector"
)

// SourceConfig configures a [Source]. It needs Brokers, Group, and either Topics
// or Pattern.
type SourceConfig struct {
	// Brokers are the addresses to connect to first, each as host:port.
	Brokers []string
	// Topics are the topics to read. The source starts when they all exist, and
	// says until then which one is missing.
	Topics []string
	// Pattern is a regular expression that selects the topics to read, also those
	// created later. It matches anywhere in a name unless it is anchored.
	Pattern string
	// Group is the consumer group, whose members share the partitions.
	Group string
	// EveryInstance gives each running instance every record from its start on, and not a
	// share. Each run has a group of its own, which is Group with a random suffix.
	EveryInstance bool

	// StartAtEnd skips what a topic holds when the source opens, if the group has no
	// offset for it yet. Partitions that are added later, and a Pattern's later topics,
	// are read in full. By default the group starts at the earliest offset.
	StartAtEnd bool
	// UntilCaughtUp ends the source when the group has committed everything that
	// could be read when it was opened. Later records are left for the next run.
	// The source waits for partitions that other members hold, and takes them over
	// if those leave. A missing topic is an error.
	UntilCaughtUp bool
	// ExactlyOnce commits the offsets in one transaction with all that is written to
	// the sinks from [Source.Sink], which are then the only ones allowed. A reader of
	// committed records sees each output once. Handlers may still run again.
	ExactlyOnce bool

	// CommitInterval is how often finished offsets are committed, besides at each
	// rebalance and at the end. The default is one second. With ExactlyOnce it is
	// how long a transaction takes in records, and the default is 100 ms.
	CommitInterval time.Duration
	// RevokeTimeout is how long a rebalance waits for the records in progress on
	// partitions that are leaving. What is unfinished then is delivered again. The
	// default is ten seconds; it is cut to half of kgo.RebalanceTimeout.
	RevokeTimeout time.Duration
	// BufferBytes bounds the records that are decompressed ahead of the pipeline.
	// One batch may exceed it. The default is 32 MiB.
	BufferBytes int

	// Options configure the client: TLS, SASL, timeouts, fetch sizes and the like.
	// Those that concern commits, rebalance callbacks or what to read are refused.
	Options []kgo.Opt
}

// Source reads committed records as a member of a consumer group. It commits a
// partition's offset only as far as every record before it is finished.
type Source struct {
	config  SourceConfig
	pattern *regexp.Regexp
	err     error
	running atomic.Pointer[epochs] // of an exactly-once source, while it is open
}

// NewSource returns a source. It does no I/O, and leaves a fault in the
// configuration for topology.New to report.
func NewSource(config SourceConfig) *Source {
	config.Brokers, config.Topics = slices.Clone(config.Brokers), slices.Clone(config.Topics)
	config.Options = slices.Clone(config.Options)
	if config.ExactlyOnce {
		config.CommitInterval = cmp.Or(config.CommitInterval, 100*time.Millisecond)
	}
	config.CommitInterval = cmp.Or(config.CommitInterval, time.Second)
	config.RevokeTimeout = cmp.Or(config.RevokeTimeout, 10*time.Second)
	config.BufferBytes = cmp.Or(config.BufferBytes, 32<<20)
	s := &Source{config: config}
	s.err = s.check()
	return s
}

func (s *Source) check() error {
	c, f := &s.config, faults{config: "SourceConfig"}
	rules := reservedBySource
	if c.ExactlyOnce {
		rules = slices.Concat(rules, reservedBySink, reservedByTransactions)
	}
	f.checkClient(c.Brokers, c.Options, rules, kgo.ConsumerGroup("any"), kgo.ConsumeRegex())
	switch {
	case len(c.Topics) == 0 && c.Pattern == "":
		f.add("Topics", "is empty: name the topics to read, or set Pattern")
	case len(c.Topics) > 0 && c.Pattern != "":
		f.add("Pattern", "is set as well as Topics: keep one of them")
	case c.Pattern != "":
		var err error
		if s.pattern, err = regexp.Compile(c.Pattern); err != nil {
			f.add("Pattern", "must be a regular expression: %v", err)
		}
	}
	for i, topic := range c.Topics {
		f.checkTopic("Topics", topic)
		if slices.Index(c.Topics, topic) < i {
			f.add("Topics", "repeats %q: name it once", topic)
		}
	}
	if c.Group == "" {
		f.add("Group", "is empty: name the consumer group that keeps the offsets")
	}
	if c.EveryInstance && c.ExactlyOnce {
		f.add("EveryInstance", "is set as well as ExactlyOnce, which needs a group that lasts: keep one of them")
	}
	if c.EveryInstance && c.UntilCaughtUp {
		f.add("EveryInstance", "is set as well as UntilCaughtUp, which would end where it starts: keep one of them")
	}
	const negative = "is negative: leave it zero for the default"
	if c.CommitInterval < 0 {
		f.add("CommitInterval", negative)
	}
	if c.RevokeTimeout < 0 {
		f.add("RevokeTimeout", negative)
	}
	if c.BufferBytes < 0 {
		f.add("BufferBytes", negative)
	}
	return f.err()
}

// Info implements [connector.Source].
func (s *Source) Info() connector.Info {
	topic := cmp.Or(strings.Join(s.config.Topics, ","), s.config.Pattern)
	info := connector.Info{System: system, Topic: topic, Group: s.config.Group, Checkpoints: true, Bounded: s.config.UntilCaughtUp, Err: s.err}
	info.EveryInstance = s.config.EveryInstance
	if s.config.ExactlyOnce {
		info.Transaction = s
	}
	return info
}

// Open implements [connector.Source]. If joining the group is slow it returns
// first, and the pipeline is not ready until the group is joined. An exactly-once
// source can be open in one pipeline at a time.
func (s *Source) Open(ctx context.Context, feed connector.Feed) (connector.Reader, error) {
	if s.err != nil {
		return nil, s.err
	}
	if s.config.EveryInstance {
		s = s.withOwnGroup()
	}
	r, err := newReader(s, feed)
	if err != nil {
		return nil, err
	}
	if err := r.start(ctx); err != nil {
		r.disconnect(ctx)
		return nil, err
	}
	return r, nil
}
