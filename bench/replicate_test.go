//go:build unix

package bench

import (
	"bufio"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/cli"
	"github.com/braid-go/braid/internal/kafkatest"
)

const (
	replicaPartitions = 8
	replicaMaxAge     = time.Hour // One record in ten is older, and is dropped.

	// asBroker in the environment makes the test binary serve as a broker.
	asBroker = "BRAID_BENCH_AS_BROKER"
)

var replicaRecords = flag.Int("replicate.records", 1_600_000, "the records that BenchmarkReplicate copies, a multiple of 80")

// replication is one copy of a topic of 100-byte records.
type replication struct {
	brokers         []string
	from, to, group string
	records         int
}

// BenchmarkReplicate runs "braid replicate" beside a hand-written franz-go loop.
// Both keep keys, partitions and timestamps, with acks=all and no compression. An
// operation is one whole copy, from connecting to the last commit. The figure to
// compare is cpu-ns/record, which leaves out the broker: that is another process.
func BenchmarkReplicate(b *testing.B) {
	require.Zero(b, *replicaRecords%(10*replicaPartitions), "-replicate.records must be a multiple of 80")
	if os.Getenv("BRAID_KAFKA_BROKERS") == "" {
		b.Setenv("BRAID_KAFKA_BROKERS", startBrokerProcess(b))
	}
	c := kafkatest.New(b)
	r := replication{brokers: c.Brokers, from: c.Topic(replicaPartitions), records: *replicaRecords}
	r.seed(b)
	b.Run("franz-go", func(b *testing.B) { r.measure(b, replication.byHand) })
	b.Run("braid", func(b *testing.B) { r.measure(b, replication.byCommand) })
}

func (r replication) measure(b *testing.B, replicate func(replication, *testing.B)) {
	c := kafkatest.New(b)
	total := func(offsets kafkatest.Offsets) (sum int) {
		for _, offset := range offsets {
			sum += int(offset)
		}
		return sum
	}
	var cpu time.Duration
	for b.Loop() {
		b.StopTimer()
		r.to, r.group = c.Topic(replicaPartitions), kafkatest.Name("group")
		runtime.GC()
		b.StartTimer()

		before := processCPU(b)
		replicate(r, b)
		cpu += processCPU(b) - before

		b.StopTimer()
		require.Equal(b, r.records/10*9, total(c.Ends(r.to)), "records written")
		require.Equal(b, r.records, total(c.Committed(r.group, r.from)), "records committed")
		_, err := c.Admin.DeleteTopic(c.Context(), r.to)
		require.NoError(b, err)
		b.StartTimer()
	}
	records := float64(b.N * r.records)
	b.ReportMetric(float64(cpu)/records, "cpu-ns/record")
	b.ReportMetric(records/b.Elapsed().Seconds(), "records/s")
}

func processCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (r replication) client(b *testing.B, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(r.brokers...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerLinger(2*time.Millisecond),
		kgo.MaxBufferedRecords(200_000),
	)...)
	require.NoError(b, err)
	return client
}

func (r replication) seed(b *testing.B) {
	client := r.client(b)
	defer client.Close()
	value, now := make([]byte, 100), time.Now()
	rand.Read(value)
	for i := range r.records {
		at := now
		if i/replicaPartitions%10 == 0 {
			at = now.Add(-2 * replicaMaxAge)
		}
		client.Produce(b.Context(), &kgo.Record{
			Topic: r.from, Partition: int32(i % replicaPartitions), Key: strconv.AppendInt(nil, int64(i), 10), Value: value, Timestamp: at,
		}, func(_ *kgo.Record, err error) { assert.NoError(b, err) })
	}
	require.NoError(b, client.Flush(b.Context()))
}

func (r replication) byCommand(b *testing.B) {
	brokers := strings.Join(r.brokers, ",")
	var stderr strings.Builder
	status := cli.Run(b.Context(), []string{
		"replicate", "--from-brokers", brokers, "--to-brokers", brokers, "--topic", r.from, "--to-topic", r.to,
		"--group", r.group, "--max-age", replicaMaxAge.String(), "--compression", "none", "--until-caught-up",
	}, io.Discard, &stderr)
	require.Zero(b, status, stderr.String())
}

// byHand polls a group, and marks each poll for commit once it and all the polls
// before it have been confirmed.
func (r replication) byHand(b *testing.B) {
	ctx, cutoff := context.Background(), time.Now().Add(-replicaMaxAge)
	in := r.client(b, kgo.ConsumeTopics(r.from), kgo.ConsumerGroup(r.group), kgo.FetchMaxWait(100*time.Millisecond),
		kgo.AutoCommitMarks(), kgo.AutoCommitInterval(time.Second))
	defer in.Close()
	out := r.client(b)
	defer out.Close()

	type poll struct {
		last      []*kgo.Record
		confirmed chan struct{}
	}
	polls, marked := make(chan poll, 2), make(chan struct{})
	go func() {
		defer close(marked)
		for p := range polls {
			<-p.confirmed
			in.MarkCommitRecords(p.last...)
		}
	}()

	var keep []*kgo.Record
	for seen := 0; seen < r.records; {
		fetches := in.PollRecords(ctx, 0)
		require.NoError(b, fetches.Err())
		p := poll{confirmed: make(chan struct{})}
		fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
			if n := len(fetched.Records); n > 0 {
				last := *fetched.Records[n-1] // copied because producing overwrites the record
				p.last = append(p.last, &last)
			}
		})
		polls <- p

		keep = keep[:0]
		for record := range fetches.RecordsAll() {
			seen++
			if record.Timestamp.After(cutoff) {
				record.Topic = r.to
				keep = append(keep, record)
			}
		}
		left := len(keep) // The client calls promises one at a time.
		if left == 0 {
			close(p.confirmed)
		}
		promise := func(_ *kgo.Record, err error) {
			if err != nil {
				b.Error(err)
			}
			if left--; left == 0 {
				close(p.confirmed)
			}
		}
		for _, record := range keep {
			out.Produce(ctx, record, promise)
		}
	}
	close(polls)
	<-marked
	require.NoError(b, in.CommitMarkedOffsets(ctx))
}

// startBrokerProcess returns the address of an embedded broker in a child process.
func startBrokerProcess(b *testing.B) string {
	cmd := exec.Command(os.Args[0], "-test.run=^TestServeAsBroker$")
	cmd.Env, cmd.Stderr = append(os.Environ(), asBroker+"=1"), os.Stderr
	stdin, err := cmd.StdinPipe()
	require.NoError(b, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	b.Cleanup(func() {
		stdin.Close()
		assert.NoError(b, cmd.Wait())
	})
	address, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(b, err)
	return strings.TrimSpace(address)
}

// TestServeAsBroker is that child. It serves until its input is closed, and so
// never outlives its parent.
func TestServeAsBroker(t *testing.T) {
	if os.Getenv(asBroker) == "" {
		t.Skip("only BenchmarkReplicate runs this")
	}
	fmt.Println(kafkatest.NewFake(t).Brokers[0])
	_, err := io.Copy(io.Discard, os.Stdin)
	require.NoError(t, err)
}
