package pipelinetest

import (
	"context"
	"reflect"

	"github.com/braid-go/braid/internal/engine"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// Values sends payloads to the named source, inlet or channel. For a source they
// are encoded with its own codec, which then decodes them.
func Values[T any](to string, payloads ...T) Option {
	messages := make([]message.Message[T], len(payloads))
	for i, p := range payloads {
		messages[i] = message.New(p)
	}
	return Messages(to, messages...)
}

// Messages is like [Values] for inputs that have more than a payload:
//
//	message.New(order).WithKey(id).With(kafka.Incoming{Offset: 17})
//
// The topic, key, headers and time become those of the record that is read, and
// the other metadata is added once it is decoded. An inlet gets the message as it is.
func Messages[T any](to string, messages ...message.Message[T]) Option {
	in := input{to: to, payloads: typed[T]{}}
	for _, m := range messages {
		in.messages = append(in.messages, message.WithPayload[any](m, m.Payload))
	}
	return func(c *config) { c.inputs = append(c.inputs, in) }
}

// Records sends raw records to the named source, such as malformed ones or
// tombstones. Unless an origin names its system, it gets the source's, the source's
// topic if it has none, and as its offset its place among the source's inputs.
func Records(to string, records ...message.Record) Option {
	return func(c *config) { c.inputs = append(c.inputs, input{to: to, records: records}) }
}

// input is the records, or else the messages, of one option.
type input struct {
	to       string
	records  []message.Record
	messages []message.Message[any]
	payloads payloadType // nil for records
}

// given finds the message that the test gave for a record.
type given map[message.Origin]message.Message[any]

// payloadType does what needs the payloads' static type.
type payloadType interface {
	reflected() reflect.Type
	submit(context.Context, *engine.Inlet, message.Message[any]) (message.Envelope, error)
	// annotate declares the stage that adds the given metadata to decoded messages.
	annotate(name string, in, out engine.Channel, g given) engine.Node
	// supply declares the stage that turns records into the given messages.
	supply(name string, in, out engine.Channel, g given) engine.Node
}

type typed[T any] struct{}

func (typed[T]) reflected() reflect.Type { return reflect.TypeFor[T]() }

func (typed[T]) submit(ctx context.Context, in *engine.Inlet, m message.Message[any]) (message.Envelope, error) {
	return engine.Submit(ctx, in, unbox[T](m))
}

func (typed[T]) annotate(name string, in, out engine.Channel, g given) engine.Node {
	return engine.MapMessage(name, in, out, func(_ context.Context, m message.Message[T]) (message.Message[T], error) {
		return withEntries(m, g.behind(m.Envelope)), nil
	})
}

func (typed[T]) supply(name string, in, out engine.Channel, g given) engine.Node {
	return engine.MapMessage(name, in, out, func(_ context.Context, m message.Message[[]byte]) (message.Message[T], error) {
		original := g.behind(m.Envelope)
		return withEntries(message.WithPayload(m, unbox[T](original).Payload), original), nil
	})
}

func (g given) behind(env message.Envelope) message.Message[any] {
	r, _ := env.Record()
	return g[r.Origin]
}

// withEntries returns m with that metadata of the original which its record does not carry.
func withEntries[T any](m message.Message[T], original message.Message[any]) message.Message[T] {
	for entry := range metadata.Remove[message.Record](metadata.Remove[message.Target](original)).All() {
		m = m.Replace(entry)
	}
	return m
}

func unbox[T any](m message.Message[any]) message.Message[T] {
	payload, _ := m.Payload.(T) // a nil interface is the zero value
	return message.WithPayload(m, payload)
}
