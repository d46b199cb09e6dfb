package event

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/message"
)

// On a broker an event is a CloudEvent in binary mode, with the names of the Kafka binding.
const (
	headerSpec        = "ce_specversion"
	headerID          = "ce_id"
	headerType        = "ce_type"
	headerSource      = "ce_source"
	headerTime        = "ce_time"
	headerProcess     = "ce_processid"
	headerVersion     = "ce_keyversion"
	headerConsumers   = "ce_consumers"
	headerContentType = "content-type"
	extensionPrefix   = "meta_"
)

func header(headers message.Headers, name string) string {
	value, _ := headers.Get(name)
	return string(value)
}

// identify reads the attributes that a log line has.
func identify(headers message.Headers) Attributes {
	return Attributes{ID: header(headers, headerID), Type: header(headers, headerType), ProcessID: header(headers, headerProcess)}
}

// encode returns the payload's bytes.
func (p *Publication) encode(ctx context.Context) ([]byte, error) {
	f, err := p.kind.formatFor(p.kind.format)
	if err != nil {
		return nil, err
	}
	body, err := f.encode(ctx, p.event.Payload)
	if err != nil {
		return nil, fmt.Errorf("encode: %w", err)
	}
	return body, nil
}

// record returns an event as a broker gets it, with the trace in ctx.
func (b *Bus) record(ctx context.Context, a *Attributes, k *kind, body []byte) (r message.Record, err error) {
	size := len(a.Key) + len(body)
	add := func(name, value string) {
		r.Headers, size = append(r.Headers, message.Header{Key: name, Value: []byte(value)}), size+len(name)+len(value)
	}
	add(headerSpec, "1.0")
	add(headerID, a.ID)
	add(headerType, a.Type)
	add(headerSource, a.Source)
	add(headerTime, a.Time.UTC().Format(time.RFC3339Nano))
	add(headerContentType, k.format)
	if a.ProcessID != "" {
		add(headerProcess, a.ProcessID)
	}
	if a.Version > 0 {
		add(headerVersion, strconv.FormatInt(a.Version, 10))
	}
	if len(k.consumers) > 0 {
		add(headerConsumers, strings.Join(k.consumers, ","))
	}
	for _, name := range slices.Sorted(maps.Keys(a.Extensions)) {
		add(extensionPrefix+name, a.Extensions[name])
	}
	trace := propagation.MapCarrier{}
	b.config.Propagator.Inject(ctx, trace)
	for _, name := range slices.Sorted(maps.Keys(trace)) {
		add(name, trace[name])
	}
	if size > b.config.MaxBytes {
		return r, ack.Permanent(fmt.Errorf("it has %d bytes, and Config.MaxBytes is %d", size, b.config.MaxBytes))
	}
	if r.Value = body; a.Key != "" {
		r.Key = []byte(a.Key)
	}
	return r, nil
}

var errNotEvent = errors.New("the record is not an event: it lacks the header " + headerType + " or " + headerID)

// attributes reads a record's headers.
func attributes(r message.Record) (a Attributes, err error) {
	a.Key, a.Time = string(r.Key), r.Time
	for _, h := range r.Headers {
		switch h.Key {
		case headerSpec:
			if major, _, _ := bytes.Cut(h.Value, []byte(".")); string(major) != "1" && string(major) != "0" {
				err = fmt.Errorf("version %.16q is not one that this program knows", h.Value)
			}
		case headerID:
			a.ID = string(h.Value)
		case headerType:
			a.Type = string(h.Value)
		case headerSource:
			a.Source = string(h.Value)
		case headerProcess:
			a.ProcessID = string(h.Value)
		case headerTime:
			err = a.Time.UnmarshalText(h.Value)
		case headerVersion:
			a.Version, err = strconv.ParseInt(string(h.Value), 10, 64)
		default:
			if name, ok := strings.CutPrefix(h.Key, extensionPrefix); ok {
				if a.Extensions == nil {
					a.Extensions = map[string]string{}
				}
				a.Extensions[name] = string(h.Value)
			}
		}
		if err != nil {
			return a, fmt.Errorf("header %s: %w", h.Key, err)
		}
	}
	if a.Type == "" || a.ID == "" {
		return a, errNotEvent
	}
	return a, store.CheckName("the ID", a.ID)
}

// decode reads a record's payload, in the format that the record names.
func (k *kind) decode(ctx context.Context, r message.Record) (any, error) {
	f, err := k.formatFor(cmp.Or(header(r.Headers, headerContentType), JSON))
	if err != nil {
		return nil, err
	}
	payload, err := f.decode(ctx, r.Value)
	if err != nil {
		return nil, fmt.Errorf("decode event %q: %w", k.name, err)
	}
	return payload, nil
}

// open returns the event that a store holds, whose payload is nil if its type is not
// registered. The context continues the event's trace and its process.
func (b *Bus) open(ctx context.Context, stored store.Event) (context.Context, Event[any], error) {
	var e Event[any]
	p, err := unpack(stored.Record)
	if err != nil {
		return ctx, e, err
	}
	r := p.record()
	if e.Attributes, err = attributes(r); err == nil && b.byName[e.Type] != nil {
		e.Payload, err = b.byName[e.Type].decode(ctx, r)
	}
	return &cause{Context: b.withTrace(ctx, r.Headers), bus: b, call: Dispatch{Event: &e}, ended: true}, e, err
}

// withTrace returns a context that continues the trace in a record's headers.
func (b *Bus) withTrace(ctx context.Context, headers message.Headers) context.Context {
	trace := propagation.MapCarrier{}
	for _, name := range b.config.Propagator.Fields() {
		trace[name] = header(headers, name)
	}
	return b.config.Propagator.Extract(ctx, trace)
}
