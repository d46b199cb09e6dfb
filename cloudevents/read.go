package cloudevents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/message"
)

// ErrNotEvent reports a message that has no specversion header in any binding.
var ErrNotEvent = errors.New("the message is not a CloudEvent: it has no specversion header")

// Read returns the message with the [Event] of its headers as metadata. It fits
// interceptor.Initializer and topology.MapMessage.
//
// Any binding is read. If headers of several are there, the binding of the last
// specversion header stands, and the others are ignored. Of a repeated header the
// last counts, and a null one is absent.
//
// An error is permanent, and comes with the message unchanged: [ErrNotEvent], or
// an event that is invalid, or in structured mode, which takes [Decode].
func Read[T any](_ context.Context, m message.Message[T]) (message.Message[T], error) {
	e, err := parse(m.Headers())
	if err != nil {
		return m, refusal(err)
	}
	return m.Replace(e), nil
}

func refusal(err error) error { return ack.Permanent(fmt.Errorf("cloudevents: %w", err)) }

// contentTypeOf returns the value of the last "content-type" header.
func contentTypeOf(headers message.Headers) (contentType string) {
	for _, h := range headers {
		if isContentType(h.Key) {
			contentType = string(h.Value)
		}
	}
	return contentType
}

func parse(headers message.Headers) (e Event, err error) {
	var binding Binding
	var specVersion, at []byte
	for _, h := range headers {
		if name, b, _ := attributeOf(h.Key); name == attrVersion {
			binding, specVersion = b, h.Value
		}
	}
	contentType := contentTypeOf(headers)
	switch {
	case isStructured(contentType):
		return e, errors.New("the event is in structured mode: read it with codec.Bytes and cloudevents.Decode")
	case specVersion == nil:
		return e, ErrNotEvent
	case string(specVersion) != version:
		return e, errors.New("specversion is not " + version)
	}

	for _, h := range headers {
		name, b, ok := attributeOf(h.Key)
		if !ok || b != binding || name == attrVersion {
			continue
		}
		switch field := e.field(name); {
		case field != nil:
			*field = string(h.Value)
		case name == attrTime:
			at = h.Value
		case h.Value == nil:
			delete(e.Extensions, name)
		case e.Extensions == nil:
			e.Extensions = map[string]string{name: string(h.Value)}
		default:
			e.Extensions[name] = string(h.Value)
		}
	}
	encodeBinary(e.Extensions, binding, headers)
	e.DataContentType = cmp.Or(contentType, e.DataContentType)
	if len(at) > 0 {
		if e.Time, err = parseTime(string(at)); err != nil {
			return e, errors.New("time is not in the form of RFC 3339")
		}
	}
	return e, e.validate()
}

// parseTime also takes what RFC 3339 allows and package time does not: a lower-case
// "t" or "z", and a leap second, which becomes the second after it.
func parseTime(text string) (time.Time, error) {
	const seconds = len("2006-01-02T15:04:")
	var leap time.Duration
	if len(text) > seconds && strings.HasPrefix(text[seconds:], "60") {
		text, leap = text[:seconds]+"59"+text[seconds+2:], time.Second
	}
	t, err := time.Parse(time.RFC3339Nano, strings.ToUpper(text))
	return t.Add(leap), err
}
