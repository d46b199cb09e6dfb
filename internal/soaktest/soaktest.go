// Package soaktest paces a long load, samples the process under it, and judges whether that grows.
// Its tests are skipped unless -soak gives a duration:
//
//	go test ./PACKAGE -run Soak -v -timeout 0 -soak 30m -soak-rate 100
package soaktest

import (
	"context"
	"flag"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	duration = flag.Duration("soak", 0, "run each soak test for this long")
	rate     = flag.Int("soak-rate", 100, "the `number` of messages that a soak test sends each second")
)

const (
	// samples is how many a run takes, however long it is, so that keeping them is no growth.
	samples = 300
	// Drain is how long a test may wait, after its load, for the work to be finished.
	Drain = 3 * time.Minute
)

// Duration returns how long the load is to last. It skips the test if -soak is not given.
func Duration(t *testing.T) time.Duration {
	t.Helper()
	if *duration == 0 {
		t.Skip("-soak is not given")
	}
	require.GreaterOrEqual(t, *duration, time.Second, "-soak")
	require.Positive(t, *rate, "-soak-rate")
	if deadline, ok := t.Deadline(); ok {
		require.Greater(t, time.Until(deadline), *duration+Drain, "-timeout must cover -soak and the drain")
	}
	return *duration
}

// Interval returns how often to send this many messages, so as to keep to -soak-rate.
func Interval(messages int) time.Duration {
	return time.Duration(messages) * time.Second / time.Duration(*rate)
}

// Every calls f with 0, 1 and so on, once in each interval, until ctx ends. It does not make up for slow calls.
func Every(ctx context.Context, interval time.Duration, f func(round int)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for round := 0; ctx.Err() == nil; round++ {
		f(round)
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// Self samples this process, after a collection.
func Self(t *testing.T) Sample {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	files, err := os.ReadDir("/dev/fd")
	require.NoError(t, err)
	return Sample{Heap: float64(memory.HeapAlloc), Goroutines: float64(runtime.NumGoroutine()), Files: float64(len(files))}
}

// Watch takes samples for the length of -soak, and logs one each minute. Then it logs the medians
// of each fifth of the run, and marks the test as failed if the last is materially above the second.
// It returns even so, for the test to go on to its accounts.
func Watch(t *testing.T, sample func() Sample) {
	t.Helper()
	taken := make([]Sample, samples)
	start, minutes := time.Now(), 0
	for i := range taken {
		time.Sleep(time.Until(start.Add(*duration / samples * time.Duration(i+1))))
		taken[i] = sample()
		if elapsed := int(time.Since(start).Minutes()); elapsed > minutes {
			minutes = elapsed
			t.Logf("minute %3d: %s", minutes, taken[i])
		}
	}
	medians := fifths(taken)
	t.Logf("the medians of each fifth of the run:\n%s", medians)
	for _, fault := range medians.growth() {
		t.Error(fault)
	}
}
