package rabbitmq_test

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/internal/linktest"
	"github.com/braid-go/braid/internal/rabbittest"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

func numbers(n int) *memory.Topic { return memory.Of("numbers", rabbittest.Numbers(n)...) }

func TestOnlyTheFaultyMessagesFail(t *testing.T) {
	f := setUp(t)
	exchange, queue, letters := f.Name(), f.Name(), memory.NewTopic("letters")
	sink := rabbitmq.NewSink(rabbitmq.SinkConfig{URL: f.URL, Exchange: exchange, RoutingKey: "bound", Declare: rabbitmq.Declarations{
		Exchanges: []rabbitmq.Exchange{{Name: exchange}},
		Queues:    []rabbitmq.Queue{{Name: queue}},
		Bindings:  []rabbitmq.Binding{{Exchange: exchange, Queue: queue, Key: "bound"}},
	}})
	long := strings.Repeat("x", 200_000)
	faults := map[string]struct {
		target any
		cause  string
	}{
		"17": {rabbitmq.Target{RoutingKey: "unbound"}, "NO_ROUTE"},
		"42": {rabbitmq.Target{Exchange: f.Name()}, "no exchange"},
		"50": {rabbitmq.Target{RoutingKey: long}, "longer than 255"},
		"60": {rabbitmq.Target{Properties: rabbitmq.Properties{Expiration: "soon"}}, "malformed"},
		"70": {message.Target{Key: []byte(long)}, "room for"},
		"80": {rabbitmq.Target{RoutingKey: "bound"}.Merge(rabbitmq.Target{RoutingKey: "other"}), "differ"},
	}

	require.NoError(t, f.Run(
		read(numbers(100).Source()),
		steer(func(m msg) msg {
			if fault, ok := faults[string(m.Payload)]; ok {
				return m.Replace(fault.target)
			}
			return m
		}),
		write(out, sink).DeadLetter(letters.Sink()),
	))

	require.Len(t, letters.Records(), len(faults))
	for _, letter := range letters.Records() {
		cause, _ := letter.Headers.Get(topology.HeaderError)
		assert.Contains(t, string(cause), faults[string(letter.Value)].cause)
	}
	assert.Equal(t, slices.DeleteFunc(rabbittest.Numbers(100), func(n string) bool { return faults[n].cause != "" }), f.Drain(queue))
}

func TestAReturnIsToldFromItsLookalikes(t *testing.T) {
	f := setUp(t)
	queue, letters, source := f.Name(), memory.NewTopic("letters"), memory.NewTopic("source")
	for _, colour := range []string{"red", "red", "blue", "red"} {
		source.Append(message.Record{Value: []byte("same"), Headers: message.Headers{{Key: "colour", Value: []byte(colour)}}})
	}
	source.Close()
	sink := rabbitmq.NewSink(rabbitmq.SinkConfig{URL: f.URL, Exchange: queue, Declare: rabbitmq.Declarations{
		Exchanges: []rabbitmq.Exchange{{Name: queue, Kind: "headers"}},
		Queues:    []rabbitmq.Queue{{Name: queue}},
		Bindings:  []rabbitmq.Binding{{Exchange: queue, Queue: queue, Args: amqp.Table{"colour": "red"}}},
	}})

	require.NoError(t, f.Run(read(source.Source()), write(in, sink).DeadLetter(letters.Sink())))

	require.Len(t, letters.Records(), 1)
	colour, _ := letters.Records()[0].Headers.Get("colour")
	assert.Equal(t, "blue", string(colour))
	assert.Equal(t, 3, f.Ready(queue))
}

func TestDeadLettersIgnoreTheTarget(t *testing.T) {
	f := setUp(t)
	letters, failed := f.Queue(nil), topology.NewChannel[topology.Failed[[]byte]]("failed")
	bodies := topology.NewChannel[[]byte]("bodies")

	require.NoError(t, f.Run(
		read(numbers(1).Source()),
		steer(func(m msg) msg { return m.Replace(rabbitmq.Target{RoutingKey: "braid-nowhere"}) }),
		topology.Consume("handle", out, failOn("0")).DeadLetterTo(failed),
		topology.Map("unwrap", failed, bodies, func(_ context.Context, f topology.Failed[[]byte]) ([]byte, error) { return f.Input, nil }),
		topology.Write("write", bodies, codec.Bytes(), f.sink(letters)),
	))

	assert.Equal(t, []string{"0"}, f.Drain(letters))
}

func TestConnectionCutHalfway(t *testing.T) {
	f := setUp(t)
	queue, source, link := f.Queue(nil), numbers(10_000), new(linktest.Link)
	link.SwallowReplies(func(request []byte) bool { return bytes.Contains(request, []byte("5000")) })
	p := f.Start(read(source.Source()), write(in, rabbitmq.NewSink(rabbitmq.SinkConfig{URL: f.URL, RoutingKey: queue, Dial: link.Dial})))

	rig.Eventually(f.t, link.Swallowed)
	link.Cut()
	f.AwaitOutage(p, "rabbitmq")
	link.Restore()

	require.NoError(t, f.Wait(p))
	assert.EqualValues(t, 10_000, p.Stats().Stage("write").Succeeded)
	assert.ElementsMatch(t, rabbittest.Numbers(10_000), rig.Firsts(f.Drain(queue)))
}

func TestFullQueueIsWaitedOut(t *testing.T) {
	f := setUp(t)
	queue := f.Queue(amqp.Table{"x-max-length": 5, "x-overflow": "reject-publish"})
	p := f.Start(read(numbers(8).Source()), write(in, f.sink(queue)).Skip())

	f.AwaitOutage(p, "full")
	got := rabbittest.Bodies(f.Take(queue, 8))

	require.NoError(t, f.Wait(p))
	assert.ElementsMatch(t, rabbittest.Numbers(8), got)
}

func TestPropertiesAndTypedHeadersCarryOver(t *testing.T) {
	f := setUp(t)
	from, to := f.Queue(nil), f.Queue(nil)
	f.Publish(from, rabbitmq.RichPublishing(), amqp.Publishing{UserId: "guest", Headers: amqp.Table{"CC": []any{to + "-copy"}}})

	f.finish(f.Start(read(f.source(from)), write(in, f.sink(to))), 2)

	got := f.Take(to, 2)
	assert.Equal(t, rabbitmq.RichPublishing(), publishing(got[0]))
	assert.Empty(t, got[1].UserId)
	assert.NotContains(t, got[1].Headers, "CC")
}

func publishing(d amqp.Delivery) amqp.Publishing {
	return amqp.Publishing{
		Body: d.Body, Headers: d.Headers, Timestamp: d.Timestamp, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding,
		CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, MessageId: d.MessageId, Type: d.Type, AppId: d.AppId,
		Expiration: d.Expiration, Priority: d.Priority,
	}
}
