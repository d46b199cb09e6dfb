package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/panics"
	"github.com/braid-go/braid/internal/syncx"
)

// Config is the settings of a run. Package pipeline documents them.
type Config struct {
	DrainTimeout time.Duration
	CloseTimeout time.Duration
	StallTimeout time.Duration
	Logger       *slog.Logger
}

// maxErrors bounds how many failures a run reports.
const maxErrors = 8

// entry is a stage at which messages come in: a source or an inlet.
type entry interface {
	open() error
	start()
	// interrupt tells it that Run.admitting may have changed.
	interrupt()
	// state reports whether nothing is in flight, and whether nothing more will come.
	state() (settled, finished bool)
	oldest() unsettled
	count(*Stats)
	// close abandons what is in flight.
	close()
	// disconnect closes the connector, if it was opened.
	disconnect(context.Context) error
}

// Run is a graph that is running.
type Run struct {
	cfg       Config
	wiring    wiring
	stages    []*stage
	entries   []*stage
	writers   []*writer
	workers   []*worker // by id, from 1
	tasks     []func()  // the goroutines that serve the queues
	releasers []func()  // see release
	hurried   []func()  // wake the stages that collect messages
	forest    *acktree.Forest
	group     syncx.Group

	intake        context.Context // done once the run is stopping
	stopIntake    context.CancelFunc
	drain         context.Context // done if there is no point in waiting for the drain
	cutDrainShort context.CancelFunc
	work          context.Context // the handlers': done once the drain is over
	stopWork      context.CancelFunc
	isAborted     atomic.Bool
	opened        atomic.Bool
	paused        atomic.Bool
	hurry         atomic.Int32 // how many flushes are on
	progress      syncx.Signal // fires when readiness changes, or an entry or an assignment empties
	futile        syncx.Signal // fires when messages become futile
	done          chan struct{}

	mu   sync.Mutex
	errs []error
}

// Start compiles g and runs it until ctx is done, it fails, or its sources end.
func Start(ctx context.Context, g *Graph, cfg Config) *Run {
	cfg.DrainTimeout = cmp.Or(cfg.DrainTimeout, 20*time.Second)
	cfg.CloseTimeout = cmp.Or(cfg.CloseTimeout, 5*time.Second)
	cfg.StallTimeout = cmp.Or(cfg.StallTimeout, 5*time.Minute)
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())

	r := &Run{cfg: cfg, workers: []*worker{nil}, done: make(chan struct{})}
	r.intake, r.stopIntake = context.WithCancel(ctx)
	r.drain, r.cutDrainShort = context.WithCancel(context.Background())
	r.work, r.stopWork = context.WithCancel(context.WithoutCancel(ctx))
	r.forest = acktree.NewForest(&r.group, func(value any) {
		r.fail(fmt.Errorf("settlement callback: %w", panics.Error(value)))
	})
	if g == nil || len(g.nodes) == 0 {
		r.fail(errors.New("there is no topology: make one with topology.New, and check its error"))
	} else {
		r.compile(g.nodes)
	}
	if cfg.DrainTimeout < 0 || cfg.CloseTimeout < 0 || cfg.StallTimeout < 0 {
		r.fail(errors.New("pipeline.Config has a negative timeout: leave it zero for the default"))
	}
	for _, st := range r.entries {
		if st.Kind == KindInlet { // before Start returns, so that a Send after it finds this run
			r.open(st, st.entry.open)
		}
	}
	go r.main()
	return r
}

// compile binds the stages from the sinks upward, so that each finds its consumers ready.
func (r *Run) compile(nodes []Node) {
	r.wiring = wire(nodes)
	for _, n := range nodes {
		r.stages = append(r.stages, r.newStage(n, nodes))
	}
	for _, st := range slices.Backward(r.stages) {
		st.anonymous = st.payloadOnly && len(st.Hooks) == 0 && !slices.ContainsFunc(st.Outputs(), r.tellsApart)
		if st.Policy.Action == DeadLetter {
			st.sendLetter = st.Policy.letters.bind(st)
		}
		if st.attach = st.bind(st); st.entry != nil {
			r.entries = slices.Insert(r.entries, 0, st)
		}
	}
}

// tellsApart reports whether code that reads a channel, or follows one that does, could
// tell a child from its parent. If not, a fork need not make any.
func (r *Run) tellsApart(ch Channel) bool {
	return slices.ContainsFunc(r.wiring.consumers[ch.Name], func(e edge) bool { return !r.stages[e.node].anonymous })
}

func (r *Run) main() {
	defer close(r.done)
	defer r.cutDrainShort()

	for _, st := range r.stages {
		for _, stop := range st.startHooks() {
			defer stop()
		}
	}
	for _, wr := range r.writers {
		r.open(wr.stage, wr.open)
	}
	for _, st := range r.entries {
		if st.Kind != KindInlet {
			r.open(st, st.entry.open)
		}
	}
	if r.intake.Err() == nil {
		for _, task := range r.tasks {
			r.group.Go(task)
		}
		r.group.Go(r.watchForStalls)
		r.opened.Store(true)
		for _, st := range r.entries {
			st.entry.start()
			st.entry.interrupt()
		}
		r.progress.Fire()
		_ = r.progress.Await(r.intake, func() bool { // either way it is time to stop
			_, finished := r.state()
			return finished
		})
	}
	r.Stop()
	r.awaitDrain()
	r.abort()
	r.closeAll()
}

func (r *Run) open(st *stage, open func() error) {
	if r.intake.Err() != nil {
		return
	}
	if err := open(); err != nil && (r.intake.Err() == nil || !errors.Is(err, context.Canceled) && !unavailable(err)) {
		st.Fail(fmt.Errorf("open: %w", err))
	}
}

func (r *Run) state() (settled, finished bool) {
	settled, finished = true, true
	for _, st := range r.entries {
		s, f := st.entry.state()
		settled, finished = settled && s, finished && f
	}
	return settled, finished
}

// awaitDrain waits for the messages in flight, and names those that it gives up on.
func (r *Run) awaitDrain() {
	r.release()
	defer r.flush()()
	ctx, cancel := context.WithTimeout(r.drain, r.cfg.DrainTimeout)
	defer cancel()
	if r.progress.Await(ctx, func() bool {
		settled, _ := r.state()
		return settled
	}) != nil {
		r.report(r.leftovers())
	}
}

// abort abandons whatever is left, and lets every goroutine end. Commits are
// fenced first, so that a handler that returns nil when it is cancelled gains nothing.
func (r *Run) abort() {
	for _, st := range r.entries {
		st.entry.close()
	}
	r.isAborted.Store(true)
	r.stopWork()
	for _, st := range r.stages {
		for _, h := range st.holders {
			h.close()
		}
	}
	r.progress.Fire()
}

func (r *Run) closeAll() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.work), r.cfg.CloseTimeout)
	defer cancel()
	closing := func(wg *sync.WaitGroup, st *stage, disconnect func(context.Context) error) {
		wg.Go(func() {
			if err := safely(func() error { return disconnect(ctx) }); err != nil {
				r.report(fmt.Errorf("stage %q: close: %w", st.Name, err))
			}
		})
	}

	var sources, sinks sync.WaitGroup
	for _, st := range r.entries {
		closing(&sources, st, st.entry.disconnect)
	}
	r.abandonStaged()
	stuck := r.group.Wait(ctx)
	sources.Wait()
	for _, wr := range r.writers {
		if wr.out != nil {
			closing(&sinks, wr.stage, wr.out.Close)
		}
	}
	sinks.Wait()
	if stuck != nil || r.group.Wait(ctx) != nil {
		r.report(r.stillRunning())
	}
}

// abandonStaged gives the tasks that hold staged acknowledgements a while to notice
// the cancellation, since their messages' scopes end with them.
func (r *Run) abandonStaged() {
	ctx, cancel := context.WithTimeout(context.Background(), r.cfg.CloseTimeout/2)
	defer cancel()
	for _, st := range r.stages {
		st.site.Close(ctx)
	}
}

// Stop begins a graceful stop.
func (r *Run) Stop() {
	r.stopIntake()
	r.interrupt()
}

// SetPaused stops or resumes intake.
func (r *Run) SetPaused(paused bool) {
	r.paused.Store(paused)
	r.interrupt()
}

func (r *Run) interrupt() {
	for _, st := range r.entries {
		st.entry.interrupt()
	}
	r.progress.Fire()
}

// Done is closed when the run has ended.
func (r *Run) Done() <-chan struct{} { return r.done }

// Err returns the failures so far.
func (r *Run) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.errs) == 1 {
		return r.errs[0]
	}
	return errors.Join(r.errs...)
}

// admitting reports whether new messages may start.
func (r *Run) admitting() bool { return r.opened.Load() && !r.paused.Load() && r.intake.Err() == nil }

func (r *Run) aborted() bool { return r.isAborted.Load() }

func (r *Run) report(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && len(r.errs) < maxErrors {
		r.errs = append(r.errs, err)
	}
}

func (r *Run) fail(err error) {
	r.report(err)
	r.Stop()
}

// failMessage stops the run because of a message, and reports true, unless only
// inlets wait for it: then the failure is their callers'.
func (r *Run) failMessage(node *acktree.Node, err error) bool {
	read := false
	for root := range node.Roots(nil) {
		if _, ok := root.Home().Owner.(*assignment); ok {
			read = true
			root.Cut()
		}
	}
	if read {
		r.fail(err)
		r.futile.Fire()
	}
	return read
}

// purge takes the messages that have become futile out of wherever they wait.
func (r *Run) purge() {
	r.futile.Fire()
	for _, st := range r.stages {
		for _, h := range st.holders {
			h.purge()
		}
	}
}

// flush makes the stages that collect messages pass them on at once, until end is called.
func (r *Run) flush() (end func()) {
	r.hurry.Add(1)
	for _, wake := range r.hurried {
		wake()
	}
	return func() { r.hurry.Add(-1) }
}

func (r *Run) inHurry() bool { return r.hurry.Load() > 0 }
