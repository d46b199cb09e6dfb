// Package demo is the scaffolding of the examples: a Kafka cluster that needs
// nothing installed, and the means to put records in and to look at what came out.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Example is a program that shows something on a cluster.
type Example func(context.Context, *Cluster) error

// Main runs the example on the cluster that --brokers names, and exits if it fails.
func Main(example Example, topics ...string) {
	brokers := flag.String("brokers", "", "a Kafka cluster, as host:port separated by commas (default: an embedded one)")
	flag.Parse()
	log.SetFlags(0)
	log.SetOutput(os.Stdout)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := Run(ctx, *brokers, example, topics...)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// Run runs the example for at most a minute, on an embedded cluster if brokers is
// empty. It creates the topics that are missing, and hides from the example what
// the others already hold, so that every run is like the first.
func Run(ctx context.Context, brokers string, example Example, topics ...string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("the example did not finish within a minute"))
	defer cancel()
	if brokers == "" {
		embedded, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			return fmt.Errorf("start the embedded broker: %w", err)
		}
		defer embedded.Close()
		brokers = embedded.ListenAddrs()[0]
		log.Printf("Started an embedded Kafka broker at %s.", brokers)
	}

	c := &Cluster{Brokers: strings.Split(brokers, ","), Group: "braid-example-" + rand.Text()[:8]}
	var err error
	if c.client, err = c.connect(kgo.RecordPartitioner(kgo.ManualPartitioner())); err != nil {
		return err
	}
	defer c.client.Close()
	c.admin = kadm.NewClient(c.client)
	if err := c.client.Ping(ctx); err != nil {
		return fmt.Errorf("connect to Kafka at %s: %w", brokers, err)
	}
	if err := c.prepare(ctx, topics); err != nil {
		return fmt.Errorf("prepare the topics: %w", err)
	}
	defer c.admin.DeleteGroup(ctx, c.Group) //nolint:errcheck // The broker expires it otherwise.
	return example(ctx, c)
}

// Cluster is the cluster that an example runs on.
type Cluster struct {
	// Brokers are its addresses.
	Brokers []string
	// Group is a consumer group for this run alone.
	Group string

	client *kgo.Client
	admin  *kadm.Client
	starts kadm.Offsets // where this run's records begin
}

func (c *Cluster) connect(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(c.Brokers...), kgo.MetadataMinAge(50*time.Millisecond))...)
}

func (c *Cluster) prepare(ctx context.Context, topics []string) error {
	for _, topic := range topics {
		if _, err := c.admin.CreateTopic(ctx, 1, -1, nil, topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return err
		}
	}
	// A new topic takes a moment to get its leader.
	err := Await(ctx, func() (bool, error) {
		ends, err := c.admin.ListEndOffsets(ctx, topics...)
		if err = cmp.Or(err, ends.Error()); kerr.IsRetriable(err) {
			return false, nil
		}
		c.starts = ends.Offsets()
		return len(ends) == len(topics), err
	})
	if err != nil {
		return err
	}
	var skipped kadm.Offsets
	c.starts.Each(func(start kadm.Offset) {
		if start.At > 0 {
			skipped.AddOffset(start.Topic, start.Partition, start.At, -1)
		}
	})
	if len(skipped) == 0 {
		return nil
	}
	return c.admin.CommitAllOffsets(ctx, c.Group, skipped)
}

// Send writes the records to the topic's first partition, and sets their offsets.
func (c *Cluster) Send(ctx context.Context, topic string, records ...*kgo.Record) error {
	for _, r := range records {
		r.Topic = topic
	}
	return c.client.ProduceSync(ctx, records...).FirstErr()
}

// Read waits until this run has written n records to the topic, and returns them.
func (c *Cluster) Read(ctx context.Context, topic string, n int) ([]*kgo.Record, error) {
	from := map[int32]kgo.Offset{}
	for partition, start := range c.starts[topic] {
		from[partition] = kgo.NewOffset().At(start.At)
	}
	client, err := c.connect(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: from}), kgo.FetchMaxWait(100*time.Millisecond))
	if err != nil {
		return nil, err
	}
	defer client.Close()

	var records []*kgo.Record
	for len(records) < n {
		fetches := client.PollFetches(ctx)
		if err := cmp.Or(context.Cause(ctx), fetches.Err()); err != nil {
			return nil, fmt.Errorf("read %s: %w", topic, err)
		}
		records = append(records, fetches.Records()...)
	}
	return records, nil
}

// Committed asks the broker whether the group has committed a record that was sent.
func (c *Cluster) Committed(ctx context.Context, r *kgo.Record) (bool, error) {
	offsets, err := c.admin.FetchOffsets(ctx, c.Group)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return false, nil
	}
	next, ok := offsets.Lookup(r.Topic, r.Partition)
	return ok && next.At > r.Offset, cmp.Or(err, next.Err)
}

// Await asks again and again, until the answer is yes or an error, or ctx is done.
func Await(ctx context.Context, ask func() (bool, error)) error {
	for {
		if yes, err := ask(); yes || err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
