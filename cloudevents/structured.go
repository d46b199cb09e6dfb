package cloudevents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/message"
)

// Decode returns a function for topology.MapMessage that is like [Read] for a record's
// bytes, in binary mode or in structured mode with the JSON format. It decodes the
// event's data with c.
//
// A structured event comes out as if it had been in binary mode, so that a sink can
// forward it: its attributes are headers, in the binding [AMQP] if it came from
// RabbitMQ and otherwise [Kafka], and with no data it is a tombstone.
//
// An error is permanent, unless c has marked it as unavailable.
func Decode[T any](c codec.Codec[T]) func(context.Context, message.Message[[]byte]) (message.Message[T], error) {
	return func(ctx context.Context, m message.Message[[]byte]) (message.Message[T], error) {
		var value T
		event, err := toBinary(m)
		if err != nil {
			return message.WithPayload(m, value), refusal(err)
		}
		if event, err = Read(ctx, event); err != nil {
			return message.WithPayload(m, value), err
		}
		if event.Payload != nil {
			if value, err = c.Decode(ctx, m.Origin().Topic, event.Payload); err != nil && !ack.IsUnavailable(err) {
				err = refusal(err)
			}
		}
		return message.WithPayload(event, value), err
	}
}

// toBinary returns a structured event in binary mode, and any other message as it is.
func toBinary(m message.Message[[]byte]) (message.Message[[]byte], error) {
	format := contentTypeOf(m.Headers())
	if !isStructured(format) {
		return m, nil
	}
	if mediaType(format) != "application/cloudevents+json" {
		return m, errors.New("of the structured formats, only application/cloudevents+json is read")
	}
	var members map[string]json.RawMessage
	if !utf8.Valid(m.Payload) || json.Unmarshal(m.Payload, &members) != nil {
		return m, errors.New("the structured event is not a JSON object in UTF-8")
	}
	b := Kafka
	if m.Origin().System == "rabbitmq" {
		b = AMQP
	}
	headers, err := headersOf(members, b)
	if err != nil {
		return m, err
	}
	contentType := contentTypeOf(headers)
	if contentType == "" && members["data"] != nil && !isPresent(members["data_base64"]) {
		contentType = "application/json" // which only the JSON format implies
		headers = append(headers, message.Header{Key: contentTypeHeader, Value: []byte(contentType)})
	}
	if m.Payload, err = dataOf(members, contentType); m.Payload == nil {
		m = m.Replace(envelope.Tombstone{})
	}
	return withAttributes(m, headers), err
}

// headersOf returns the attributes among an event's members, in their string form.
func headersOf(members map[string]json.RawMessage, b Binding) (headers message.Headers, err error) {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		value := members[name]
		if name == "data" || name == "data_base64" || !isPresent(value) {
			continue
		}
		if !isName(name) {
			return nil, errName
		}
		text, ok := stringOf(value)
		if !ok {
			if text = value; isStandard(name) || !isBooleanOrInteger(value) {
				return nil, fmt.Errorf("the attribute %.40s has the wrong JSON type", name)
			}
		}
		headers = append(headers, message.Header{Key: b.header(name), Value: text})
	}
	return headers, nil
}

// dataOf returns an event's data as binary mode has it, or nil if there is none.
func dataOf(members map[string]json.RawMessage, contentType string) (data []byte, err error) {
	plain, encoded, media := members["data"], members["data_base64"], mediaType(contentType)
	switch {
	case isPresent(plain) && isPresent(encoded):
		return nil, errors.New("the event has both data and data_base64")
	case isPresent(encoded):
		if encoded[0] != '"' || json.Unmarshal(encoded, &data) != nil {
			return nil, errors.New("data_base64 is not Base64")
		}
		return data, nil
	case strings.HasSuffix(media, "/json") || strings.HasSuffix(media, "+json"):
		return plain, nil
	case !isPresent(plain):
		return nil, nil
	}
	data, ok := stringOf(plain)
	if !ok {
		return nil, errors.New("data is not a string, and datacontenttype is not JSON")
	}
	return data, nil
}

func isPresent(value json.RawMessage) bool { return value != nil && string(value) != "null" }

func isBooleanOrInteger(value json.RawMessage) bool {
	return json.Unmarshal(value, new(bool)) == nil || json.Unmarshal(value, new(int64)) == nil
}

func stringOf(value json.RawMessage) (text []byte, ok bool) {
	var s string
	ok = json.Unmarshal(value, &s) == nil
	return []byte(s), ok
}

// mediaType returns a content type in lower case, without its parameters.
func mediaType(contentType string) string {
	media, _, _ := mime.ParseMediaType(contentType) // It is empty if it is invalid.
	return media
}
