package projection

import (
	"cmp"
	"errors"
	"time"

	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Config configures a [Projection]. It needs Name and Handlers.
type Config struct {
	// Name identifies the projection's subscriptions in the store, so it must never change.
	Name string
	// Handlers has one for each type of event that a subscription takes.
	Handlers []Handler

	// Concurrency is how many subscribers are served at once. The default is 1.
	Concurrency int
	// Timeout limits each call of a handler, through its context. Zero means no limit.
	Timeout time.Duration
	// Poll is how often to look for due subscriptions when nothing wakes the projection.
	// The default is 100 ms.
	Poll time.Duration
	// Postpone is how long a subscription waits after [ErrNotNow]. The default is 1 s.
	Postpone time.Duration
	// Retry is how long a subscription waits after each failure: by default from 100 ms,
	// doubling up to 10 s. Its Attempts must be zero, since no event is ever given up.
	Retry topology.Backoff

	// Interceptors instrument the stages "due:" and "project:", each followed by Name.
	// The payload of the second is a [store.SubscriptionID].
	Interceptors []topology.Interceptor
	// Pipeline is the settings of the projection's pipeline, whose logger is told of failures.
	Pipeline pipeline.Config
}

func (c Config) withDefaults() Config {
	c.Concurrency = cmp.Or(c.Concurrency, 1)
	c.Poll, c.Postpone = cmp.Or(c.Poll, 100*time.Millisecond), cmp.Or(c.Postpone, time.Second)
	return c
}

func (c Config) check() error {
	errs := []error{checkName("Config.Name", c.Name)}
	add := func(broken bool, fault string) {
		if broken {
			errs = append(errs, errors.New(fault))
		}
	}
	add(len(c.Handlers) == 0, "Config.Handlers is empty")
	add(c.Concurrency < 0 || min(c.Timeout, c.Poll, c.Postpone, c.Retry.Initial, c.Retry.Max) < 0,
		"a setting is negative: leave it zero for the default")
	add(c.Retry.Attempts != 0, "Retry.Attempts is set, but a projection never gives up an event: leave it zero")
	add(c.Retry.Factor != 0 && !(c.Retry.Factor >= 1), "Retry needs a Factor of at least 1")
	return errors.Join(errs...)
}

func checkName(what, name string) error {
	if name == "" {
		return errors.New(what + " is empty")
	}
	return store.CheckName(what, name)
}
