package event

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/engine"
	"github.com/braid-go/braid/internal/panics"
	"github.com/braid-go/braid/message"
)

// decoder returns the stage that turns records into events. It passes over those that are
// for others, unless every one is owed a handler.
func (b *Bus) decoder(owed bool) func(context.Context, message.Message[[]byte], message.Emitter[Dispatch]) error {
	return func(ctx context.Context, m message.Message[[]byte], out message.Emitter[Dispatch]) (err error) {
		r, _ := m.Record()
		p := new(Publication)
		if p.event.Attributes, err = attributes(r); err != nil {
			return ack.Permanent(err)
		}
		if consumers := header(r.Headers, headerConsumers); !owed && consumers != "" {
			p.receipt = slices.Contains(strings.Split(consumers, ","), b.config.Service)
		}
		if p.receipt {
			if err := b.promiseReceipt(ctx, m.Envelope, p); err != nil {
				return err
			}
		}
		if p.kind = b.byName[p.event.Type]; p.kind == nil || len(*p.kind.handlers.Load()) == 0 {
			if owed || p.receipt {
				return p.failure(p.unhandled())
			}
			return nil
		}
		if p.event.Payload, err = p.kind.decode(ctx, r); ack.IsUnavailable(err) {
			return err
		} else if err != nil {
			return p.failure(ack.Permanent(err))
		}
		p.optional = !owed && !p.receipt
		return out.Emit(ctx, message.WithPayload(m, p.call(nil)))
	}
}

func (p *Publication) unhandled() error {
	return ack.Permanent(fmt.Errorf("%w for event %q", ErrNoHandler, p.event.Type))
}

// failure lets the consumer go on, if the publisher will hear of the error and try again.
func (p *Publication) failure(err error) error {
	if p.receipt && err != nil {
		return engine.Excuse(err)
	}
	return err
}

// withoutStage returns the cause of a stage's failure.
func withoutStage(err error) error {
	if failure, ok := errors.AsType[*ack.StageError](err); ok {
		return failure.Err
	}
	return err
}

func dispatch(_ context.Context, c Dispatch) ([]Dispatch, error) {
	p := c.parcel
	handlers := *p.kind.handlers.Load()
	if len(handlers) == 0 && !p.optional {
		return nil, p.failure(p.unhandled())
	}
	calls := p.oneCall[:0]
	for _, h := range handlers {
		calls = append(calls, p.call(h))
	}
	return calls, nil
}

// identity is what makes two calls the same. IDs are unique only within their source.
func (c Dispatch) identity() string { return c.handler.name + "\x00" + c.Source + "\x00" + c.ID }

func (c Dispatch) orderKey() string { return cmp.Or(c.Key, c.ID) }

type handleFunc = func(context.Context, message.Message[Dispatch]) error

func (b *Bus) handler(inStore bool) handleFunc {
	return func(ctx context.Context, m message.Message[Dispatch]) error { return b.handle(ctx, m, inStore) }
}

// handle makes one attempt of one handler.
func (b *Bus) handle(ctx context.Context, m message.Message[Dispatch], inStore bool) (err error) {
	c := m.Payload
	b.handling.Lock()
	current := &cause{Context: ctx, bus: b, call: c, envelope: m.Envelope}
	defer func() {
		current.end()
		b.handling.Unlock()
		if c.parcel.receipt {
			if value := recover(); value != nil {
				err = panics.Error(value)
			}
		}
		if err != nil {
			err = c.parcel.failure(fmt.Errorf("handler %q of event %q %s: %w", c.handler.name, c.Type, c.ID, err))
		}
	}()
	if ctx = current; b.config.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, b.config.Timeout)
		defer cancel()
	}
	if !inStore {
		return c.handler.call(ctx, c.Event)
	}
	return b.Transact(ctx, func(ctx context.Context) error {
		if first, err := b.config.Store.Mark(ctx, c.handler.name, b.markID(c), time.Now()); err != nil || !first {
			return err
		}
		return c.handler.call(ctx, c.Event)
	})
}

// markID is the ID of an event of this service, by which the clean-up spares the marks of an
// unfinished delivery. For any other it fits the source and the ID into a store's limit.
func (b *Bus) markID(c Dispatch) string {
	if c.Source == b.config.Service {
		return c.ID
	}
	return uuid.NewSHA1(uuid.Nil, []byte(c.Source+"\x00"+c.ID)).String()
}

// maxDepth ends a cycle of handlers that publish each other's events.
const maxDepth = 1000

// cause is a handler's context, through which Publish finds the event in hand.
type cause struct {
	context.Context
	bus      *Bus
	call     Dispatch
	envelope message.Envelope

	mu    sync.Mutex
	ended bool
}

type causeKey struct{ bus *Bus }

func (c *cause) Value(key any) any {
	if key == (causeKey{c.bus}) {
		return c
	}
	return c.Context.Value(key)
}

func (c *cause) end() {
	c.mu.Lock()
	c.ended = true
	c.mu.Unlock()
}

// adopt sends p along the internal route, and has the event in hand wait for it. It
// reports false if there is no such event, or its handler has returned.
func (c *cause) adopt(ctx context.Context, p *Publication) (bool, error) {
	if c == nil {
		return false, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return false, nil
	}
	parent := c.call.parcel
	if p.depth = parent.depth + 1; p.depth > maxDepth {
		return true, ack.Permanent(fmt.Errorf("handlers have published %d events in a row, each from the last", maxDepth))
	}
	sent, err := c.bus.nested.Submit(ctx, message.New(p.call(nil)))
	if err != nil {
		return true, err
	}
	share := message.Message[Dispatch]{Envelope: c.envelope}.StageAck()
	sent.OnSettled(func(o ack.Outcome) {
		if o.OK() {
			share.Ack()
		} else {
			share.Nack(parent.failure(withoutStage(o.Err)))
		}
	})
	return true, nil
}
