package event

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/braid-go/braid/event/store"
)

// ErrNoHandler reports an event that this service was to handle, and has no handler for.
var ErrNoHandler = errors.New("there is no handler")

// Handler is a named function that takes events of one type. It is also a [HandlerSet].
type Handler struct {
	name   string
	goType reflect.Type
	call   func(context.Context, *Event[any]) error
}

// On returns a handler that takes the payload. Its name identifies it in errors and for
// deduplication, so keep it stable. Errors marked by package ack work as in any stage.
func On[T any](name string, f func(context.Context, T) error) Handler {
	return Handler{name, reflect.TypeFor[T](), func(ctx context.Context, e *Event[any]) error { return f(ctx, e.Payload.(T)) }}
}

// OnEvent is like [On] for a function that takes the attributes too.
func OnEvent[T any](name string, f func(context.Context, Event[T]) error) Handler {
	return Handler{name, reflect.TypeFor[T](), func(ctx context.Context, e *Event[any]) error {
		return f(ctx, Event[T]{e.Attributes, e.Payload.(T)})
	}}
}

// HandlerSet is an object that has handlers.
type HandlerSet interface {
	// Handlers returns them. It is called once for each subscription.
	Handlers() []Handler
}

// Handlers returns h alone.
func (h Handler) Handlers() []Handler { return []Handler{h} }

// Subscribe adds handlers, all or none, also while the bus runs. An event goes to those that
// its type has when it is dispatched, so one may still be called just after unsubscribe.
//
// An input's event whose type has no handler is passed over, unless it wants a receipt.
// So subscribe before [Bus.Run] to miss none.
func (b *Bus) Subscribe(sets ...HandlerSet) (unsubscribe func(), err error) {
	var added []*Handler
	for _, s := range sets {
		for _, h := range s.Handlers() {
			added = append(added, &h)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	next := map[*kind][]*Handler{}
	for _, h := range added {
		k := b.byGoType[h.goType]
		if k == nil {
			return nil, fmt.Errorf("handler %q takes %v, which is not an event: add it to Config.Types", h.name, h.goType)
		}
		if next[k] == nil {
			next[k] = slices.Clone(*k.handlers.Load())
		}
		if h.name == "" || slices.ContainsFunc(next[k], func(other *Handler) bool { return other.name == h.name }) {
			return nil, fmt.Errorf("each handler of event %q needs a name of its own, which %q is not", k.name, h.name)
		}
		if err := store.CheckName("a handler's name", h.name); err != nil {
			return nil, err
		}
		next[k] = append(next[k], h)
	}
	for k, handlers := range next {
		k.handlers.Store(&handlers)
	}
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		for k := range next {
			k.handlers.Store(new(slices.DeleteFunc(slices.Clone(*k.handlers.Load()), func(h *Handler) bool { return slices.Contains(added, h) })))
		}
	}, nil
}

// Handlers returns the names of the handlers of each registered type, by the type's name and
// in the order of their subscription. A type that has none is listed too.
func (b *Bus) Handlers() map[string][]string {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := make(map[string][]string, len(b.byName))
	for name, k := range b.byName {
		all[name] = nil
		for _, h := range *k.handlers.Load() {
			all[name] = append(all[name], h.name)
		}
	}
	return all
}
