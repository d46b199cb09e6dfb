package cloudevents

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// Write returns the message as the event e, which is then also its metadata. A
// sink writes exactly e's attributes: those that the message had, in any binding,
// are removed as by [Strip]. The time is written in UTC.
//
// If e is invalid the error is permanent, and the message is unchanged. Write is
// stricter than [Read] about URIs, media types and Unicode's noncharacters.
func Write[T any](m message.Message[T], b Binding, e Event) (message.Message[T], error) {
	if int(b) >= len(prefixes) {
		return m, refusal(fmt.Errorf("there is no binding %d", b))
	}
	if err := cmp.Or(e.validate(), e.conform()); err != nil {
		return m, refusal(err)
	}
	var headers message.Headers
	add := func(name, value string) {
		headers = append(headers, message.Header{Key: b.header(name), Value: []byte(value)})
	}
	add(attrVersion, version)
	for _, a := range e.attributes() {
		if *a.value != "" {
			add(a.name, *a.value)
		}
	}
	if !e.Time.IsZero() {
		add(attrTime, e.Time.UTC().Format(time.RFC3339Nano))
	}
	for _, name := range slices.Sorted(maps.Keys(e.Extensions)) {
		add(name, e.Extensions[name])
	}
	e.Extensions = maps.Clone(e.Extensions)
	return withAttributes(m, headers).Replace(e), nil
}

// Strip returns the message without its [Event], the headers of attributes, and
// "content-type". Headers carry over to a sink, so use it on an output that
// descends from an event and is not one. The other headers stay; after a join,
// those of the first parent that set any.
func Strip[T any](m message.Message[T]) message.Message[T] {
	m = m.WithMetadata(metadata.Remove[Event](m))
	return withAttributes(m, nil)
}

func withAttributes[T any](m message.Message[T], attributes message.Headers) message.Message[T] {
	others := slices.DeleteFunc(slices.Clone(m.Headers()), func(h message.Header) bool {
		_, _, prefixed := attributeOf(h.Key)
		return prefixed || isContentType(h.Key)
	})
	return m.WithTarget(message.Target{DropHeaders: true, Headers: append(withoutAttributeTypes(others), attributes...)})
}
