// Package pipeline runs a topology.
//
// [Run] is all that most programs need. [Start] returns a handle with health,
// pause and statistics.
//
// A pipeline stops when its context is cancelled, when a stage fails, or when all
// its sources have ended. It then stops its intake, lets the messages in flight
// finish, commits and closes. The handlers' contexts carry the values of the
// pipeline's, but are cancelled only when that drain is over.
package pipeline

import (
	"context"
	"log/slog"
	"time"

	"github.com/braid-go/braid/internal/engine"
	"github.com/braid-go/braid/topology"
)

// ErrStopped reports that a pipeline has stopped, or is stopping.
var ErrStopped = engine.ErrStopped

// Config is the settings of a pipeline. The zero value is ready for production.
type Config struct {
	// DrainTimeout is how long a stop waits for the messages in flight. What is
	// left then is abandoned: it is not committed, and never dead-lettered. The
	// default is 20 s.
	DrainTimeout time.Duration
	// CloseTimeout is how long a stop then waits for the last commit, for the
	// connectors to close and for cancelled handlers to return. The default is 5 s.
	CloseTimeout time.Duration
	// StallTimeout is how long a partition may wait for one message before the
	// pipeline is no longer live. The default is 5 minutes. A log line names the
	// message after 30 s.
	StallTimeout time.Duration
	// Logger is told of outages, stalls, and messages that were skipped or
	// dead-lettered, but never of payloads. The default is slog.Default().
	Logger *slog.Logger
}

// Run runs t with the default settings, and returns what [Pipeline.Wait] does.
func Run(ctx context.Context, t *topology.Topology) error { return Start(ctx, t, Config{}).Wait() }

// Pipeline is a topology that is running. It is safe for concurrent use.
type Pipeline struct{ run *engine.Run }

// Start runs t in the background. It does not wait for the connectors: a broker
// that is out of reach is waited for, and any other fault ends the pipeline.
func Start(ctx context.Context, t *topology.Topology, cfg Config) *Pipeline {
	return &Pipeline{engine.Start(ctx, (*engine.Graph)(t), engine.Config(cfg))}
}

// Wait blocks until the pipeline has ended and closed its connectors. No goroutine
// of it is left, unless the error names a handler that ignored its context.
//
// The error is nil if every message that was started was finished, also when the
// context was cancelled. A stage's failure is an *ack.StageError, and a drain that
// ran out of time is ack.ErrAbandoned.
func (p *Pipeline) Wait() error {
	<-p.run.Done()
	return p.run.Err()
}

// Done returns a channel that is closed when [Pipeline.Wait] would return.
func (p *Pipeline) Done() <-chan struct{} { return p.run.Done() }

// Stop begins to stop the pipeline, as cancelling its context does. It does not wait.
func (p *Pipeline) Stop() { p.run.Stop() }

// Pause stops the intake. The messages in flight finish and are committed, and
// the sources keep their partitions.
func (p *Pipeline) Pause() { p.run.SetPaused(true) }

// Resume ends a pause.
func (p *Pipeline) Resume() { p.run.SetPaused(false) }

// WaitReady blocks until the pipeline is ready. If it stops first the error is
// [ErrStopped] with its failure; if ctx is done first, the error says what is missing.
func (p *Pipeline) WaitReady(ctx context.Context) error { return p.run.WaitReady(ctx) }
