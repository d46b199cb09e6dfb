// Package connectortest is the conformance suite for connectors. It runs real
// pipelines over a source and a sink, and checks that they keep the contract of
// package connector.
//
//	func TestConformance(t *testing.T) {
//		connectortest.Run(t, connectortest.Harness{NewTopic: newTopic})
//	}
//
// The package's example is a complete connector that passes.
package connectortest

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector"
)

// Harness is what the suite needs to know of a connector. Only NewTopic is required.
type Harness struct {
	// NewTopic makes an empty topic or queue with one partition, which nothing else
	// uses, and removes it when t ends. A check may call it more than once.
	NewTopic func(t *testing.T) Topic
	// Lacks gives, for each feature that the broker cannot express, the reason. The
	// feature's check is skipped with it.
	Lacks map[Feature]string
	// TimePrecision is the unit of the broker's timestamps. The default is a nanosecond.
	TimePrecision time.Duration
	// LargeRecord is the size of the largest value to try. The default is 4 MiB.
	LargeRecord int
	// Patience is how long a check waits for what must happen. The default is 30 s.
	Patience time.Duration
}

// Topic is a topic or a queue, with the connector's two ends of it.
type Topic struct {
	// Sink writes to the topic.
	Sink connector.Sink
	// Source reads it: at first from the start, and then from the last commit. If it
	// has a [connector.Info.Prefetch], that must be at least 16.
	Source connector.Source
	// Stored asks the broker, not the connector, how many records the topic holds.
	// It is called on the test's goroutine, and only before Source is first opened.
	Stored func() int
	// Cut puts the broker out of reach of Source and Sink, for open connections and
	// new ones, until restore is called. If it is nil the checks of outages are skipped.
	Cut func() (restore func())
}

// Run runs each check as a subtest of t, one after the other. Other tests may run
// beside it: only goroutines that descend from its own pipelines count as leaks.
func Run(t *testing.T, h Harness) {
	t.Helper()
	require.NotNil(t, h.NewTopic, "Harness.NewTopic")
	for feature, reason := range h.Lacks {
		require.NotEmpty(t, reason, "Harness.Lacks must say why the broker lacks %s", feature)
	}
	h.LargeRecord, h.Patience = cmp.Or(h.LargeRecord, 4<<20), cmp.Or(h.Patience, 30*time.Second)

	for _, c := range []struct {
		name string
		run  func(*check)
	}{
		{"Fidelity", checkFidelity},
		{"Order", checkOrder},
		{"LargeRecord", checkLargeRecord},
		{"Confirmation", checkConfirmation},
		{"FinishedPrefix", checkFinishedPrefix},
		{"RestartAfterFailure", checkRestartAfterFailure},
		{"Redelivery", checkRedelivery},
		{"DeadLetters", checkDeadLetters},
		{"BackPressure", checkBackPressure},
		{"Drain", checkDrain},
		{"IdleStop", checkIdleStop},
		{"Reopening", checkReopening},
		{"SinkOutage", checkSinkOutage},
		{"SourceOutage", checkSourceOutage},
		{"StopInOutage", checkStopInOutage},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(newCheck(t, h)) })
	}
}
