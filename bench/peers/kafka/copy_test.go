//go:build unix

package kafka

import (
	"cmp"
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

var copyRecords = flag.Int("records", 0,
	"the records that BenchmarkCopy copies, a multiple of 80 (default 1,600,000 of 100 B or 400,000 of 1 KiB)")

// BenchmarkCopy copies a full topic, and drops a tenth of it by age. The Go peers are
// timed from connecting to the last commit, and Kafka Streams from its first record.
func BenchmarkCopy(b *testing.B) {
	require.Zero(b, *copyRecords%(10*partitions), "-records must be a multiple of 80")
	peers := []struct {
		name string
		copy func(*job) cost
		part int // of the records: Watermill would take a minute for them all
	}{
		{"braid", copyByBraid, 1}, {"braid-cli", copyByCommand, 1}, {"loop", copyByLoop, 1},
		{"benthos", copyByBenthos, 1}, {"streams", copyByStreams, 1}, {"watermill", copyByWatermill, 20},
	}
	for _, load := range []struct{ size, records int }{{100, 1_600_000}, {1024, 400_000}} {
		for _, compression := range []string{"none", "lz4"} {
			for _, peer := range peers {
				b.Run(fmt.Sprintf("size=%d/compression=%s/peer=%s", load.size, compression, peer.name), func(b *testing.B) {
					j := newJob(b, cmp.Or(*copyRecords, load.records/peer.part), compression)
					j.seed(load.size)
					took := peer.copy(j)
					j.checkCounts(j.records / 10 * 9)
					b.ReportMetric(float64(took.cpu)/float64(j.records), "cpu-ns/record")
					b.ReportMetric(float64(j.records)/took.wall.Seconds(), "records/s")
				})
			}
		}
	}
}
