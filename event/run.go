package event

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// The parts of a phase can still use those of later phases while they drain.
const (
	handlingPhase = iota
	nestedPhase
	sendingPhase
	phases
)

// part is one of the bus's pipelines. Each input and route has its own, so that the outage of one spares the others.
type part struct {
	name     string
	topology *topology.Topology
	optional bool // the bus is ready without it
	input    bool // a pause pauses it
	// A pause stops a relay, which would otherwise keep rows that are sent or discarded meanwhile.
	relay bool

	pipeline *pipeline.Pipeline // nil once a pause has stopped it
	resting  bool               // a pause has stopped it, or is doing so
	finished bool               // its input was finite, and has ended
}

// run is one call of Run. Once its context is done, no part is started or changes its pipeline.
type run struct {
	ctx      context.Context
	end      context.CancelFunc
	watchers sync.WaitGroup
}

// Run relays and handles events until ctx is done or something fails, and then drains.
// The error is that of [pipeline.Pipeline.Wait]. Direct sends wait for Run to begin, but
// a process that only writes to the outbox need not call it.
func (b *Bus) Run(ctx context.Context) error {
	r := new(run)
	r.ctx, r.end = context.WithCancel(ctx)
	defer r.end()
	b.mu.Lock()
	if b.run != nil {
		b.mu.Unlock()
		return errors.New("the event bus is running already")
	}
	b.run = r
	for _, parts := range slices.Backward(b.parts[:]) {
		for _, p := range parts {
			b.start(p)
		}
	}
	b.mu.Unlock()
	log := b.config.Pipeline.Logger.With("service", b.config.Service)
	log.InfoContext(ctx, "event bus started", "types", slices.Sorted(maps.Keys(b.byName)), "routes", slices.Sorted(maps.Keys(b.config.Routes)),
		"inputs", slices.Sorted(maps.Keys(b.config.Inputs)), "handlers", b.Handlers())

	<-r.ctx.Done()
	err := b.drain()
	r.watchers.Wait()
	log.InfoContext(ctx, "event bus stopped", "failed", err != nil)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.run = nil
	return err
}

// start runs a part, as far as a pause allows. The caller holds the lock.
func (b *Bus) start(p *part) {
	if p.pipeline, p.finished, p.resting = nil, false, p.relay && b.paused; p.resting {
		return
	}
	r := b.run
	started := pipeline.Start(context.WithoutCancel(r.ctx), p.topology, b.config.Pipeline)
	if p.pipeline = started; p.input && b.paused {
		started.Pause()
	}
	r.watchers.Go(func() {
		err := started.Wait()
		b.mu.Lock()
		again := p.resting && r.ctx.Err() == nil
		if again {
			b.start(p)
		} else if err != nil {
			r.end()
		} else {
			p.finished = r.ctx.Err() == nil
		}
		b.mu.Unlock()
		if again && err != nil {
			b.config.Pipeline.Logger.Warn("a pause has cut deliveries short, which will be sent again", "error", fmt.Errorf("%s: %w", p.name, err))
		}
	})
}

// drain stops the parts, a phase at a time.
func (b *Bus) drain() error {
	var errs []error
	for _, parts := range b.parts {
		b.mu.Lock()
		parts = slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return p.pipeline == nil })
		b.mu.Unlock()
		for _, p := range parts {
			p.pipeline.Stop()
		}
		for _, p := range parts {
			if err := p.pipeline.Wait(); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", p.name, err))
			}
		}
	}
	return errors.Join(errs...)
}

// Pause stops this instance's inputs and relays until [Bus.Resume]. It does not wait, and may come
// before Run. The events in flight finish. The inputs keep their partitions, and the relays give
// up their leases, so another instance that is not paused goes on with the outbox.
//
// Publishing goes on, and so do direct sends, the handlers of those, and projections.
func (b *Bus) Pause() { b.setPaused(true) }

// Resume ends a pause.
func (b *Bus) Resume() { b.setPaused(false) }

func (b *Bus) setPaused(paused bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.paused = paused; b.run == nil || b.run.ctx.Err() != nil {
		return
	}
	for _, p := range slices.Concat(b.parts[:]...) {
		switch {
		case p.input && paused:
			p.pipeline.Pause()
		case p.input:
			p.pipeline.Resume()
		case p.relay && p.pipeline == nil:
			b.start(p)
		case p.relay && paused:
			p.resting = true
			p.pipeline.Stop()
		}
	}
}

// gated is an input that opens only once Run has told its pipeline of a pause.
type gated struct {
	connector.Source
	bus *Bus
}

func (g gated) Open(ctx context.Context, feed connector.Feed) (connector.Reader, error) {
	g.bus.mu.Lock()
	source := g.Source
	g.bus.mu.Unlock()
	return source.Open(ctx, feed)
}

// Health examines the bus's pipelines. The bus is ready, or live, if they all are.
func (b *Bus) Health() pipeline.Health {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.run == nil {
		return pipeline.Health{Paused: b.paused, Reason: "the event bus is not running"}
	}
	all := pipeline.Health{Ready: true, Live: true, Paused: b.paused}
	for _, p := range slices.Concat(b.parts[:]...) {
		if p.optional || p.finished || p.resting {
			continue
		}
		h := p.pipeline.Health()
		if all.Live && !h.Live || all.Ready && all.Live && !h.Ready {
			all.Reason = p.name + ": " + h.Reason
		}
		all.Ready, all.Live = all.Ready && h.Ready, all.Live && h.Live
		if h.Oldest != nil && (all.Oldest == nil || h.Oldest.Age > all.Oldest.Age) {
			all.Oldest = h.Oldest
		}
	}
	return all
}
