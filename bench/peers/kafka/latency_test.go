//go:build unix

package kafka

import (
	"encoding/binary"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	sendInterval  = time.Millisecond
	warmUpRecords = 1000
	timedRecords  = 3000
)

// BenchmarkLatency sends 1,000 records of 100 bytes a second, and times each from
// being produced to the source until it is read from the destination.
func BenchmarkLatency(b *testing.B) {
	for _, peer := range []struct {
		name  string
		relay func(*job) (finish func())
	}{{"braid", relayByBraid}, {"loop", relayByLoop}} {
		b.Run("peer="+peer.name, func(b *testing.B) {
			j := newJob(b, warmUpRecords+timedRecords, "none")
			finish := peer.relay(j)
			writer := j.client(kgo.ProducerLinger(0))
			reader := j.client(kgo.ConsumeTopics(j.to))
			roundTrips(j, writer, reader, warmUpRecords)
			took := roundTrips(j, writer, reader, timedRecords)
			finish()
			j.checkCounts(j.records)

			slices.Sort(took)
			for unit, percent := range map[string]int{"p50-us": 50, "p99-us": 99} {
				b.ReportMetric(float64(took[len(took)*percent/100])/float64(time.Microsecond), unit)
			}
		})
	}
}

// roundTrips sends n records at a steady rate, and returns how long each took to arrive.
func roundTrips(j *job, writer, reader *kgo.Client, n int) []time.Duration {
	ctx, began := j.cluster.Context(), time.Now()
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() {
		for i := range n {
			time.Sleep(time.Until(began.Add(time.Duration(i) * sendInterval)))
			value := make([]byte, 100)
			binary.BigEndian.PutUint64(value, uint64(time.Since(began)))
			writer.Produce(ctx, &kgo.Record{Topic: j.from, Partition: int32(i % partitions), Value: value}, j.succeed)
		}
	})
	took := make([]time.Duration, 0, n)
	for len(took) < n {
		fetches := reader.PollFetches(ctx)
		arrived := time.Since(began)
		require.NoError(j, fetches.Err())
		for r := range fetches.RecordsAll() {
			took = append(took, arrived-time.Duration(binary.BigEndian.Uint64(r.Value)))
		}
	}
	return took
}
