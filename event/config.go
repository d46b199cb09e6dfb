package event

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Config configures a [Bus]. It needs Service and Types.
type Config struct {
	// Service names this service, the same on all its instances. Receipts are addressed by it.
	Service string
	// Types are the events that the bus publishes or handles. It decodes no other.
	Types []AnyType
	// Routes are the external routes, by name. Stored events refer to the names.
	Routes map[string]connector.Sink
	// Inputs are where events and receipts come from, by name. The instances of a service
	// share an input's events, unless its source has EveryInstance set.
	Inputs map[string]connector.Source
	// Receipts is the route on which this service sends receipts, if it is a consumer of
	// events that are Handled. The publisher has it among its Inputs.
	Receipts string
	// Store keeps the events that need it. A service has its own tables.
	Store store.Store

	// Concurrency is how many handlers run at once. The default is 1. The events of
	// an input that have the same key are handled one at a time, in order.
	Concurrency int
	// InFlight is how many direct events on the internal route may be waiting for their handlers or
	// in them. A publisher then waits for room, unless it is a handler. The default is 4,096.
	InFlight int
	// Timeout limits each call of a handler, through its context. Zero means no limit.
	Timeout time.Duration
	// Retry is the schedule on which a handler that fails is called again, and a direct
	// send is repeated. The default is three attempts. Deliveries from the outbox go by
	// [Outbox.Retry] instead.
	Retry topology.Backoff
	// DeadLetter takes the records of Inputs that cannot be decoded or handled. Without
	// it such a record stops the bus, uncommitted, unless a receipt reports the failure.
	DeadLetter connector.Sink
	// Deduplicate keeps a handler from seeing again an event on which it has succeeded.
	Deduplicate Deduplication

	// Outbox tunes the relay and the clean-up.
	Outbox Outbox
	// MaxBytes is the size above which an event is refused, if it is to be stored or sent
	// to a broker. The default is 1,000,000, which Kafka takes by default.
	MaxBytes int

	// BeforePublish are called in turn on the publisher's goroutine, also in a transaction.
	// They may change the attributes, but for Type and Version. An error refuses the event.
	BeforePublish []func(context.Context, *Event[any]) error
	// Interceptors instrument the stages that send and handle. Their payload is a [Dispatch],
	// or before it is decoded, []byte, or on its way from the outbox to a broker, an [Encoded].
	Interceptors []topology.Interceptor
	// Propagator writes the publisher's trace into an event. The default is W3C Trace Context.
	Propagator propagation.TextMapPropagator
	// Pipeline is the settings of the bus's pipelines.
	Pipeline pipeline.Config
}

// Deduplication says where successes are remembered. The zero value remembers none.
type Deduplication struct {
	// InStore runs each handler in a transaction of the store, which also notes the success.
	// What the handler writes or publishes in that transaction takes effect exactly once.
	// The note is kept for [Outbox.Retention], and while the event is in this service's outbox.
	// An input that every instance reads is exempt.
	InStore bool
	// InMemory remembers the successes of this instance on each input, if its TTL is set.
	InMemory topology.Deduplication
}

// Outbox tunes the relay and the clean-up. The zero value is ready for production.
type Outbox struct {
	// Poll is how often the relay looks for deliveries when nothing wakes it. The default is 100 ms.
	Poll time.Duration
	// Wakeups lets a commit on this instance wake the relay of another.
	Wakeups store.Wakeups
	// Lease is how long a route waits for an instance that has died. The default is 5 s.
	Lease time.Duration
	// Retry is the schedule on which a delivery that has failed is tried again, and how
	// many attempts a Handled event has. The default is five, from 1 s up to a minute apart.
	Retry topology.Backoff
	// ReceiptTimeout is how long a Handled event first waits for its receipts. It doubles
	// with each attempt, up to 64 times as long. The default is 30 s.
	ReceiptTimeout time.Duration
	// Retention is how long an event that nothing awaits is kept. The default is seven
	// days, and a negative value keeps all.
	Retention time.Duration
}

func (c Config) withDefaults() Config {
	c.Routes, c.Inputs = maps.Clone(c.Routes), maps.Clone(c.Inputs)
	c.Concurrency, c.MaxBytes = cmp.Or(c.Concurrency, 1), cmp.Or(c.MaxBytes, 1_000_000)
	c.InFlight = cmp.Or(c.InFlight, 4096)
	c.Pipeline.Logger = cmp.Or(c.Pipeline.Logger, slog.Default())
	if c.Propagator == nil {
		c.Propagator = propagation.TraceContext{}
	}
	o := &c.Outbox
	o.Poll, o.Lease = cmp.Or(o.Poll, 100*time.Millisecond), cmp.Or(o.Lease, 5*time.Second)
	o.ReceiptTimeout, o.Retention = cmp.Or(o.ReceiptTimeout, 30*time.Second), cmp.Or(o.Retention, 7*24*time.Hour)
	o.Retry.Attempts, o.Retry.Initial = cmp.Or(o.Retry.Attempts, 5), cmp.Or(o.Retry.Initial, time.Second)
	o.Retry.Max = cmp.Or(o.Retry.Max, max(time.Minute, o.Retry.Initial))
	return c
}

func (c Config) check() error {
	errs := []error{checkName("Config.Service", c.Service)}
	add := func(broken bool, format string, args ...any) {
		if broken {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	for name, sink := range c.Routes {
		errs = append(errs, checkName("a route's name", name))
		add(name == Internal, "the name of route %q is reserved", name)
		add(sink == nil, "route %q has no sink", name)
	}
	for name, source := range c.Inputs {
		add(source == nil, "input %q has no source", name)
	}
	o := c.Outbox
	add(c.Receipts != "" && c.Routes[c.Receipts] == nil, "Config.Receipts names route %q, which Config.Routes lacks", c.Receipts)
	add(c.Deduplicate.InStore && c.Store == nil, "Deduplicate.InStore needs Config.Store")
	add(min(c.Concurrency, c.InFlight, c.MaxBytes, o.Retry.Attempts) < 0 || min(c.Timeout, o.Poll, o.Lease, o.ReceiptTimeout, o.Retry.Initial, o.Retry.Max) < 0,
		"a setting is negative: leave it zero for the default")
	add(o.Retry.Factor != 0 && !(o.Retry.Factor >= 1), "Outbox.Retry.Factor must be at least 1")
	add(o.Poll*3 > o.Lease, "Outbox.Lease must be at least three times Outbox.Poll")
	return errors.Join(errs...)
}
