//go:build unix

package kafka

import (
	"testing"
	"time"
)

// BenchmarkIdle reports the share of one core that a ready pipeline takes on an empty topic.
func BenchmarkIdle(b *testing.B) {
	b.Run("peer=braid", func(b *testing.B) {
		j := newJob(b, 0, "none")
		finish := relayByBraid(j)
		took := j.measure(func() { time.Sleep(4 * time.Second) })
		finish()
		b.ReportMetric(100*float64(took.cpu)/float64(took.wall), "cpu-percent")
	})
}
