// Package replicate copies a Kafka topic, keeping each record's partition, order,
// key, value, headers and timestamp. It is the work behind "braid replicate".
package replicate

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Endpoint is a topic, and the way to its cluster.
type Endpoint struct {
	Brokers []string
	Topic   string
	// Options configure the clients: TLS, SASL, compression and the like.
	Options []kgo.Opt
}

// Config describes a copy.
type Config struct {
	// From is the source, and To the destination. To.Topic defaults to From.Topic.
	From, To Endpoint
	// Group is the consumer group on the source that remembers how far the copy is.
	Group string
	// MaxAge drops the records that are older when they are read. Zero drops none.
	MaxAge time.Duration
	// UntilCaughtUp ends the copy at the end offsets that it saw at the start.
	UntilCaughtUp bool
	// ExactlyOnce writes the records and the offsets in transactions. Both topics must
	// be in one cluster, and the copy uses the brokers and options of From for both.
	ExactlyOnce bool
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Copy is a running copy. It is safe for concurrent use.
type Copy struct {
	config   Config
	pipeline *pipeline.Pipeline
}

// The names of the stages.
const (
	reading  = "read"
	dropping = "drop-old"
	writing  = "write"
)

// Start checks that a faithful copy is possible, creates the destination topic if
// it is missing, and starts copying. Cancelling ctx finishes and commits what is
// in flight, and stops. The caller must call [Copy.Wait].
func Start(ctx context.Context, config Config) (*Copy, error) {
	config.To.Topic = cmp.Or(config.To.Topic, config.From.Topic)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	c := &Copy{config: config}

	t, err := c.topology()
	if err != nil {
		return nil, err
	}
	from, err := newSide("source", config.From)
	if err != nil {
		return nil, err
	}
	defer from.admin.Close()
	to, err := newSide("destination", config.To)
	if err != nil {
		return nil, err
	}
	defer to.admin.Close()
	if err := prepare(ctx, from, to, config); err != nil {
		return nil, err
	}
	c.pipeline = pipeline.Start(ctx, t, pipeline.Config{Logger: config.Logger})
	return c, nil
}

// Wait blocks until the copy has ended, and returns what [pipeline.Pipeline.Wait] does.
func (c *Copy) Wait() error {
	return c.pipeline.Wait()
}

// Done returns a channel that is closed when the copy has ended.
func (c *Copy) Done() <-chan struct{} { return c.pipeline.Done() }

// Progress is how far a copy has come since its start.
type Progress struct {
	// Copied counts the records that the destination has confirmed, also in transactions
	// that were then aborted.
	Copied int64
	// Dropped counts those that were too old.
	Dropped int64
	// Lag is how many offsets of this process's partitions are still to do.
	Lag int64
}

// Progress returns the counters, which remain after the copy has ended.
func (c *Copy) Progress() Progress {
	stats := c.pipeline.Stats()
	return Progress{
		Copied:  stats.Stage(writing).Succeeded,
		Dropped: stats.Stage(dropping).Filtered,
		Lag:     stats.Stage(reading).Lag,
	}
}

// Trouble says what the copy is waiting for, such as a broker that is down, or is
// empty. It takes time in proportion to what is in flight.
func (c *Copy) Trouble() string { return c.pipeline.Health().Reason }

type record = message.Message[[]byte]

func (c *Copy) topology() (*topology.Topology, error) {
	from, to := c.config.From, c.config.To
	source := kafka.NewSource(kafka.SourceConfig{
		Brokers: from.Brokers, Topics: []string{from.Topic}, Options: from.Options,
		Group: c.config.Group, UntilCaughtUp: c.config.UntilCaughtUp, ExactlyOnce: c.config.ExactlyOnce,
	})
	newSink, destination := source.Sink, kafka.SinkConfig{Topic: to.Topic, KeepPartition: true}
	if !c.config.ExactlyOnce {
		newSink, destination.Brokers, destination.Options = kafka.NewSink, to.Brokers, to.Options
	}
	sink := newSink(destination)

	read := topology.NewChannel[[]byte]("read")
	stages := []topology.AnyStage{topology.Read(reading, source, codec.Bytes(), read)}
	wanted := read
	if c.config.MaxAge > 0 {
		wanted = topology.NewChannel[[]byte]("recent")
		stages = append(stages, topology.Filter(dropping, read, wanted, newerThan(c.config.MaxAge)))
	}
	return topology.New(append(stages, topology.Write(writing, wanted, codec.Bytes(), sink))...)
}

// newerThan keeps the records that are at most maxAge old, and those whose age is not
// known. It reads the clock once a millisecond: once a record would cost a tenth of the copy.
func newerThan(maxAge time.Duration) func(record) bool {
	var (
		cutoff time.Time
		fresh  atomic.Bool
	)
	return func(m record) bool {
		if !fresh.Load() {
			cutoff = time.Now().Add(-maxAge).Round(0)
			fresh.Store(true)
			time.AfterFunc(time.Millisecond, func() { fresh.Store(false) })
		}
		at := m.Time()
		return !at.Before(cutoff) || at.IsZero()
	}
}
