package pipelinetest

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// Outputs is what reached one sink or channel, in order. Each Expect method takes
// a value for every output, and returns the outputs for the next check.
type Outputs[T any] struct {
	// Messages has each output with its metadata.
	Messages []message.Message[T]

	rig   *rig
	name  string
	topic string // the sink's own
}

// Output returns the outputs of the named sink or channel. Those of a sink are
// decoded from its records with its own codec, and a tombstone is the zero value.
func Output[T any](r *Result, name string) Outputs[T] {
	r.rig.t.Helper()
	x := r.rig.exit(name)
	r.rig.check(sameType(name, x.carries, reflect.TypeFor[T]()))
	messages := slices.Clone(x.messages)
	for i, record := range x.records {
		if record.Value == nil {
			continue
		}
		var err error
		if messages[i].Payload, err = x.decode(r.rig.t.Context(), record.Origin.Topic, record.Value); err != nil {
			r.rig.check(fmt.Errorf("the codec of %q cannot decode output %d, so read it with Result.Records: %w", name, i, err))
		}
	}
	return Outputs[T]{each(messages, unbox[T]), r.rig, name, x.info.Topic}
}

// Payloads returns the payloads.
func (o Outputs[T]) Payloads() []T {
	return each(o.Messages, func(m message.Message[T]) T { return m.Payload })
}

// SortedBy returns the outputs in another order, for stages that promise none.
// Those that compare equal stay in order.
func (o Outputs[T]) SortedBy(compare func(a, b T) int) Outputs[T] {
	o.Messages = slices.SortedStableFunc(slices.Values(o.Messages), func(a, b message.Message[T]) int { return compare(a.Payload, b.Payload) })
	return o
}

// Expect checks the payloads, by reflect.DeepEqual.
func (o Outputs[T]) Expect(payloads ...T) Outputs[T] {
	o.rig.t.Helper()
	return expectEach(o, "payloads", payloads, func(m message.Message[T]) T { return m.Payload })
}

// ExpectTopics checks the topics: the one targeted, or else the sink's own, or on a channel "".
func (o Outputs[T]) ExpectTopics(topics ...string) Outputs[T] {
	o.rig.t.Helper()
	return expectEach(o, "topics", topics, func(m message.Message[T]) string { return cmp.Or(m.Target().Topic, o.topic) })
}

// ExpectKeys checks the keys. A null key is "".
func (o Outputs[T]) ExpectKeys(keys ...string) Outputs[T] {
	o.rig.t.Helper()
	return expectEach(o, "keys", keys, func(m message.Message[T]) string { return string(m.Key()) })
}

// ExpectHeader checks the values of one header. A missing one is "".
func (o Outputs[T]) ExpectHeader(name string, values ...string) Outputs[T] {
	o.rig.t.Helper()
	return expectEach(o, fmt.Sprintf("%q headers", name), values, func(m message.Message[T]) string {
		value, _ := m.Headers().Get(name)
		return string(value)
	})
}

// ExpectMetadata checks each output's entry of type M. A missing one fails the test.
func ExpectMetadata[M, T any](o Outputs[T], entries ...M) Outputs[T] {
	o.rig.t.Helper()
	want := each(entries, func(entry M) any { return entry })
	return expectEach(o, fmt.Sprintf("%v entries", reflect.TypeFor[M]()), want, func(m message.Message[T]) any {
		if entry, ok := metadata.Get[M](m); ok {
			return entry
		}
		return nil
	})
}

func expectEach[T, V any](o Outputs[T], what string, want []V, part func(message.Message[T]) V) Outputs[T] {
	o.rig.t.Helper()
	expect(o.rig, fmt.Sprintf("the %s of %q", what, o.name), each(o.Messages, part), want)
	return o
}
