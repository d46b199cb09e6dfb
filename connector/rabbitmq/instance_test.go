package rabbitmq_test

import (
	"errors"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/internal/linktest"
	"github.com/braid-go/braid/internal/rabbittest"
)

// everyInstance reads a fanout exchange that has the name of the queue.
func (f *fixture) everyInstance() rabbitmq.SourceConfig {
	name := f.Name()
	return rabbitmq.SourceConfig{URL: f.URL, Queue: name, EveryInstance: true, Declare: rabbitmq.Declarations{
		Exchanges: []rabbitmq.Exchange{{Name: name, Kind: "fanout"}},
		Queues:    []rabbitmq.Queue{{Name: name}},
		Bindings:  []rabbitmq.Binding{{Exchange: name, Queue: name}},
	}}
}

// broadcast publishes to an exchange, and reports whether any queue took the message.
func (f *fixture) broadcast(exchange, body string) (routed bool) {
	f.Do(func(ch *amqp.Channel) error {
		returned := ch.NotifyReturn(make(chan amqp.Return, 1))
		if err := ch.Confirm(false); err != nil {
			return err
		}
		confirmation, err := ch.PublishWithDeferredConfirm(exchange, "", true, false, amqp.Publishing{Body: []byte(body)})
		if err == nil {
			confirmation.Wait()
		}
		routed = len(returned) == 0
		return err
	})
	return routed
}

func TestEveryInstanceGetsEveryMessageFromItsStart(t *testing.T) {
	f := setUp(t)
	config := f.everyInstance()
	source := rabbitmq.NewSource(config)
	assert.True(t, source.Info().EveryInstance)
	early, late := make(chan msg, 10), make(chan msg, 10)

	first := f.Join(read(source), collect(early))
	f.broadcast(config.Queue, "a")
	second := f.Join(read(source), collect(late))
	f.broadcast(config.Queue, "b")

	assert.Equal(t, "a", string(rig.Receive(t, early).Payload))
	assert.Equal(t, "b", string(rig.Receive(t, early).Payload))
	assert.Equal(t, "b", string(rig.Receive(t, late).Payload))
	require.NoError(t, errors.Join(f.Stop(first), f.Stop(second)))
	assert.False(t, f.broadcast(config.Queue, "c"), "no queue is left")
}

func TestAnInstancesQueueOutlastsItsConnection(t *testing.T) {
	f := setUp(t)
	var link linktest.Link
	config := f.everyInstance()
	config.Dial = link.Dial
	got := make(chan msg, 10)
	p := f.Join(read(rabbitmq.NewSource(config)), collect(got))

	link.Cut()
	f.AwaitOutage(p, "rabbitmq at")
	f.broadcast(config.Queue, "meanwhile")
	link.Restore()
	assert.Equal(t, "meanwhile", string(rig.Receive(t, got).Payload))
}

func TestTheQueueOfAnInstanceThatHasGoneExpires(t *testing.T) {
	f := setUp(t)
	var link linktest.Link
	config := f.everyInstance()
	config.Dial, config.Declare.Queues[0].Args = link.Dial, amqp.Table{"x-expires": 1000}
	f.Join(read(rabbitmq.NewSource(config)), collect(make(chan msg, rabbittest.Patience/rabbittest.Tick)))

	link.Cut()
	rig.Eventually(f.t, func() bool { return !f.broadcast(config.Queue, "anyone?") })
}

func TestEveryInstanceNeedsABindingAndRoomForItsSuffix(t *testing.T) {
	err := rabbitmq.NewSource(rabbitmq.SourceConfig{Queue: strings.Repeat("q", 250), EveryInstance: true, Declare: rabbitmq.Declarations{
		Bindings: []rabbitmq.Binding{{Exchange: "e", Queue: "another"}},
	}}).Info().Err
	assert.ErrorContains(t, err, "add a binding of Queue")
	assert.ErrorContains(t, err, "longer than the 238 bytes")
}
