package runner

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/pipeline"
)

const (
	// startTimeout is how long a version may take to be ready while Kafka answers. Joining
	// the group can wait for another runner's drain, and for a dead one's session.
	startTimeout = time.Minute
	// The pause before a restart doubles from firstPause to longestPause.
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
)

// worker runs one pipeline, one version at a time, on a goroutine of its own.
type worker struct {
	runner *Runner
	group  string
	log    *slog.Logger
	retire context.CancelFunc // makes it drain and end
	done   chan struct{}
	// restored is the generation whose offsets Kafka is known to have. Only the worker's goroutine uses it.
	restored int64

	mu        sync.Mutex
	wanted    catalog.Deployment
	supersede context.CancelFunc // ends the work on the last generation that it took
	status    status
}

func startWorker(ctx context.Context, r *Runner, d catalog.Deployment) *worker {
	w := &worker{runner: r, group: d.Group, log: r.log.With("pipeline", d.Name), done: make(chan struct{}), wanted: d, supersede: func() {}}
	ctx, w.retire = context.WithCancel(ctx)
	go func() {
		defer r.ended.Ring()
		defer close(w.done)
		defer w.drain()
		for ctx.Err() == nil {
			w.keep(w.take(ctx))
		}
	}()
	return w
}

// assign tells the worker what the catalog now asks. It does not wait.
func (w *worker) assign(d catalog.Deployment) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if d.Generation != w.wanted.Generation {
		w.wanted = d
		w.supersede()
	}
}

// take returns what is wanted, and a context that is done when something else is.
func (w *worker) take(ctx context.Context) (context.Context, catalog.Deployment) {
	w.mu.Lock()
	defer w.mu.Unlock()
	ctx, w.supersede = context.WithCancel(ctx)
	w.status.switching = time.Now()
	return ctx, w.wanted
}

// keep carries out a deployment until ctx is done, and starts it again whenever it fails.
func (w *worker) keep(ctx context.Context, d catalog.Deployment) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := w.serve(ctx, d)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > 2*longestPause {
			pause = firstPause
		}
		w.log.Error("the pipeline has failed, and will be started again", "version", d.Version.Version, "pause", pause, "error", err)
		w.update(func(s *status) {
			if s.fault = err.Error(); !ack.IsUnavailable(err) { // An outage is no reason to give a version up.
				s.generation, s.failure = d.Generation, s.fault
			}
		})
		if !syncx.Sleep(ctx, pause) {
			return
		}
	}
}

// serve returns when ctx is done, and leaves the pipeline running then, or when that has failed.
func (w *worker) serve(ctx context.Context, d catalog.Deployment) error {
	if err := w.switchTo(ctx, d); err != nil {
		return err
	}
	p := w.snapshot().running
	var ended <-chan struct{}
	if p != nil {
		if err := w.awaitReady(ctx, p); err != nil {
			return err
		}
		ended = p.Done()
	}
	w.log.Info("the pipeline has its version", "version", d.Version.Version, "paused", d.Stopped)
	w.update(func(s *status) { s.generation, s.failure, s.fault, s.switching = d.Generation, "", "", time.Time{} })
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-ended:
		return cmp.Or(p.Wait(), pipeline.ErrStopped)
	}
}

// switchTo checks the new version while the old one runs, drains the old, and starts the new.
func (w *worker) switchTo(ctx context.Context, d catalog.Deployment) error {
	if s := w.snapshot(); !d.Stopped && s.version == d.Version.Version && s.running != nil && !isClosed(s.running.Done()) {
		return nil
	}
	t, err := w.runner.build(d)
	if err == nil && !d.Stopped {
		err = d.EnsureTopics(ctx, w.runner.cluster)
	}
	if err != nil {
		return err
	}
	w.drain()
	if err := ctx.Err(); err != nil {
		return err
	}
	var p *pipeline.Pipeline
	if !d.Stopped {
		if err := w.restorePositions(ctx, d); err != nil {
			return err
		}
		p = pipeline.Start(context.WithoutCancel(ctx), t, pipeline.Config{Logger: w.log.With("version", d.Version.Version)})
	}
	w.update(func(s *status) { s.version, s.topology, s.running, s.paused = d.Version.Version, t, p, d.Stopped })
	return nil
}

func (w *worker) awaitReady(ctx context.Context, p *pipeline.Pipeline) error {
	limited, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	switch err := p.WaitReady(limited); {
	case err == nil || ctx.Err() != nil:
		return err
	case limited.Err() == nil:
		return cmp.Or(p.Wait(), err)
	default:
		return cmp.Or(w.runner.cluster.Ping(ctx), fmt.Errorf("not ready after %v: %s", startTimeout, p.Health().Reason))
	}
}

// drain stops the pipeline, if there is one, and waits until it has committed what it has finished.
func (w *worker) drain() {
	p := w.snapshot().running
	if p == nil {
		return
	}
	if !isClosed(p.Done()) {
		w.update(func(s *status) { s.switching = time.Now() })
		p.Stop()
		if err := p.Wait(); err != nil {
			w.log.Warn("the drain was not clean: what it has not committed will be read again", "error", err)
		}
		if err := w.savePositions(context.Background()); err != nil {
			w.log.Warn("cannot copy the pipeline's offsets to the database", "error", err)
		}
	}
	w.update(func(s *status) { s.running = nil })
}

func (w *worker) update(change func(*status)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.status
	if change(&w.status); w.status.generation != before.generation || w.status.failure != before.failure {
		w.runner.news.Ring()
	}
}

func (w *worker) snapshot() status {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.status
}

func (w *worker) report() catalog.Report {
	s := w.snapshot()
	return catalog.Report{Group: w.group, Generation: s.generation, Failure: s.failure, Runtime: s.view()}
}
