package rabbitmq_test

import (
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/internal/rabbittest"
	"github.com/braid-go/braid/message"
)

func TestTheSinksOwnExchangeIsWaitedFor(t *testing.T) {
	f := setUp(t)
	exchange, queue, staging := f.Name(), f.Queue(nil), f.Name()
	f.Do(func(ch *amqp.Channel) error {
		require.NoError(t, ch.ExchangeDeclare(staging, "fanout", true, false, false, false, nil))
		return ch.QueueBind(queue, "", staging, false, nil)
	})
	p := f.Start(read(numbers(3).Source()), write(in, rabbitmq.NewSink(rabbitmq.SinkConfig{URL: f.URL, Exchange: exchange})).Skip())
	f.AwaitOutage(p, "no exchange")

	f.Do(func(ch *amqp.Channel) error { // It routes from the moment that it exists.
		return ch.ExchangeDeclare(exchange, "fanout", true, false, false, false, amqp.Table{"alternate-exchange": staging})
	})

	require.NoError(t, f.Wait(p))
	assert.Equal(t, rabbittest.Numbers(3), f.Drain(queue))
}

func TestAStreamIsRefused(t *testing.T) {
	f := setUp(t)
	stream := f.Queue(amqp.Table{"x-queue-type": "stream"})
	p := f.Start(read(f.source(stream)), collect(nil))
	require.Error(t, p.WaitReady(t.Context()), "it would skip all that came while it was not connected")
	assert.ErrorContains(t, f.Wait(p), "is a stream")
}

func TestALargeIntInArgsIsNotTruncated(t *testing.T) {
	f := setUp(t)
	queue := f.Name()
	limit := int64(4<<30 + 1) // Its low 32 bits would make the queue drop all but one byte.
	sink := rabbitmq.NewSink(rabbitmq.SinkConfig{URL: f.URL, RoutingKey: queue, Declare: rabbitmq.Declarations{
		Queues: []rabbitmq.Queue{{Name: queue, Args: amqp.Table{"x-max-length-bytes": int(limit)}}},
	}})
	require.NoError(t, f.Run(read(numbers(5).Source()), write(in, sink)))
	assert.Equal(t, rabbittest.Numbers(5), f.Drain(queue))
}

func TestHeadersThatNoSourceCouldReadAreRefused(t *testing.T) {
	nested := func(depth int, leaf string) string {
		return strings.Repeat("[", depth) + leaf + strings.Repeat("]", depth)
	}
	nulls := func(n int) string { return "[" + strings.Repeat("null,", n-1) + "null]" }
	f := setUp(t)
	queue, source, letters := f.Queue(nil), memory.NewTopic("source"), memory.NewTopic("letters")
	for _, r := range [][2]string{
		{"deep enough", nested(32, "null")}, {"too deep", nested(33, "null")}, {"long enough", nulls(8192)}, {"too long", nulls(8193)},
	} {
		source.Append(message.Record{Value: []byte(r[0]), Headers: message.Headers{
			{Key: "amqp-types", Value: []byte(`{"h":` + r[1] + `}`)}, {Key: "h", Value: []byte(r[1])},
		}})
	}
	source.Close()

	require.NoError(t, f.Run(read(source.Source()), write(in, f.sink(queue)).DeadLetter(letters.Sink())))

	require.Len(t, letters.Records(), 2)
	assert.Equal(t, []string{"deep enough", "long enough"}, f.Drain(queue))
}

func TestAwkwardHeadersCarryOver(t *testing.T) {
	f := setUp(t)
	from, to := f.Queue(nil), f.Queue(nil)
	want := []amqp.Publishing{
		{Body: []byte("a header"), Headers: amqp.Table{"content-type": "text/csv"}},
		{Body: []byte("and a property"), ContentType: "text/plain", Headers: amqp.Table{"content-type": "text/csv"}},
		{Body: []byte("milliseconds for seconds"), Headers: amqp.Table{"at": time.Unix(1_700_000_000_000, 0)}},
	}
	f.Publish(from, want...)

	f.finish(f.Start(read(f.source(from)), write(in, f.sink(to))), len(want))

	for i, got := range f.Take(to, len(want)) {
		assert.Equal(t, want[i], publishing(got))
	}
}
