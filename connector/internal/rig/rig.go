// Package rig runs pipelines of raw bytes for the tests of connectors. Its helpers
// end the test if they fail, and must be called on its goroutine.
package rig

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

const (
	patience = 60 * time.Second
	tick     = 20 * time.Millisecond
)

// Pipelines runs those of one test.
type Pipelines struct {
	// Config is for the pipelines that start from now on.
	Config pipeline.Config
	t      *testing.T
}

// New returns Pipelines that log to the test.
func New(t *testing.T) *Pipelines {
	return &Pipelines{pipeline.Config{CloseTimeout: patience, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}, t}
}

// Start runs a pipeline, which is stopped when the test ends.
func (r *Pipelines) Start(stages ...topology.AnyStage) *pipeline.Pipeline {
	r.t.Helper()
	t, err := topology.New(stages...)
	require.NoError(r.t, err)
	p := pipeline.Start(r.t.Context(), t, r.Config)
	r.t.Cleanup(func() { <-p.Done() })
	return p
}

// Join starts a pipeline and waits until it is ready.
func (r *Pipelines) Join(stages ...topology.AnyStage) *pipeline.Pipeline {
	r.t.Helper()
	p := r.Start(stages...)
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	require.NoError(r.t, p.WaitReady(ctx))
	return p
}

// Run starts a pipeline and waits for its end.
func (r *Pipelines) Run(stages ...topology.AnyStage) error {
	r.t.Helper()
	return r.Wait(r.Start(stages...))
}

// Wait returns p's error once it has ended.
func (r *Pipelines) Wait(p *pipeline.Pipeline) error {
	r.t.Helper()
	Receive(r.t, p.Done())
	return p.Wait()
}

// Stop stops p and waits for its end.
func (r *Pipelines) Stop(p *pipeline.Pipeline) error {
	r.t.Helper()
	p.Stop()
	return r.Wait(p)
}

// AwaitOutage waits until p is live but not ready, for a reason that has the text.
func (r *Pipelines) AwaitOutage(p *pipeline.Pipeline, text string) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(t *assert.CollectT) {
		h := p.Health()
		assert.True(t, h.Live && !h.Ready)
		assert.Contains(t, h.Reason, text)
	}, patience, tick)
}

// Eventually waits until the condition holds.
func Eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, tick)
}

// Receive waits for the next value of a channel.
func Receive[T any](t *testing.T, ch <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-ch:
	case <-time.After(patience):
		require.FailNow(t, "nothing was received")
	}
	return v
}
