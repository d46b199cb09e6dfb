package rabbitmq

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	wamqp "github.com/ThreeDotsLabs/watermill-amqp/v3/pkg/amqp"
	wmessage "github.com/ThreeDotsLabs/watermill/message"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/internal/rabbittest"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

const bodySize = 100

// job is b.N messages to move. Its clock runs from the first delivery to the last acknowledgement.
type job struct {
	*testing.B
	url, from, to string
	started       func() time.Time
	ended         time.Time
}

func (j *job) start() { j.started() }
func (j *job) end()   { j.ended = time.Now() }

func BenchmarkQueueToQueue(b *testing.B) {
	for _, prefetch := range []int{500, 4000} {
		measure(b, fmt.Sprint("hand/prefetch=", prefetch), func(j *job) { byHand(j, prefetch) })
		measure(b, fmt.Sprint("braid/prefetch=", prefetch), func(j *job) { viaBraid(j, prefetch) })
	}
	measure(b, "braid/default", func(j *job) { viaBraid(j, 0) })
	for _, handlers := range []int{64, 256} {
		measure(b, fmt.Sprint("watermill/handlers=", handlers), func(j *job) { viaWatermill(j, handlers) })
	}
}

// measure fills a queue, moves it, and checks the broker's own counts.
func measure(b *testing.B, name string, move func(*job)) {
	b.Run(name, func(b *testing.B) {
		broker := rabbittest.New(b)
		j := &job{B: b, url: broker.URL, from: broker.Queue(nil), to: broker.Queue(nil), started: sync.OnceValue(time.Now)}
		broker.Publish(j.from, slices.Repeat([]amqp.Publishing{{Body: make([]byte, bodySize)}}, b.N)...)

		move(j)

		require.Zero(b, broker.Ready(j.from), "left in the source")
		require.Equal(b, b.N, broker.Ready(j.to), "in the destination")
		took := j.ended.Sub(j.started())
		b.ReportMetric(float64(took)/float64(b.N), "ns/op")
		b.ReportMetric(float64(b.N)/took.Seconds(), "msg/s")
	})
}

func viaBraid(j *job, prefetch int) {
	in, out := topology.NewChannel[[]byte]("in"), topology.NewChannel[[]byte]("out")
	source := rabbitmq.NewSource(rabbitmq.SourceConfig{URL: j.url, Queue: j.from, Prefetch: prefetch})
	all, seen := make(chan struct{}), 0
	t, err := topology.New(
		topology.Read("read", source, codec.Bytes(), in),
		topology.Filter("count", in, out, func(message.Message[[]byte]) bool {
			j.start()
			if seen++; seen == j.N {
				close(all)
			}
			return true
		}),
		topology.Write("write", out, codec.Bytes(), rabbitmq.NewSink(rabbitmq.SinkConfig{URL: j.url, RoutingKey: j.to})),
	)
	require.NoError(j, err)
	p := pipeline.Start(j.Context(), t, pipeline.Config{})
	select {
	case <-all:
	case <-p.Done():
	}
	p.Stop()
	require.NoError(j, p.Wait())
	j.end() // Braid's time alone includes closing its connections.
}

// byHand pipelines its publishes, and acknowledges a confirmed run in one frame.
func byHand(j *job, prefetch int) {
	open := func() (*amqp.Connection, *amqp.Channel) {
		conn, err := amqp.Dial(j.url)
		require.NoError(j, err)
		ch, err := conn.Channel()
		require.NoError(j, err)
		return conn, ch
	}
	inConn, in := open()
	defer inConn.Close()
	outConn, out := open()
	defer outConn.Close()
	require.NoError(j, in.Qos(prefetch, 0, false))
	require.NoError(j, out.Confirm(false))

	confirms := out.NotifyPublish(make(chan amqp.Confirmation, prefetch))
	var acking sync.WaitGroup
	acking.Go(func() {
		defer j.end()
		for acked := 0; acked < j.N; {
			c := <-confirms // They come in order, and the nth publish is the nth delivery.
			if !assert.True(j, c.Ack) {
				return
			}
			if len(confirms) == 0 || int(c.DeliveryTag)-acked >= prefetch/4 {
				assert.NoError(j, in.Ack(c.DeliveryTag, true))
				acked = int(c.DeliveryTag)
			}
		}
	})
	deliveries, err := in.Consume(j.from, "", false, false, false, false, nil)
	require.NoError(j, err)
	for range j.N {
		d := <-deliveries
		j.start()
		if err := out.Publish("", j.to, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: d.Body}); err != nil {
			j.Fatal(err)
		}
	}
	acking.Wait()
	require.NoError(j, in.Close())
}

// viaWatermill runs many handlers, because a subscription has one message in flight.
func viaWatermill(j *job, handlers int) {
	config, log := wamqp.NewDurableQueueConfig(j.url), watermill.NopLogger{}
	config.Consume.Qos.PrefetchCount = 16
	config.Publish.ConfirmDelivery, config.Publish.ChannelPoolSize = true, handlers
	subscriber, err := wamqp.NewSubscriber(config, log)
	require.NoError(j, err)
	publisher, err := wamqp.NewPublisher(config, log)
	require.NoError(j, err)
	router, err := wmessage.NewRouter(wmessage.RouterConfig{}, log)
	require.NoError(j, err)

	pending := make(chan *wmessage.Message, j.N)
	for i := range handlers {
		router.AddHandler(fmt.Sprint(i), j.from, subscriber, j.to, publisher, func(m *wmessage.Message) ([]*wmessage.Message, error) {
			j.start()
			pending <- m
			return wmessage.PassthroughHandler(m)
		})
	}
	stopped := make(chan error, 1)
	go func() { stopped <- router.Run(context.Background()) }()
	for range j.N {
		<-(<-pending).Acked()
	}
	j.end()
	<-router.Running()
	time.Sleep(100 * time.Millisecond) // Watermill has no way to wait until its acknowledgements are sent.
	require.NoError(j, router.Close())
	require.NoError(j, <-stopped)
}
