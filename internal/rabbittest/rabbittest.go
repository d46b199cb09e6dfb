// Package rabbittest gives tests the RabbitMQ broker that BRAID_RABBITMQ_URL names,
// and skips them if it is unset.
//
// That broker is shared, so every queue and exchange has a name of its own, and a
// test that would disturb others starts a [Node]. Helpers end the test if they
// fail, and must be called on its goroutine.
package rabbittest

import (
	"crypto/rand"
	"os"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	// Patience is how long a test waits for what should happen at once.
	Patience = 60 * time.Second
	// Tick is how often a test looks whether it has.
	Tick = 20 * time.Millisecond
)

// ackEvery is below the 2,000 deliveries that a quorum queue lets a consumer hold.
const ackEvery = 1000

// Broker is a broker for one test.
type Broker struct {
	// URL is where to connect.
	URL string

	t    testing.TB
	conn *amqp.Connection
}

// New returns the shared broker.
func New(t testing.TB) *Broker {
	t.Helper()
	return At(t, sharedURL(t))
}

// At returns the broker at a URL.
func At(t testing.TB, url string) *Broker {
	b := &Broker{URL: url, t: t}
	t.Cleanup(func() {
		if b.conn != nil {
			_ = b.conn.CloseDeadline(time.Now().Add(Patience)) // The broker may have closed it.
		}
	})
	return b
}

func sharedURL(t testing.TB) string {
	t.Helper()
	url := os.Getenv("BRAID_RABBITMQ_URL")
	if url == "" {
		t.Skip("BRAID_RABBITMQ_URL is not set: see scripts/services")
	}
	return url
}

// Do calls f with a new channel, which it closes afterwards.
func (b *Broker) Do(f func(*amqp.Channel) error) {
	b.t.Helper()
	require.NoError(b.t, b.do(f))
}

func (b *Broker) do(f func(*amqp.Channel) error) error {
	if b.conn == nil || b.conn.IsClosed() {
		conn, err := amqp.Dial(b.URL)
		if err != nil {
			return err
		}
		b.conn = conn
	}
	ch, err := b.conn.Channel()
	if err != nil {
		return err
	}
	defer ch.Close()
	return f(ch)
}

// Name returns a new name. The queue and the exchange that have it are deleted when the test ends.
func (b *Broker) Name() string {
	name := "braid-" + rand.Text()
	b.t.Cleanup(func() {
		assert.NoError(b.t, b.do(func(ch *amqp.Channel) error {
			if _, err := ch.QueueDelete(name, false, false, false); err != nil {
				return err
			}
			return ch.ExchangeDelete(name, false, false)
		}))
	})
	return name
}

// Queue declares a durable queue with a new name. args may be nil.
func (b *Broker) Queue(args amqp.Table) string {
	b.t.Helper()
	name := b.Name()
	b.Do(func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(name, true, false, false, false, args)
		return err
	})
	return name
}

// Publish adds persistent messages to a queue, and waits until it has them.
func (b *Broker) Publish(queue string, messages ...amqp.Publishing) {
	b.t.Helper()
	b.Do(func(ch *amqp.Channel) (err error) {
		require.NoError(b.t, ch.Confirm(false))
		confirms := make([]*amqp.DeferredConfirmation, len(messages))
		for i, m := range messages {
			m.DeliveryMode = amqp.Persistent
			if confirms[i], err = ch.PublishWithDeferredConfirm("", queue, false, false, m); err != nil {
				return err
			}
		}
		for _, confirm := range confirms {
			require.True(b.t, confirm.Wait(), "a publish was not confirmed")
		}
		return nil
	})
}

// Fill publishes the bodies that [Numbers] returns.
func (b *Broker) Fill(queue string, n int) {
	b.t.Helper()
	messages := make([]amqp.Publishing, n)
	for i, body := range Numbers(n) {
		messages[i].Body = []byte(body)
	}
	b.Publish(queue, messages...)
}

// Numbers returns "0", "1" and so on, n in all.
func Numbers(n int) []string {
	numbers := make([]string, n)
	for i := range numbers {
		numbers[i] = strconv.Itoa(i)
	}
	return numbers
}

// Ready returns how many messages of a queue wait for a consumer.
func (b *Broker) Ready(queue string) int {
	b.t.Helper()
	var q amqp.Queue
	b.Do(func(ch *amqp.Channel) (err error) {
		q, err = ch.QueueDeclarePassive(queue, true, false, false, false, nil)
		return err
	})
	return q.Messages
}

// AwaitConsumer waits until a queue exists and has a consumer.
func (b *Broker) AwaitConsumer(queue string) {
	b.t.Helper()
	require.Eventually(b.t, func() bool {
		var q amqp.Queue
		err := b.do(func(ch *amqp.Channel) (err error) {
			q, err = ch.QueueDeclarePassive(queue, true, false, false, false, nil)
			return err
		})
		return err == nil && q.Consumers > 0
	}, Patience, Tick)
}

// Take waits for the first n messages of a queue, and removes them.
func (b *Broker) Take(queue string, n int) []amqp.Delivery {
	b.t.Helper()
	if n == 0 {
		return nil
	}
	var taken []amqp.Delivery
	b.Do(func(ch *amqp.Channel) error {
		deliveries, err := ch.Consume(queue, "", false, false, false, false, nil)
		require.NoError(b.t, err)
		for timeout := time.After(Patience); len(taken) < n; {
			select {
			case d, ok := <-deliveries:
				require.True(b.t, ok, "the consumer has ended")
				if taken = append(taken, d); len(taken)%ackEvery == 0 || len(taken) == n {
					require.NoError(b.t, d.Ack(true))
				}
			case <-timeout:
				require.FailNow(b.t, "too few messages", "got %d of %d", len(taken), n)
			}
		}
		return nil
	})
	return taken
}

// Drain removes the messages that are ready in a queue, and returns their bodies.
func (b *Broker) Drain(queue string) []string {
	b.t.Helper()
	return Bodies(b.Take(queue, b.Ready(queue)))
}

// Bodies returns the deliveries' bodies.
func Bodies(deliveries []amqp.Delivery) []string {
	bodies := make([]string, len(deliveries))
	for i := range deliveries {
		bodies[i] = string(deliveries[i].Body)
	}
	return bodies
}
