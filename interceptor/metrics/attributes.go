package metrics

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/internal/observe"
	"github.com/braid-go/braid/topology"
)

const (
	stageKey   = attribute.Key("braid.stage.name")
	kindKey    = attribute.Key("braid.stage.kind")
	outcomeKey = attribute.Key("braid.outcome")
)

// series is all the attribute sets that a stage gives an instrument. They are made
// beforehand, which bounds them and keeps their cost off the messages.
type series struct {
	plain    metric.MeasurementOption
	byResult [observe.Results]metric.MeasurementOption
}

// newSeries names a failure's outcome also as its error.type, if the conventions ask for one.
func newSeries(common []attribute.KeyValue, errorType bool) series {
	s := series{plain: metric.WithAttributes(common...)}
	for r := range observe.Results {
		all := append(slices.Clip(common), outcomeKey.String(r.String()))
		if errorType && r != interceptor.Succeeded && r != interceptor.Filtered {
			all = append(all, semconv.ErrorTypeKey.String(r.String()))
		}
		s.byResult[r] = metric.WithAttributes(all...)
	}
	return s
}

func stageAttributes(n topology.Node) []attribute.KeyValue {
	return []attribute.KeyValue{stageKey.String(n.Name()), kindKey.String(string(n.Kind()))}
}

// messagingAttributes describes a source, an inlet or a sink. The destination is the
// connector's own, since the topics that messages target have no bound.
func messagingAttributes(n topology.Node) []attribute.KeyValue {
	info, ok := n.Connector()
	if !ok {
		info.System, info.Topic = "braid", n.Name()
	}
	operation := semconv.MessagingOperationTypeProcess
	if n.Kind() == topology.KindSink {
		operation = semconv.MessagingOperationTypeSend
	}
	all := []attribute.KeyValue{
		semconv.MessagingSystemNameKey.String(info.System),
		semconv.MessagingOperationName(operation.Value.AsString()),
		operation,
	}
	if info.Topic != "" {
		all = append(all, semconv.MessagingDestinationName(info.Topic))
	}
	if info.Group != "" {
		all = append(all, semconv.MessagingConsumerGroupName(info.Group))
	}
	return all
}
