package tracing

import (
	"cmp"
	"errors"
	"reflect"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// The attributes that the conventions have no name for.
const (
	stageNameKey = attribute.Key("braid.stage.name")
	stageKindKey = attribute.Key("braid.stage.kind")
	attemptKey   = attribute.Key("braid.attempt")
	outcomeKey   = attribute.Key("braid.outcome")
)

func spanName(operation, destination string) string {
	if destination == "" {
		return operation
	}
	return operation + " " + destination
}

func messagingAttributes(operation attribute.KeyValue, system, topic string) []attribute.KeyValue {
	all := append(make([]attribute.KeyValue, 0, 7),
		operation, semconv.MessagingOperationName(operation.Value.AsString()), semconv.MessagingSystemNameKey.String(system))
	if topic != "" {
		all = append(all, semconv.MessagingDestinationName(topic))
	}
	return all
}

func processAttributes(source connector.Info, topic string, env message.Envelope) []attribute.KeyValue {
	origin := env.Origin()
	all := messagingAttributes(semconv.MessagingOperationTypeProcess, source.System, topic)
	if source.Group != "" {
		all = append(all, semconv.MessagingConsumerGroupName(source.Group))
	}
	switch origin.System {
	case "kafka":
		all = append(all, semconv.MessagingDestinationPartitionID(strconv.Itoa(int(origin.Partition))), semconv.KafkaOffsetKey.Int64(origin.Offset))
		// The envelope knows of a tombstone only once the source's attempt has begun.
		if record, _ := metadata.Get[message.Record](env); record.Value == nil {
			all = append(all, semconv.KafkaMessageTombstone(true))
		}
	case "rabbitmq":
		all = append(all, semconv.RabbitMQMessageDeliveryTagKey.Int64(origin.Offset))
	}
	return all
}

func sendAttributes(sink connector.Info, topic string) []attribute.KeyValue {
	all := messagingAttributes(semconv.MessagingOperationTypeSend, sink.System, topic)
	if sink.System == "rabbitmq" && topic != "" {
		all = append(all, semconv.RabbitMQDestinationRoutingKey(topic))
	}
	return all
}

// topicOf returns where a sink sends a message, which for RabbitMQ is the routing key.
func topicOf(sink connector.Info, env message.Envelope) string {
	if sink.System == "rabbitmq" {
		if key := targetRoutingKey(env); key != "" {
			return key
		}
	}
	return cmp.Or(env.Target().Topic, sink.Topic)
}

// targetRoutingKey returns that of a message's rabbitmq.Target. To name the type would
// link the connector into every program that traces.
func targetRoutingKey(env message.Envelope) string {
	for entry := range env.Metadata().All() {
		if _, ok := entry.(interface{ SteersSink() }); ok && reflect.TypeOf(entry).String() == "rabbitmq.Target" {
			return reflect.ValueOf(entry).FieldByName("RoutingKey").String()
		}
	}
	return ""
}

func joinAttributes(parents int) []attribute.KeyValue {
	return []attribute.KeyValue{semconv.MessagingBatchMessageCount(parents)}
}

// end ends a span with an outcome and, if that is a failure, its cause.
func (c *config) end(span trace.Span, outcome string, cause error, at time.Time) {
	span.SetAttributes(outcomeKey.String(outcome))
	if cause != nil {
		description := outcome
		if c.errorText {
			description = cause.Error()
		}
		span.SetAttributes(semconv.ErrorType(rootCause(cause)))
		span.SetStatus(codes.Error, description)
	}
	span.End(trace.WithTimestamp(at))
}

// rootCause unwraps err as far as a panic, an error that names its own type, or the end.
// Of several errors it follows the first.
func rootCause(err error) error {
	for {
		switch err.(type) { //nolint:errorlint // this is the walk along the chain
		case *ack.PanicError, interface{ ErrorType() string }:
			return err
		}
		inner := errors.Unwrap(err)
		if several, ok := err.(interface{ Unwrap() []error }); ok && len(several.Unwrap()) > 0 {
			inner = several.Unwrap()[0]
		}
		if inner == nil {
			return err
		}
		err = inner
	}
}
