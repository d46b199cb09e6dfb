package event

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/event/internal/inside"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/topology"
)

// Bus publishes events and calls their handlers. It is safe for concurrent use.
type Bus struct {
	config   Config
	byName   map[string]*kind
	byGoType map[reflect.Type]*kind

	inlets    map[string]topology.Inlet[Dispatch] // by route
	nested    topology.Inlet[Dispatch]            // for the internal events that handlers publish
	handling  *syncx.Lock                         // has Concurrency places
	wakeups   []syncx.Bell                        // of the relays
	woken     syncx.Signal
	succeeded successes
	notify    syncx.Bell // asks for other instances to be woken
	parts     [phases][]*part

	nextReceipt atomic.Pointer[time.Time] // while their route has no room, when to try it again

	mu     sync.Mutex // for subscribing, and for the parts' pipelines
	run    *run       // nil unless it runs
	paused bool
}

// NewBus returns a bus, or every fault in its configuration. It does no I/O.
func NewBus(config Config) (*Bus, error) {
	b := &Bus{
		config: config.withDefaults(), byName: map[string]*kind{}, byGoType: map[reflect.Type]*kind{},
		inlets: map[string]topology.Inlet[Dispatch]{}, notify: syncx.NewBell(),
	}
	errs := []error{b.config.check()}
	for i, t := range config.Types {
		if t == nil {
			errs = append(errs, fmt.Errorf("element %d of Config.Types is nil", i))
			continue
		}
		k := t.register()
		if b.byName[k.name] != nil || b.byGoType[k.goType] != nil {
			errs = append(errs, fmt.Errorf("type %v, or its name %q, is registered twice", k.goType, k.name))
		}
		b.byName[k.name], b.byGoType[k.goType] = k, k
		errs = append(errs, k.check(b))
	}
	err := errors.Join(errs...)
	if err == nil {
		b.handling = syncx.NewLimit(b.config.Concurrency)
		err = b.build()
	}
	if err != nil {
		return nil, fmt.Errorf("event bus: %w", err)
	}
	return b, nil
}

func (b *Bus) build() error {
	var errs []error
	declare := func(phase int, name string, stages []topology.AnyStage) *part {
		t, err := topology.New(stages...)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
		p := &part{name: name, topology: t}
		b.parts[phase] = append(b.parts[phase], p)
		return p
	}
	instrument := func(p *part) *part {
		if p.topology != nil {
			p.topology = p.topology.Intercept(b.config.Interceptors...)
		}
		return p
	}
	instrument(declare(handlingPhase, "internal route", b.internalStages()))
	instrument(declare(nestedPhase, "events of handlers", b.nestedStages()))
	for _, name := range slices.Sorted(maps.Keys(b.config.Inputs)) {
		instrument(declare(handlingPhase, "input "+name, b.inputStages(name))).input = true
	}
	for _, name := range slices.Sorted(maps.Keys(b.config.Routes)) {
		instrument(declare(sendingPhase, "route "+name, b.routeStages(name)))
		if b.config.Store != nil {
			instrument(declare(sendingPhase, "relay of route "+name, b.relayStages(name))).relay = true
		}
	}
	if b.config.Store != nil {
		instrument(declare(handlingPhase, "internal relay", b.internalRelayStages())).relay = true
		if chores := b.chores(); len(chores) > 0 {
			declare(handlingPhase, "chores", chores).optional = true
		}
	}
	return errors.Join(errs...)
}

var errNoStore = errors.New("the event bus has no store: set Config.Store")

// Transact calls f in a transaction of the store, commits that if f returns nil, and wakes
// the relay. What f publishes with the context that it is given is part of the transaction.
// If the connection is lost during the commit, the error says that it may have taken effect.
func (b *Bus) Transact(ctx context.Context, f func(context.Context) error) error {
	if b.config.Store == nil {
		return errNoStore
	}
	if store.Tx(ctx) != nil {
		return b.config.Store.Transact(ctx, f)
	}
	ctx, queued := inside.WatchWork(ctx)
	err := b.config.Store.Transact(ctx, f)
	if err == nil && queued.Load() {
		b.Wake()
	}
	return err
}

// Wake has the relay and the projections look for work now, and not at their next poll.
// Call it after committing a transaction of your own. It does not block.
func (b *Bus) Wake() {
	b.wakeRelays()
	b.notify.Ring()
}

func (b *Bus) wakeRelays() {
	b.woken.Fire()
	for _, relay := range b.wakeups {
		relay.Ring()
	}
}
