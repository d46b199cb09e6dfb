//go:build unix

package kafka

import (
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/kafkatest"
)

const (
	partitions = 8
	maxAge     = time.Hour // Older records are dropped.
	// linger is that of the franz-go peers, and Braid's default.
	linger = 2 * time.Millisecond
)

var codecs = map[string]kgo.CompressionCodec{"none": kgo.NoCompression(), "lz4": kgo.Lz4Compression(), "snappy": kgo.SnappyCompression()}

// job is a number of records to copy between two new topics.
type job struct {
	*testing.B
	cluster         *kafkatest.Cluster
	from, to, group string
	records         int
	compression     string
	cutoff          time.Time
}

func newJob(b *testing.B, records int, compression string) *job {
	c := newCluster(b)
	return &job{
		B: b, cluster: c, from: c.Topic(partitions), to: c.Topic(partitions), group: kafkatest.Name("group"),
		records: records, compression: compression, cutoff: time.Now().Add(-maxAge),
	}
}

func (j *job) brokerList() string { return strings.Join(j.cluster.Brokers, ",") }

func (j *job) compress() kgo.Opt { return kgo.ProducerBatchCompression(codecs[j.compression]) }

// client returns a franz-go client that is tuned for the job, and closed with it.
func (j *job) client(options ...kgo.Opt) *kgo.Client {
	return j.cluster.Client(append([]kgo.Opt{j.compress(), kgo.ProducerLinger(linger), kgo.MaxBufferedRecords(200_000)}, options...)...)
}

// succeed is a promise for a record that must be written.
func (j *job) succeed(_ *kgo.Record, err error) {
	if err != nil {
		j.Error(err)
	}
}

// evenly returns the offsets of n records in equal partitions.
func (*job) evenly(n int) kafkatest.Offsets {
	offsets := kafkatest.Offsets{}
	for p := range int32(partitions) {
		offsets[p] = int64(n / partitions)
	}
	return offsets
}

// checkCounts compares the broker's own counts, partition by partition.
func (j *job) checkCounts(written int) {
	require.Equal(j, j.evenly(written), j.cluster.Ends(j.to), "records written")
	require.Equal(j, j.evenly(j.records), j.cluster.Committed(j.group, j.from), "records committed")
}

// cost is the time that some work took, on the clock and in its process's CPU time.
type cost struct{ wall, cpu time.Duration }

// measure returns the cost of work that this process does.
func (j *job) measure(work func()) cost {
	processCPU := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(j, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	began, before := time.Now(), processCPU()
	work()
	return cost{wall: time.Since(began), cpu: processCPU() - before}
}
