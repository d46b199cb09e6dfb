package tracing

import (
	"context"
	"slices"
	"strings"

	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// carrier shows headers to a propagator. Names match in any case, since a header that
// has come through HTTP is often capitalised.
type carrier message.Headers

// Get returns the last value of a header, but all of tracestate, which is a list that may be split.
func (c *carrier) Get(name string) string {
	values := c.Values(name)
	if len(values) == 0 || name == "tracestate" {
		return strings.Join(values, ",")
	}
	return values[len(values)-1]
}

// Values implements propagation.ValuesGetter.
func (c *carrier) Values(name string) (values []string) {
	for _, h := range *c {
		if strings.EqualFold(h.Key, name) {
			values = append(values, string(h.Value))
		}
	}
	return values
}

// Set adds a header.
func (c *carrier) Set(name, value string) {
	*c = append(*c, message.Header{Key: name, Value: []byte(value)})
}

// Keys returns the names in lower case.
func (c *carrier) Keys() []string {
	names := make([]string, len(*c))
	for i, h := range *c {
		names[i] = strings.ToLower(h.Key)
	}
	return names
}

// extract returns the lineage that headers give a message.
func (s *stage) extract(headers message.Headers) *lineage {
	if len(headers) == 0 {
		return new(lineage)
	}
	c := carrier(headers)
	return lineageOf(s.propagator.Extract(context.Background(), &c))
}

// inject returns env's metadata with the trace in ctx as its only trace headers.
func (s *stage) inject(ctx context.Context, env message.Envelope) metadata.Set {
	if env.Target().Err() != nil {
		return env.Metadata() // the sink is to fail the message, and dropping headers would hide why
	}
	var ours carrier
	s.propagator.Inject(ctx, &ours)
	target, headers := message.Target{Headers: message.Headers(ours)}, env.Headers()

	// A target replaces headers by their exact names. Any other takes rewriting the list.
	stale := func(h message.Header) bool {
		_, replaced := target.Headers.Get(h.Key)
		return !replaced && s.propagates(h)
	}
	if slices.ContainsFunc(headers, stale) {
		target = message.Target{Headers: append(slices.DeleteFunc(slices.Clone(headers), s.propagates), ours...), DropHeaders: true}
	}
	return message.Message[struct{}]{Envelope: env}.WithTarget(target).Metadata()
}

// propagates reports whether h is one of the propagator's headers.
func (s *stage) propagates(h message.Header) bool {
	return slices.ContainsFunc(s.fields, func(name string) bool { return strings.EqualFold(h.Key, name) })
}
