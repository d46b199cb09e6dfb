package events

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/components/cqrs"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/pubsub/gochannel"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/bench/internal/load"
	"github.com/braid-go/braid/event"
)

type placed struct {
	Order, Customer string
	Cents           int
}

// countdown is closed by the last of n calls.
type countdown struct {
	left atomic.Int64
	done chan struct{}
}

func newCountdown(n int) *countdown {
	c := &countdown{done: make(chan struct{})}
	c.left.Store(int64(n))
	return c
}

func (c *countdown) count() {
	if c.left.Add(-1) == 0 {
		close(c.done)
	}
}

// run starts a bus, and returns what stops it.
func run(b *testing.B, config event.Config, sets ...event.HandlerSet) (bus *event.Bus, stop func()) {
	config.Service, config.Pipeline.Logger = "bench", slog.New(slog.DiscardHandler)
	bus, err := event.NewBus(config)
	require.NoError(b, err)
	_, err = bus.Subscribe(sets...)
	require.NoError(b, err)
	ctx, cancel := context.WithCancel(b.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- bus.Run(ctx) }()
	return bus, func() {
		cancel()
		require.NoError(b, <-stopped)
	}
}

// BenchmarkBus publishes events from one goroutine, each with an ID, to one handler in the
// same process. It ends when all are handled.
func BenchmarkBus(b *testing.B) {
	b.Run("braid", func(b *testing.B) {
		handled := newCountdown(b.N)
		bus, stop := run(b, event.Config{Types: []event.AnyType{event.Type[placed]{Name: "placed"}}},
			event.On("count", func(context.Context, placed) error {
				handled.count()
				return nil
			}))
		defer stop()
		publishAll(b, handled, func(ctx context.Context, e placed) error {
			_, err := bus.Submit(ctx, e)
			return err
		})
	})
	for _, blocking := range []bool{false, true} {
		b.Run(fmt.Sprint("watermill-typed/blocking=", blocking), func(b *testing.B) { watermillBus(b, blocking, typedBus) })
		b.Run(fmt.Sprint("watermill-bytes/blocking=", blocking), func(b *testing.B) { watermillBus(b, blocking, bytesBus) })
	}
}

type publisher func(context.Context, placed) error

func publishAll(b *testing.B, handled *countdown, publish publisher) {
	ctx := b.Context()
	b.ReportAllocs()
	b.ResetTimer()
	for i := range b.N {
		if err := publish(ctx, placed{"order", "customer", i}); err != nil {
			b.Fatal(err)
		}
	}
	<-handled.done
	b.StopTimer()
}

// watermillBus keeps order only if it is blocking.
func watermillBus(b *testing.B, blocking bool, wire func(*testing.B, *message.Router, *gochannel.GoChannel, *countdown) publisher) {
	channel := gochannel.NewGoChannel(gochannel.Config{OutputChannelBuffer: 1024, BlockPublishUntilSubscriberAck: blocking}, nil)
	router, err := message.NewRouter(message.RouterConfig{}, watermill.NopLogger{})
	require.NoError(b, err)
	handled := newCountdown(b.N)
	publish := wire(b, router, channel, handled)
	stopped := make(chan error, 1)
	go func() { stopped <- router.Run(context.Background()) }()
	<-router.Running()
	publishAll(b, handled, publish)
	require.NoError(b, router.Close())
	require.NoError(b, <-stopped)
}

// typedBus is Watermill's event bus, which encodes its events.
func typedBus(b *testing.B, router *message.Router, channel *gochannel.GoChannel, handled *countdown) publisher {
	bus, err := cqrs.NewEventBusWithConfig(channel, cqrs.EventBusConfig{
		GeneratePublishTopic: func(cqrs.GenerateEventPublishTopicParams) (string, error) { return "placed", nil },
		Marshaler:            cqrs.JSONMarshaler{},
	})
	require.NoError(b, err)
	processor, err := cqrs.NewEventProcessorWithConfig(router, cqrs.EventProcessorConfig{
		GenerateSubscribeTopic: func(cqrs.EventProcessorGenerateSubscribeTopicParams) (string, error) { return "placed", nil },
		SubscriberConstructor:  func(cqrs.EventProcessorSubscriberConstructorParams) (message.Subscriber, error) { return channel, nil },
		Marshaler:              cqrs.JSONMarshaler{},
	})
	require.NoError(b, err)
	require.NoError(b, processor.AddHandlers(cqrs.NewEventHandler("count", func(context.Context, *placed) error {
		handled.count()
		return nil
	})))
	return func(ctx context.Context, e placed) error { return bus.Publish(ctx, e) }
}

// bytesBus is Watermill's router alone, with a payload that needs no encoding.
func bytesBus(_ *testing.B, router *message.Router, channel *gochannel.GoChannel, handled *countdown) publisher {
	router.AddConsumerHandler("count", "placed", channel, func(*message.Message) error {
		handled.count()
		return nil
	})
	return func(context.Context, placed) error {
		return channel.Publish("placed", message.NewMessage(watermill.NewUUID(), load.Payload))
	}
}
