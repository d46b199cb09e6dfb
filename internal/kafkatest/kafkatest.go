// Package kafkatest gives tests a Kafka cluster: an embedded one by default, and
// a real one when BRAID_KAFKA_BROKERS holds its addresses, separated by commas.
//
// A real cluster is shared, so every topic and group has a name of its own.
// Helpers end the test if they fail, and must be called on its goroutine unless
// they say otherwise.
package kafkatest

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// Patience is how long a test waits for what should happen at once.
	Patience = 30 * time.Second
	// Tick is how often a test looks whether it has.
	Tick = 20 * time.Millisecond
)

// Cluster is a cluster for one test.
type Cluster struct {
	// Brokers are the addresses to connect to.
	Brokers []string
	// Fake controls the embedded cluster. It is nil for a real one.
	Fake *kfake.Cluster
	// Admin is an administrative client.
	Admin *kadm.Client

	t      testing.TB
	client *kgo.Client
}

// New returns the real cluster if there is one, and otherwise an embedded one.
func New(t testing.TB) *Cluster {
	t.Helper()
	if brokers := os.Getenv("BRAID_KAFKA_BROKERS"); brokers != "" {
		return connect(t, strings.Split(brokers, ","), nil)
	}
	return NewFake(t)
}

// NewFake always returns an embedded cluster, for a test that needs its controls
// or a second cluster. It has one broker unless the options say otherwise.
func NewFake(t testing.TB, options ...kfake.Opt) *Cluster {
	t.Helper()
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	return connect(t, fake.ListenAddrs(), fake)
}

// At returns a cluster that the test has started in some other way.
func At(t testing.TB, brokers []string) *Cluster { return connect(t, brokers, nil) }

func connect(t testing.TB, brokers []string, fake *kfake.Cluster) *Cluster {
	c := &Cluster{Brokers: brokers, Fake: fake, t: t}
	c.client = c.Client()
	c.Admin = kadm.NewClient(c.client)
	return c
}

// Client returns a new client, which is closed when the test ends. It writes each
// record to the partition that the record names.
func (c *Cluster) Client(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(c.Brokers...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.FetchMaxWait(100 * time.Millisecond),
		kgo.UnknownTopicRetries(-1),
	}, options...)...)
	require.NoError(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

// Context returns a context that ends with the test, or when patience runs out.
func (c *Cluster) Context() context.Context {
	ctx, cancel := context.WithTimeout(c.t.Context(), Patience)
	c.t.Cleanup(cancel)
	return ctx
}

// Name returns a name for a topic or a group that no other test uses.
func Name(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:10]) }

// Topic creates a topic and returns its name. Each setting has the form "name=value".
func (c *Cluster) Topic(partitions int32, settings ...string) string {
	c.t.Helper()
	name := Name("topic")
	c.CreateTopic(name, partitions, settings...)
	return name
}

// CreateTopic creates a topic, waits until it can be used, and deletes it when the test ends.
func (c *Cluster) CreateTopic(name string, partitions int32, settings ...string) {
	c.t.Helper()
	configs := map[string]*string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		configs[key] = &value
	}
	ctx := c.Context()
	_, err := c.Admin.CreateTopic(ctx, partitions, 1, configs, name)
	require.NoError(c.t, err)
	if c.Fake == nil {
		c.t.Cleanup(func() {
			ctx, cancel := context.WithTimeout(context.Background(), Patience)
			defer cancel()
			_, _ = c.Admin.DeleteTopic(ctx, name) // The test may have deleted it.
		})
	}
	c.awaitLeaders(name, int(partitions))
}

func (c *Cluster) awaitLeaders(name string, partitions int) {
	c.t.Helper()
	ctx := c.Context()
	require.Eventually(c.t, func() bool {
		ends, err := c.Admin.ListEndOffsets(ctx, name)
		return err == nil && ends.Error() == nil && len(ends[name]) == partitions
	}, Patience, Tick, "topic %s has no leaders", name)
}

// AddPartition gives a topic one more partition, and waits until that can be used.
func (c *Cluster) AddPartition(topic string) {
	c.t.Helper()
	before, err := c.Admin.ListEndOffsets(c.Context(), topic)
	require.NoError(c.t, err)
	added, err := c.Admin.CreatePartitions(c.Context(), 1, topic)
	require.NoError(c.t, cmp.Or(err, added.Error()))
	c.awaitLeaders(topic, len(before[topic])+1)
}
