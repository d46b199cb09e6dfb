package projection

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/braid-go/braid/event"
)

// ErrNotNow is what a handler returns, or wraps, if its subscriber cannot take the event
// yet, as in the middle of a saga. The transaction is rolled back, and the event is offered
// again after [Config.Postpone]. That is no failure, and is not logged.
var ErrNotNow = errors.New("not now")

// Handler applies the events of one type. Make it with [On].
type Handler struct {
	goType reflect.Type
	call   func(ctx context.Context, subscriber string, e event.Event[any]) error
}

// On returns the handler for events of type T, which must be registered as Versioned.
//
// The context of f carries the transaction that advances the subscription. Whatever f
// writes, publishes, subscribes or unsubscribes with it is rolled back if f fails.
func On[T any](f func(ctx context.Context, subscriber string, e event.Event[T]) error) Handler {
	if f == nil {
		return Handler{}
	}
	return Handler{reflect.TypeFor[T](), func(ctx context.Context, subscriber string, e event.Event[any]) error {
		return f(ctx, subscriber, event.Event[T]{Attributes: e.Attributes, Payload: e.Payload.(T)})
	}}
}

func (p *Projection) versionedName(t reflect.Type) (string, error) {
	name, versioned := p.inside.Type(t)
	switch {
	case name == "":
		return "", fmt.Errorf("%v is not an event: add it to the bus's Config.Types", t)
	case !versioned:
		return "", fmt.Errorf("event %q has no versions: set Versioned in its type", name)
	}
	return name, nil
}

// byTypeName indexes handlers by the name of their event.
func (p *Projection) byTypeName(handlers []Handler) (map[string]Handler, error) {
	index := map[string]Handler{}
	var errs []error
	for i, h := range handlers {
		if h.call == nil {
			errs = append(errs, fmt.Errorf("Config.Handlers[%d] has no function: make it with On", i))
			continue
		}
		name, err := p.versionedName(h.goType)
		if _, taken := index[name]; taken && err == nil {
			err = fmt.Errorf("event %q has two handlers", name)
		}
		index[name], errs = h, append(errs, err)
	}
	return index, errors.Join(errs...)
}
