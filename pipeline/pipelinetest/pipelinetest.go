// Package pipelinetest runs one stage or a whole topology in a test, on the real
// engine and with every connector swapped for memory.
//
//	r := pipelinetest.Run(t, orders, pipelinetest.Values("read", Order{ID: 7}))
//	pipelinetest.Output[Line](r, "write").Expect(Line{Order: 7}).ExpectTopics("lines")
//	r.ExpectOutcomes("read", ack.Succeeded)
//
// Inputs and outputs go by name: that of a source, an inlet or a sink, or under
// [Stage] that of one of the stage's channels. A wrong name or type ends the test
// with the right ones; an expectation that is not met fails it and goes on.
//
// The topology's own connectors are never opened, those for dead letters included.
// Inside a testing/synctest bubble, backoffs and timeouts take no real time.
package pipelinetest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/braid-go/braid/internal/engine"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Option is some inputs or a setting of a run.
type Option func(*config)

type config struct {
	inputs      []input
	failWrites  map[string]func(message.Record) error
	during      []func(context.Context)
	timeout     time.Duration
	expectError bool
}

// ExpectError says that the pipeline is to stop with an error, which is then in
// [Result.Err]. Without it, such an error ends the test.
func ExpectError() Option { return func(c *config) { c.expectError = true } }

// Timeout limits the run, by the bubble's clock under synctest. When the time is
// up the pipeline is stopped, with as long again to drain, and the test fails with
// the message that was held and the stage that held it. The default is 10 s.
func Timeout(d time.Duration) Option { return func(c *config) { c.timeout = d } }

// FailWrites makes the named sink refuse the records for which fail returns an
// error. fail is called for each attempt, one call at a time.
func FailWrites(sink string, fail func(message.Record) error) Option {
	return func(c *config) { c.failWrites[sink] = fail }
}

// During calls f on the test's goroutine while the pipeline runs, after the inputs
// have been sent. It is for code that uses an inlet itself, such as an HTTP handler.
// f must return when ctx is done.
func During(f func(ctx context.Context)) Option {
	return func(c *config) { c.during = append(c.during, f) }
}

// Run runs the topology until all the inputs have settled, or it fails. A source
// that is given no inputs is empty. The pipeline logs to the test's output.
func Run(t testing.TB, top *topology.Topology, options ...Option) *Result {
	t.Helper()
	if top == nil {
		t.Fatalf("pipelinetest: the topology is nil: check the error of topology.New")
	}
	return newRig(t, options).run((*engine.Graph)(top))
}

// Stage is like [Run] for one stage, with its options. Name its inputs and outputs
// by their channels, those of AlsoTo and DeadLetterTo included. A source, an inlet
// or a sink goes by its own name, as under Run.
func Stage(t testing.TB, stage topology.AnyStage, options ...Option) *Result {
	t.Helper()
	r := newRig(t, options)
	_, err := topology.New(stage)
	alone, ok := errors.AsType[*engine.InvalidError](err)
	if !ok {
		t.Fatalf("pipelinetest: the stage has no channel to test it by")
	}
	g, err := engine.NewGraph(r.surround(alone.Declared[0])...)
	r.check(err)
	return r.run(g)
}

func (r *rig) run(g *engine.Graph) *Result {
	r.t.Helper()
	g, err := g.Rebuild(r.swap(g.Nodes()))
	r.check(err)

	p := pipeline.Start(r.t.Context(), (*topology.Topology)(g), pipeline.Config{
		DrainTimeout: r.timeout,
		Logger:       slog.New(slog.NewTextHandler(r.t.Output(), nil)),
	})
	held := r.drive(p)
	result := &Result{Err: p.Wait(), Stats: userStats(p.Stats()), rig: r}
	switch {
	case held != "":
		r.check(errors.Join(fmt.Errorf("not finished after %v (see Timeout): %s", r.timeout, held), result.Err))
	case result.Err != nil && !r.expectError:
		r.check(fmt.Errorf("the pipeline failed (if it should, say so with ExpectError): %w", result.Err))
	case result.Err == nil && r.expectError:
		r.check(errors.New("the pipeline was expected to fail, but did not"))
	}
	return result
}

// drive sends the inputs, waits for them and ends the pipeline. If the time runs
// out, it says what was being waited for.
func (r *rig) drive(p *pipeline.Pipeline) (held string) {
	defer func() { // also when a function of During ends the test
		p.Stop()
		<-p.Done()
	}()
	ctx, cancel := context.WithTimeout(r.t.Context(), r.timeout)
	defer cancel()

	for _, in := range r.inputs {
		r.entries[in.to].submit(ctx, in)
	}
	for _, f := range r.during {
		f(ctx)
	}
	for _, e := range r.entries {
		e.await(ctx, p.Done())
	}
	if ctx.Err() == nil {
		return ""
	}
	h := p.Health()
	if held = "no message is in flight"; h.Oldest != nil {
		held = fmt.Sprintf("%s is %s of stage %q", h.Oldest.Origin, h.Oldest.State, h.Oldest.Stage)
	}
	if h.Reason != "" {
		held += "; " + h.Reason
	}
	return held
}
