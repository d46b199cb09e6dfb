package event

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/message"
)

// Attributes is all of an event but its payload.
type Attributes struct {
	// ID identifies the event, and stays the same when it is delivered again. The default is a UUID.
	ID string
	// Type is the name of the event's type, and Source that of the service that published it.
	Type, Source string
	// ProcessID ties together the events of one process, such as a saga. An event that a
	// handler publishes has that of the event in hand by default.
	ProcessID string
	// Key is what the event stays in order within, or empty.
	Key string
	// Time is when it happened. The default is when it was published.
	Time time.Time
	// Version is its place among the versioned events of its key, from 1, or else 0.
	Version int64
	// Extensions are the publisher's own attributes. Handlers share the map, and must not modify it.
	Extensions map[string]string
}

func (a *Attributes) logAttrs() []slog.Attr {
	attrs := []slog.Attr{slog.String("event", a.Type), slog.String("event_id", a.ID)}
	if a.ProcessID != "" {
		attrs = append(attrs, slog.String("process_id", a.ProcessID))
	}
	return attrs
}

// Event is a payload with its attributes.
type Event[T any] struct {
	Attributes
	Payload T
}

// Dispatch is the payload of the bus's stages, and so what interceptors see.
type Dispatch struct {
	*Event[any]
	parcel  *Publication
	handler *Handler
}

// Handler returns the name of the handler that the event is for, if that is settled yet.
func (c Dispatch) Handler() string {
	if c.handler == nil {
		return ""
	}
	return c.handler.name
}

// LogPayload returns the payload, by whose type the logging interceptor chooses its options.
func (c Dispatch) LogPayload() any { return c.Payload }

// LogAttrs returns what the logging interceptor says of the event. It has no part of the payload.
func (c Dispatch) LogAttrs() []slog.Attr {
	attrs := c.logAttrs()
	if c.handler != nil {
		attrs = append(attrs, slog.String("handler", c.handler.name))
	}
	return attrs
}

// Encoded is the payload of the stage that sends from the outbox to a broker, which decodes nothing.
type Encoded struct {
	// Value is the event's payload, as the broker gets it. Do not modify it.
	Value    []byte
	envelope message.Envelope
}

// LogPayload returns what the logging interceptor shows in place of the payload, whose bytes nothing could redact.
func (Encoded) LogPayload() any { return withheld{} }

type withheld struct{}

func (withheld) String() string { return "(encoded)" }

// LogAttrs returns what the logging interceptor says of the event. It has no part of the payload.
func (e Encoded) LogAttrs() []slog.Attr { return new(identify(e.envelope.Headers())).logAttrs() }

// Option changes one event as it is published.
type Option func(*Publication)

// WithID sets the event's ID. A store refuses one that it has with [store.ErrExists].
func WithID(id string) Option { return func(p *Publication) { p.event.ID = id } }

// WithProcessID sets the event's process ID.
func WithProcessID(id string) Option { return func(p *Publication) { p.event.ProcessID = id } }

// WithKey sets the event's key, in place of the one that its type would give it.
func WithKey(key string) Option { return func(p *Publication) { p.event.Key = key } }

// WithTime sets when the event happened.
func WithTime(t time.Time) Option { return func(p *Publication) { p.event.Time = t } }

// WithExtensions adds entries to the event's extensions.
func WithExtensions(entries map[string]string) Option {
	return func(p *Publication) {
		if p.event.Extensions == nil {
			p.event.Extensions = map[string]string{}
		}
		maps.Copy(p.event.Extensions, entries)
	}
}

// WithRoutes sends the event along the routes, in place of its type's.
func WithRoutes(routes ...string) Option {
	routes = slices.Clone(routes)
	return func(p *Publication) { p.routes = routes }
}

// maxExtensionName leaves room for a prefix in the 255 bytes of an AMQP header's name.
const maxExtensionName = 200

// check reports what a store or a broker would refuse.
func (a *Attributes) check() error {
	if a.ID == "" {
		return errors.New("the ID is empty")
	}
	for name := range a.Extensions {
		if name == "" || len(name) > maxExtensionName || !utf8.ValidString(name) {
			return fmt.Errorf("an extension's name must be text of 1 to %d bytes", maxExtensionName)
		}
	}
	if year := a.Time.UTC().Year(); year < 0 || year > 9999 {
		return errors.New("the time is not within the years 0 to 9999")
	}
	return errors.Join(store.CheckName("the ID", a.ID), store.CheckName("the key", a.Key))
}

// checkName is for names that are stored, and listed with commas.
func checkName(what, name string) error {
	if name == "" || strings.Contains(name, ",") {
		return fmt.Errorf("%s must not be empty or contain a comma, as %q does", what, name)
	}
	return store.CheckName(what, name)
}
