// Package runner runs the pipelines that a catalog has deployed, and follows its changes.
package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/internal/tick"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

const (
	// pollInterval is how often a runner asks whether another instance has changed the catalog.
	pollInterval = 100 * time.Millisecond
	// databaseTimeout is how long it waits for an answer.
	databaseTimeout = 5 * time.Second
)

var errStarting = errors.New("starting")

// Runner gives each deployed pipeline a worker. It is safe for concurrent use.
type Runner struct {
	id      string
	catalog *catalog.Catalog
	cluster *broker.Cluster
	log     *slog.Logger
	build   func(catalog.Deployment) (*topology.Topology, error)
	news    syncx.Bell // rung when a report should not wait for the next heartbeat
	ended   syncx.Bell // rung when a worker has ended
	poll    time.Duration

	// The catalog as it was last read. Only follow uses them.
	revision    int64
	deployments map[string]catalog.Deployment

	mu               sync.Mutex
	workers          map[string]*worker
	pollErr, beatErr error
	stopped          bool
}

// New returns a runner. It does no I/O.
func New(pipelines *catalog.Catalog, cluster *broker.Cluster, log *slog.Logger) *Runner {
	host, _ := os.Hostname() // It only helps people to tell runners apart.
	return &Runner{
		id: cmp.Or(host, "runner") + "-" + strings.ToLower(rand.Text()[:8]), catalog: pipelines, cluster: cluster, log: log,
		build: func(d catalog.Deployment) (*topology.Topology, error) { return build(cluster, d) },
		news:  syncx.NewBell(), ended: syncx.NewBell(), poll: pollInterval,
		workers: map[string]*worker{}, pollErr: errStarting, beatErr: errStarting,
	}
}

// Run works until ctx is done, and then drains all the pipelines. While the database
// is out of reach they go on as they are. Call it once.
func (r *Runner) Run(ctx context.Context) error {
	heart, err := topology.New(tick.Chore("beat", r.awaitBeat, r.beat)...)
	if err != nil {
		return err
	}
	// The chores end with ctx, not at the deadline of a drain: they have nothing to finish.
	chores, err := topology.New(slices.Concat(
		tick.Chore("follow", r.changes(), func(context.Context) error { return r.follow(ctx) }),
		tick.Chore("save", tick.Every(saveInterval, saveInterval), func(context.Context) error { return r.savePositions(ctx) }),
	)...)
	if err != nil {
		return err
	}
	// A runner that is draining still writes, so it stays live until that is over.
	lasting, config := context.WithoutCancel(ctx), pipeline.Config{Logger: r.log}
	r.news.Ring()
	beating := pipeline.Start(lasting, heart, config)

	err = pipeline.Start(ctx, chores, config).Wait()
	r.mu.Lock()
	r.stopped = true
	r.mu.Unlock()
	for _, w := range r.current() {
		w.retire()
		<-w.done
	}
	beating.Stop() // It lets a heartbeat end, which could otherwise arrive after the leave.
	err = errors.Join(err, beating.Wait())
	r.ask(lasting, "leave the catalog", &r.beatErr, func(ctx context.Context) error { return r.catalog.Leave(ctx, r.id) })
	return err
}

// changes returns a wait that ends at once the first time, and then whenever there may be something to follow.
func (r *Runner) changes() func(context.Context) error {
	var changed <-chan struct{}
	return func(ctx context.Context) error {
		if changed != nil {
			select {
			case <-changed:
			case <-r.ended:
			case <-time.After(r.poll):
			case <-ctx.Done():
			}
		}
		changed = r.catalog.Changed() // It is taken before the catalog is read, so that no change falls between.
		return ctx.Err()
	}
}

// follow brings the workers in step with the catalog.
func (r *Runner) follow(ctx context.Context) error {
	r.ask(ctx, "read the catalog", &r.pollErr, func(ctx context.Context) error {
		revision, err := r.catalog.Revision(ctx)
		if err != nil || revision == r.revision {
			return err
		}
		latest, err := r.catalog.Deployments(ctx)
		if err == nil {
			r.revision, r.deployments = revision, latest
		}
		return err
	})
	r.reconcile(ctx, r.deployments)
	return nil
}

// reconcile never waits for a worker, so that no pipeline delays another.
func (r *Runner) reconcile(ctx context.Context, deployments map[string]catalog.Deployment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, w := range r.workers {
		if isClosed(w.done) {
			delete(r.workers, name)
			r.news.Ring()
		} else if d := deployments[name]; d.Group == w.group {
			w.assign(d)
		} else {
			w.retire()
		}
	}
	for name, d := range deployments {
		if r.workers[name] == nil && ctx.Err() == nil {
			r.workers[name] = startWorker(ctx, r, d)
		}
	}
}

// awaitBeat returns when a heartbeat is due, or there is news.
func (r *Runner) awaitBeat(ctx context.Context) error {
	select {
	case <-time.After(catalog.HeartbeatInterval):
	case <-r.news:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (r *Runner) beat(ctx context.Context) error {
	reports := map[string]catalog.Report{}
	for name, w := range r.current() {
		reports[name] = w.report()
	}
	r.ask(ctx, "send a heartbeat", &r.beatErr, func(ctx context.Context) error { return r.catalog.Heartbeat(ctx, r.id, reports) })
	return nil
}

// ask makes a call to the database and keeps its error in last. It logs an outage once.
func (r *Runner) ask(ctx context.Context, what string, last *error, call func(context.Context) error) {
	limited, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	err := call(limited)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && ctx.Err() == nil && (*last == nil || errors.Is(*last, errStarting)) {
		r.log.Warn("cannot "+what+": the pipelines go on as they are", "error", err)
	}
	*last = err
}

func (r *Runner) current() map[string]*worker {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.workers)
}

// Health says whether the runner follows the catalog. [Runner.Troubles] tells of its pipelines.
func (r *Runner) Health() pipeline.Health {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return pipeline.Health{Reason: "stopped"}
	}
	if err := cmp.Or(r.pollErr, r.beatErr); err != nil {
		return pipeline.Health{Live: true, Reason: err.Error()}
	}
	return pipeline.Health{Ready: true, Live: true}
}

// Pipelines returns those that are running, by name.
func (r *Runner) Pipelines() map[string]*pipeline.Pipeline {
	running := map[string]*pipeline.Pipeline{}
	for name, w := range r.current() {
		if p := w.snapshot().running; p != nil {
			running[name] = p
		}
	}
	return running
}

// Troubles says why each deployed pipeline that should be working here is not.
func (r *Runner) Troubles() map[string]string {
	troubles := map[string]string{}
	for name, w := range r.current() {
		if trouble := w.snapshot().trouble(); trouble != "" {
			troubles[name] = trouble
		}
	}
	return troubles
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
