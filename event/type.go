package event

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/codec/msgpack"
)

// Guarantee says how far the bus follows an event. In a transaction, every event has
// at least [Sent].
type Guarantee uint8

// The guarantees. Each but the first needs a store.
const (
	// None sends the event directly. A crash may lose it.
	None Guarantee = iota
	// Recorded stores the event, and then sends it as None does.
	Recorded
	// Sent stores the event, and the relay sends it until the broker has confirmed it,
	// or on the internal route, until all its handlers have succeeded. It never gives up.
	Sent
	// Handled is like Sent, but waits for a receipt of success from each of the type's
	// Consumers, and sends the event again for want of one. When its attempts have run out
	// it is parked for [Bus.Retry].
	Handled
)

// Internal is the route to the handlers of the publishing service.
const Internal = "internal"

// The formats that every type can be written and read in.
const (
	JSON        = "application/json"
	MessagePack = "application/msgpack"
)

// Type declares T an event. It needs a Name.
type Type[T any] struct {
	// Name identifies the type in stores and on brokers, so it must never change.
	Name string
	// Guarantee is None by default.
	Guarantee Guarantee
	// Routes are where its events go, unless the call says otherwise. The default is
	// [Internal], or for a versioned type, nowhere.
	Routes []string
	// Key returns the key within which events stay in order, such as the ID of the
	// entity that they are about. Events with no key have no order.
	Key func(T) string
	// Consumers are the services that owe a receipt. [Handled] needs them for an
	// external route, and allows one such route.
	Consumers []string
	// Versioned stores each event with the next version of its key, for projections.
	Versioned bool
	// Format is the content type that events are written in. The default is [JSON].
	// They are read in whichever format they name.
	Format string
	// Codecs adds formats, by content type. A codec is told the type's name as its topic.
	Codecs map[string]codec.Codec[T]
}

// AnyType is a [Type] of any event.
type AnyType interface{ register() *kind }

// kind is a registered type.
type kind struct {
	goType            reflect.Type
	name, format      string
	guarantee         Guarantee
	routes, consumers []string
	versioned         bool
	key               func(any) string
	formats           map[string]format
	handlers          atomic.Pointer[[]*Handler]
}

type format struct {
	encode func(context.Context, any) ([]byte, error)
	decode func(context.Context, []byte) (any, error)
}

func (t Type[T]) register() *kind {
	k := &kind{
		goType: reflect.TypeFor[T](), name: t.Name, format: cmp.Or(t.Format, JSON), guarantee: t.Guarantee,
		routes: slices.Clone(t.Routes), consumers: slices.Clone(t.Consumers), versioned: t.Versioned, formats: map[string]format{},
	}
	if len(k.routes) == 0 && !t.Versioned {
		k.routes = []string{Internal}
	}
	if t.Key != nil {
		k.key = func(payload any) string { return t.Key(payload.(T)) }
	}
	add := func(contentType string, c codec.Codec[T]) {
		k.formats[mediaType(contentType)] = format{
			func(ctx context.Context, payload any) ([]byte, error) { return c.Encode(ctx, t.Name, payload.(T)) },
			func(ctx context.Context, data []byte) (any, error) { return c.Decode(ctx, t.Name, data) },
		}
	}
	add(JSON, codec.JSON[T]())
	add(MessagePack, msgpack.New[T]())
	for contentType, c := range t.Codecs {
		if c != nil {
			add(contentType, c)
		}
	}
	k.handlers.Store(new([]*Handler))
	return k
}

// mediaType returns a content type in lower case and without its parameters.
func mediaType(contentType string) string {
	name, _, err := mime.ParseMediaType(contentType)
	if err != nil {
		return contentType
	}
	return name
}

func (k *kind) formatFor(contentType string) (format, error) {
	f, ok := k.formats[contentType]
	if !ok {
		f, ok = k.formats[mediaType(contentType)]
	}
	if !ok {
		return f, fmt.Errorf("event %q has no codec for %q: add one to its type's Codecs", k.name, contentType)
	}
	return f, nil
}

// check reports every fault in the declaration.
func (k *kind) check(b *Bus) error {
	_, unknownFormat := k.formatFor(k.format)
	errs := []error{checkName("its Name", k.name), unknownFormat, b.checkRoutes(k, k.routes)}
	for _, consumer := range k.consumers {
		errs = append(errs, checkName("a consumer", consumer))
	}
	for _, rule := range []struct {
		broken bool
		text   string
	}{
		{k.goType.Kind() == reflect.Interface, "an interface cannot be an event"},
		{strings.HasPrefix(k.name, "braid."), `names that begin with "braid." are reserved`},
		{k.guarantee > Handled, "there is no such Guarantee"},
		{len(k.consumers) > 0 && k.guarantee != Handled, "Consumers need the Guarantee Handled"},
		{k.stored() && b.config.Store == nil, "it is to be stored, so set Config.Store"},
	} {
		if rule.broken {
			errs = append(errs, errors.New(rule.text))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("type %v: %w", k.goType, err)
	}
	return nil
}

func (k *kind) stored() bool { return k.guarantee > None || k.versioned }

func (b *Bus) checkRoutes(k *kind, routes []string) error {
	external := 0
	for i, route := range routes {
		switch {
		case slices.Contains(routes[:i], route):
			return fmt.Errorf("route %q is named twice", route)
		case route == Internal:
		case b.config.Routes[route] == nil:
			return fmt.Errorf("there is no route %q: add it to Config.Routes", route)
		default:
			external++
		}
	}
	switch {
	case k.guarantee != Handled || external == 0:
		return nil
	case len(k.consumers) == 0:
		return errors.New("an event that is Handled on an external route needs Consumers")
	case external > 1:
		return errors.New("an event that is Handled takes one external route, which all its Consumers read")
	}
	return nil
}
