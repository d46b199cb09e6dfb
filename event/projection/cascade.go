package projection

import (
	"slices"
	"sync"

	"github.com/braid-go/braid/event"
)

// running lets a cascade pass from one projection to another without waiting for a poll.
var running = registry{byBus: map[*event.Bus][]*Projection{}}

// registry is the projections that run in this process.
type registry struct {
	mu    sync.RWMutex
	byBus map[*event.Bus][]*Projection
}

func (r *registry) add(p *Projection) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byBus[p.bus] = append(r.byBus[p.bus], p)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		all := r.byBus[p.bus]
		i := slices.Index(all, p)
		if r.byBus[p.bus] = slices.Delete(all, i, i+1); len(all) == 1 {
			delete(r.byBus, p.bus)
		}
	}
}

// wake wakes the projections of a bus on which a handler may have published.
func (r *registry) wake(bus *event.Bus) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, p := range r.byBus[bus] {
		p.Wake()
	}
}
