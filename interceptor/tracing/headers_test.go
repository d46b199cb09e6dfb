package tracing_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor/tracing"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/topology"
)

func TestTwoKafkaHopsAreOneTrace(t *testing.T) {
	r, cluster, group := newRig(t), kafkatest.New(t), kafkatest.Name("group")
	a, b, c := cluster.Topic(1), cluster.Topic(1), cluster.Topic(1)
	header := func(name, value string) kgo.RecordHeader { return kgo.RecordHeader{Key: name, Value: []byte(value)} }
	cluster.Produce(a, &kgo.Record{Key: []byte("key"), Value: []byte("tea"), Headers: []kgo.RecordHeader{
		header("Traceparent", upstream(7)), header("TraceState", "x=1"), header("tracestate", "y=2"),
		header("Baggage", "tenant=a"), header("other", "kept"),
	}})
	for _, hop := range [][2]string{{a, b}, {b, c}} {
		source := kafka.NewSource(kafka.SourceConfig{Brokers: cluster.Brokers, Topics: hop[:1], Group: group, UntilCaughtUp: true})
		r.run(
			topology.Read("read", source, codec.String(), orders),
			topology.Write("write", orders, codec.String(), kafka.NewSink(kafka.SinkConfig{Brokers: cluster.Brokers, Topic: hop[1]})),
		)
		assert.ElementsMatch(t, []kgo.RecordHeader{
			header("other", "kept"), header("traceparent", traceparent(r.span("send "+hop[1]))),
			header("tracestate", "x=1,y=2"), header("baggage", "tenant=a"),
		}, cluster.Read(hop[1])[0].Headers)
	}

	r.assertTree(`
process ` + a + `
  read
  send ` + b + `
    process ` + b + `
      read
      send ` + c + "\n")
	process, send := r.span("process "+a), r.span("send "+b)
	assert.Equal(t, trace.SpanID{7: 7}, process.Parent().SpanID())
	assert.Equal(t, []int{7}, linkedTraces(process))
	assert.Equal(t, trace.SpanKindConsumer, process.SpanKind())
	assert.Equal(t, trace.SpanKindProducer, send.SpanKind())
	assert.Equal(t, map[attribute.Key]string{
		"messaging.system.name": "kafka", "messaging.operation.name": "process", "messaging.operation.type": "process",
		"messaging.destination.name": a, "messaging.destination.partition.id": "0", "kafka.offset": "0",
		"messaging.consumer.group.name": group, "braid.outcome": "succeeded",
	}, attributes(process))
	assert.Equal(t, map[attribute.Key]string{
		"messaging.system.name": "kafka", "messaging.operation.name": "send", "messaging.operation.type": "send",
		"messaging.destination.name": b, "braid.stage.name": "write", "braid.stage.kind": string(topology.KindSink), "braid.outcome": "succeeded",
	}, attributes(send))
}

func TestAMalformedHeaderStartsANewTrace(t *testing.T) {
	r, out := newRig(t), memory.NewTopic("out")
	r.run(read(headers("traceparent", "\xff", "tracestate", "x=1")), write(orders, out))
	assert.False(t, r.span("process in").Parent().IsValid())
	assert.Equal(t, headers("traceparent", traceparent(r.span("send out"))), out.Records()[0].Headers)
}

func TestAnUnsampledTraceIsPassedOnUnrecorded(t *testing.T) {
	r, out, unsampled := newRig(t), memory.NewTopic("out"), upstream(1)[:53]+"00"
	r.run(read(headers("traceparent", unsampled)), write(orders, out))
	r.assertTree("")
	require.Len(t, out.Records()[0].Headers, 1)
	assert.Regexp(t, "^"+unsampled[:36]+"[0-9a-f]{16}-00$", string(out.Records()[0].Headers[0].Value))
}

func TestAProviderThatRecordsNothingPassesTheContextOn(t *testing.T) {
	out := memory.NewTopic("out")
	require.NoError(t, newRig(t).launch(tracing.New(noop.NewTracerProvider()), read(headers("Traceparent", upstream(1))), write(orders, out)).Wait())
	assert.Equal(t, headers("traceparent", upstream(1)), out.Records()[0].Headers)
}

func TestAnotherPropagatorLeavesOtherHeadersAlone(t *testing.T) {
	r, out := newRig(t), memory.NewTopic("out")
	r.options = []tracing.Option{tracing.Propagator(propagation.Baggage{})}
	r.run(read(headers("Traceparent", upstream(1))), write(orders, out))
	assert.False(t, r.span("process in").Parent().IsValid())
	assert.Equal(t, headers("Traceparent", upstream(1)), out.Records()[0].Headers)
}
