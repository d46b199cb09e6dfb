package projection

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/internal/inside"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Projection applies events to its subscribers. It is safe for concurrent use.
type Projection struct {
	config   Config
	bus      *event.Bus
	inside   inside.Bus[event.Event[any]]
	store    store.Store
	handlers map[string]Handler // by the name of their event
	topology *topology.Topology

	serving claims
	paused  atomic.Bool

	mu       sync.Mutex
	pipeline *pipeline.Pipeline // nil unless it runs
}

// New returns a projection on the bus's store, or every fault in its configuration.
// It does no I/O.
func New(bus *event.Bus, config Config) (*Projection, error) {
	var in inside.Bus[event.Event[any]]
	if bus != nil {
		in = inside.Of(bus).(inside.Bus[event.Event[any]])
	}
	if in.Store == nil {
		return nil, fmt.Errorf("projection %q needs a bus that has a store", config.Name)
	}
	p := &Projection{config: config.withDefaults(), bus: bus, store: in.Store, inside: in}
	var err error
	p.handlers, err = p.byTypeName(config.Handlers)
	if err = errors.Join(p.config.check(), err); err == nil {
		p.topology, err = topology.New(p.stages()...)
	}
	if err != nil {
		return nil, fmt.Errorf("projection %q: %w", config.Name, err)
	}
	p.topology = p.topology.Intercept(config.Interceptors...)
	return p, nil
}

// turnLength is the most transactions that one subscription has before others get a turn.
const turnLength = 64

// stages leaves order and limits to the source. A limit of the engine's counts from the
// oldest record in flight, so one slow subscription would in time stop the others.
func (p *Projection) stages() []topology.AnyStage {
	due := topology.NewChannel[store.SubscriptionID]("due")
	return []topology.AnyStage{
		topology.Read("due:"+p.config.Name, source{p}, codec.JSON[store.SubscriptionID](), due).InFlight(math.MaxInt32, math.MaxInt),
		topology.Consume("project:"+p.config.Name, due, func(ctx context.Context, m message.Message[store.SubscriptionID]) error {
			_, err := p.serve(ctx, m.Payload, func(done int) bool { return done < turnLength && !p.paused.Load() })
			return err
		}).Concurrency(p.config.Concurrency).Unordered().Redeliver(),
	}
}

// Run applies events until ctx is done, and then drains. A handler's failure does not
// end it. The error is that of [pipeline.Pipeline.Wait].
func (p *Projection) Run(ctx context.Context) error {
	p.mu.Lock()
	if p.pipeline != nil {
		p.mu.Unlock()
		return fmt.Errorf("projection %q is running already", p.config.Name)
	}
	started := pipeline.Start(ctx, p.topology, p.config.Pipeline)
	if p.pipeline = started; p.paused.Load() {
		started.Pause()
	}
	p.mu.Unlock()

	err := started.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pipeline = nil
	return err
}

// Step applies the events of the subscriptions that are due now, one at a time, and returns
// how many it has applied and what has failed. It is for tests, and needs no [Projection.Run].
// A subscription that becomes due meanwhile, as in a cascade, is left for the next step.
func (p *Projection) Step(ctx context.Context) (applied int, err error) {
	if store.Tx(ctx) != nil {
		return 0, errors.New("a step makes its own transactions, but the context carries one")
	}
	due, err := p.store.DueSubscriptions(ctx, p.config.Name, time.Now(), math.MaxInt32)
	errs := []error{err}
	for _, s := range due {
		n, err := p.serve(ctx, s.SubscriptionID, func(int) bool { return true })
		if applied, errs = applied+n, append(errs, err); err != nil && ctx.Err() != nil {
			break
		}
	}
	return applied, errors.Join(errs...)
}

// Pause keeps this instance from beginning any more transactions until [Projection.Resume].
// It may come before Run, and does not affect [Projection.Step].
func (p *Projection) Pause() { p.setPaused(true, (*pipeline.Pipeline).Pause) }

// Resume ends a pause.
func (p *Projection) Resume() {
	p.setPaused(false, (*pipeline.Pipeline).Resume)
	p.bus.Wake()
}

func (p *Projection) setPaused(paused bool, tell func(*pipeline.Pipeline)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.paused.Store(paused); p.pipeline != nil {
		tell(p.pipeline)
	}
}

// Health examines the projection's pipeline. A subscription that fails does not
// show in it: see [Projection.Status].
func (p *Projection) Health() pipeline.Health {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pipeline == nil {
		return pipeline.Health{Paused: p.paused.Load(), Reason: fmt.Sprintf("projection %q is not running", p.config.Name)}
	}
	return p.pipeline.Health()
}
