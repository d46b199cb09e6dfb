// Package corporate is what a company lays over all its applications: an identity
// for each event, a log line for each stage, and traces. The applications' own
// stages need to know none of it but [EventMetadata].
package corporate

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/google/wire"
	"go.opentelemetry.io/otel/trace"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/di"
	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/logging"
	"github.com/braid-go/braid/interceptor/tracing"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// EventMetadata identifies the event that a message is about. Children inherit it.
type EventMetadata struct {
	// ID is the part of the payload before its first dash.
	ID string
	// Key is the record's key.
	Key string
}

// Providers lets a wire injector ask for [EventMetadata].
var Providers = wire.NewSet(Event)

// Event provides a message's [EventMetadata].
func Event(e message.Envelope) (EventMetadata, error) { return di.Metadata[EventMetadata](e) }

// Apply returns the topology as the company runs it. Its own stays as it was.
func Apply(t *topology.Topology, logger *slog.Logger, traces trace.TracerProvider) *topology.Topology {
	return t.Intercept(
		interceptor.Initializer(di.MapMessage1(identify)),
		tracing.New(traces),
		logging.New(logger, logging.Level[any](slog.LevelInfo, interceptor.Succeeded)),
	)
}

// identify runs on each new message, before any stage sees it.
func identify(_ context.Context, in kafka.Incoming, m message.Message[string]) (message.Message[string], error) {
	id, _, ok := strings.Cut(m.Payload, "-")
	if !ok {
		return m, ack.Permanent(errors.New("the payload does not begin with an event id and a dash"))
	}
	return m.With(EventMetadata{ID: id, Key: string(in.Key)}), nil
}
