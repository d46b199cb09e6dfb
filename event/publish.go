package event

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/event/internal/inside"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/uuid7"
	"github.com/braid-go/braid/message"
)

// Result says what became of a published event.
type Result struct {
	// ID and Version are the event's.
	ID      string
	Version int64
	// Routes has an element for each of its routes.
	Routes []RouteResult
}

// RouteResult says what became of an event on one route.
type RouteResult struct {
	Route string
	// Queued is set if the event will go later: from the outbox, or after the handler that published it.
	Queued bool
	// Err is nil if it is queued, the broker has confirmed it, or all its handlers have succeeded.
	Err error
}

// Publication is an event on its way. See [Bus.Submit].
type Publication struct {
	event  Event[any]
	kind   *kind
	routes []string
	body   []byte
	sends  []send // one for each route, or none if the event is in the outbox

	depth    int32 // how many handlers in a row have led to it
	optional bool  // it need not have a handler
	receipt  bool  // a failure goes to the publisher, who will send the event again

	// These spare most events two allocations.
	oneSend [1]send
	oneCall [1]Dispatch
}

// send is a direct send. One with neither an envelope nor an error is queued.
type send struct {
	envelope message.Envelope
	err      error
}

// Publish publishes an event, which is a value of a registered type, and waits for its
// routes. The error is that of any route that has failed; the others may have succeeded.
// If ctx is done first, the event may still arrive.
//
// An event that is Sent or Handled is only stored, and the relay does the rest. So is any
// event if ctx carries a transaction, and a rollback then publishes nothing.
//
// With a handler's context, Publish does not wait for the internal route. The event in
// hand waits in its stead, and fails if the new one does.
func (b *Bus) Publish(ctx context.Context, event any, options ...Option) (Result, error) {
	p, err := b.Submit(ctx, event, options...)
	if err != nil {
		return Result{}, err
	}
	return p.Wait(ctx)
}

// Submit is like [Bus.Publish], but returns once the event is stored or on its way. Its error
// means that the event went nowhere, unless it says that a commit may have taken effect: give the
// event an ID to publish it again safely. The events that one goroutine submits stay in order.
// Handlers on the internal route share the value, so do not modify what it points to.
// A route that fails is logged, whether or not anyone waits for it.
func (b *Bus) Submit(ctx context.Context, event any, options ...Option) (*Publication, error) {
	k := b.byGoType[reflect.TypeOf(event)]
	if k == nil {
		return nil, ack.Permanent(fmt.Errorf("%T is not an event: add it to Config.Types", event))
	}
	p := &Publication{kind: k, routes: k.routes}
	p.event.Payload = event
	cause, _ := ctx.Value(causeKey{b}).(*cause)
	err := b.prepare(ctx, p, cause, options)
	if err == nil {
		err = b.launch(ctx, p, cause)
	}
	if err != nil {
		return nil, fmt.Errorf("publish %q: %w", k.name, err)
	}
	return p, nil
}

// prepare sets and checks the attributes.
func (b *Bus) prepare(ctx context.Context, p *Publication, cause *cause, options []Option) error {
	e, k := &p.event, p.kind
	e.Source, e.Type, e.Time = b.config.Service, k.name, time.Now()
	e.ID = uuid7.At(e.Time)
	if k.key != nil {
		e.Key = k.key(e.Payload)
	}
	if cause != nil {
		e.ProcessID = cause.call.ProcessID
	}
	for _, option := range options {
		option(p)
	}
	for _, before := range b.config.BeforePublish {
		if err := before(ctx, e); err != nil {
			return err
		}
	}
	var err error
	if len(options)+len(b.config.BeforePublish) == 0 {
		err = store.CheckName("the key", e.Key)
	} else if e.Type, e.Version = k.name, 0; reflect.TypeOf(e.Payload) != k.goType {
		err = errors.New("BeforePublish has changed the payload's type")
	} else {
		err = errors.Join(e.check(), b.checkRoutes(k, p.routes))
	}
	if err == nil && k.versioned && e.Key == "" {
		err = errors.New("a versioned event needs a key")
	}
	if err == nil && len(p.routes) == 0 && !k.stored() {
		err = errors.New("it has no route")
	}
	return ack.Permanent(err)
}

// launch stores the event if it must be, and begins its direct sends.
func (b *Bus) launch(ctx context.Context, p *Publication, cause *cause) (err error) {
	queued := p.kind.guarantee >= Sent || store.Tx(ctx) != nil
	stored := queued || p.kind.stored()
	var r message.Record
	if stored || slices.ContainsFunc(p.routes, isExternal) {
		if r, err = b.serialize(ctx, p, stored, queued); err != nil || queued {
			return err
		}
	}
	p.sends = p.oneSend[:0]
	begun := stored
	for _, route := range p.routes {
		var s send
		if m := message.New(p.call(nil)); route != Internal {
			s.envelope, s.err = b.inlets[route].Submit(ctx, m.WithTarget(message.Target{Key: r.Key, Headers: r.Headers}))
		} else if taken, err := cause.adopt(ctx, p); taken {
			s.err = err
		} else {
			s.envelope, s.err = b.inlets[Internal].Submit(ctx, m)
		}
		p.sends, begun, err = append(p.sends, s), begun || s.err == nil, s.err
	}
	if begun {
		return nil
	}
	return err
}

// serialize returns the event's record, and stores it if it is to be.
func (b *Bus) serialize(ctx context.Context, p *Publication, stored, queued bool) (r message.Record, err error) {
	if p.body, err = p.encode(ctx); err != nil {
		return r, err
	}
	if !stored {
		return b.record(ctx, &p.event.Attributes, p.kind, p.body)
	}
	err = b.Transact(ctx, func(ctx context.Context) (err error) {
		r, err = b.save(ctx, p, queued)
		return err
	})
	return r, err
}

func isExternal(route string) bool { return route != Internal }

func (p *Publication) call(h *Handler) Dispatch { return Dispatch{&p.event, p, h} }

// save stores the event, with its deliveries if it is queued. The lock on its key, which
// Append takes if LockKey has not, makes the order of the key's deliveries and versions that of the commits.
func (b *Bus) save(ctx context.Context, p *Publication, queued bool) (r message.Record, err error) {
	e, k, now := &p.event, p.kind, time.Now()
	if k.versioned {
		if e.Version, err = b.config.Store.LockKey(ctx, e.Key, 1, now); err != nil {
			return r, err
		}
	}
	if r, err = b.record(ctx, &e.Attributes, k, p.body); err != nil {
		return r, b.giveBack(ctx, p, err)
	}
	stored := store.Event{ID: e.ID, Type: e.Type, Key: e.Key, Version: e.Version, Stored: now, Record: pack(r, k.guarantee == Handled)}
	if queued && len(p.routes) > 0 {
		if stored.Routes = slices.Clone(p.routes); slices.ContainsFunc(p.routes, isExternal) {
			stored.Consumers = k.consumers
		}
	}
	if stored.Routes != nil || k.versioned {
		inside.NoteWork(ctx)
	}
	if err = b.config.Store.Append(ctx, stored); errors.Is(err, store.ErrExists) {
		err = b.giveBack(ctx, p, err)
	}
	return r, err
}

// giveBack undoes the version of an event that is refused, since the transaction may still
// commit, and a projection takes a missing version for a lost event. It is not for a failure
// of the database, which may have ended the transaction.
func (b *Bus) giveBack(ctx context.Context, p *Publication, refusal error) error {
	if p.kind.versioned {
		if _, err := b.config.Store.LockKey(ctx, p.event.Key, -1, time.Now()); err != nil {
			return err
		}
	}
	return refusal
}

// ID returns the event's ID.
func (p *Publication) ID() string { return p.event.ID }

// Wait waits for the event's routes, and returns what [Bus.Publish] does.
func (p *Publication) Wait(ctx context.Context) (Result, error) {
	result := Result{ID: p.event.ID, Version: p.event.Version, Routes: make([]RouteResult, len(p.routes))}
	var errs []error
	for i, route := range p.routes {
		var s send
		if len(p.sends) > 0 {
			s = p.sends[i]
		}
		queued := s.envelope == message.Envelope{} && s.err == nil
		if !queued && s.err == nil {
			var outcome ack.Outcome
			if outcome, s.err = s.envelope.Wait(ctx); s.err == nil {
				s.err = outcome.Err
			}
		}
		if result.Routes[i] = (RouteResult{route, queued, s.err}); s.err != nil {
			errs = append(errs, fmt.Errorf("publish %q on route %q: %w", p.event.Type, route, s.err))
		}
	}
	return result, errors.Join(errs...)
}
