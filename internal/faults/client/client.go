// Package client fills and reads the topics and queues of a run. It uses the
// brokers' client libraries and no part of Braid, and connects to the brokers
// directly, so only their own restarts disturb it.
package client

import (
	"context"
	"time"

	"github.com/braid-go/braid/internal/faults/check"
)

// The names of a run's topics or queues, and of the workers' consumer group.
const (
	Input  = "input"
	Middle = "middle"
	Output = "output"
	Group  = "workers"
)

// Client is the two ends of a run on one broker. Its methods wait out an outage
// until ctx is done.
type Client interface {
	// Prepare creates the topics or queues.
	Prepare(ctx context.Context) error
	// Send writes the inputs from first up to end, and returns when the broker has
	// confirmed them all. Calls come one at a time.
	Send(ctx context.Context, first, end int) error
	// Drained reports whether the broker has no input left to deliver.
	Drained(ctx context.Context) bool
	// Follow adds the outputs to live as they arrive, until ctx is done.
	Follow(ctx context.Context, live *check.Tally)
	// Audit returns the final count of the outputs that live expects. The workers
	// have stopped, and Follow has returned.
	Audit(ctx context.Context, live *check.Tally) (Findings, error)
	// Close releases the connections.
	Close()
}

// Findings is what an audit has counted.
type Findings struct {
	check.Result
	// Outbox is nil unless the inputs are events.
	Outbox *OutboxCounts
}

// persist repeats try until it succeeds or ctx is done, and returns its last error.
func persist(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}
