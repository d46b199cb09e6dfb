package rabbitmq_test

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/internal/rabbittest"
	"github.com/braid-go/braid/metadata"
)

var errRefused = errors.New("refused")

func failOn(body string) func(context.Context, msg) error {
	return func(_ context.Context, m msg) error {
		if string(m.Payload) == body {
			return errRefused
		}
		return nil
	}
}

func TestQueueToQueue(t *testing.T) {
	for _, kind := range []string{"classic", "quorum"} {
		t.Run(kind, func(t *testing.T) {
			f := setUp(t)
			from, to := f.Queue(amqp.Table{"x-queue-type": kind}), f.Queue(amqp.Table{"x-queue-type": kind})
			f.Fill(from, 3000)

			f.finish(f.Start(read(f.source(from)), write(in, f.sink(to))), 3000)

			got := f.Take(to, 3000)
			assert.Equal(t, rabbittest.Numbers(3000), rabbittest.Bodies(got))
			assert.Equal(t, amqp.Persistent, got[0].DeliveryMode)
			assert.Zero(t, f.Ready(from))
		})
	}
}

func TestFailureAcknowledgesOnlyWhatCameBefore(t *testing.T) {
	f := setUp(t)
	queue := f.Queue(nil)
	f.Fill(queue, 10)

	require.ErrorIs(t, f.Run(read(f.source(queue)), consume(failOn("6"))), errRefused)

	assert.Equal(t, []string{"6", "7", "8", "9"}, rabbittest.Bodies(f.Take(queue, 4)))
}

func TestRedeliveriesAreCounted(t *testing.T) {
	for kind, want := range map[string][]int{"classic": {1, 2, 2, 2}, "quorum": {1, 2, 3, 4}} {
		t.Run(kind, func(t *testing.T) {
			f := setUp(t)
			queue := f.Name()
			var counts []int
			p := f.Join(
				read(rabbitmq.NewSource(rabbitmq.SourceConfig{
					URL: f.URL, Queue: queue, RequeueDelay: time.Millisecond,
					Declare: rabbitmq.Declarations{Queues: []rabbitmq.Queue{{Name: queue, Quorum: kind == "quorum"}}},
				})),
				consume(func(_ context.Context, m msg) error {
					delivery, _ := metadata.Get[rabbitmq.Incoming](m)
					if counts = append(counts, delivery.DeliveryCount); len(counts) < len(want) {
						return errRefused
					}
					return nil
				}).Redeliver(),
			)
			f.Fill(queue, 1)

			f.finish(p, len(want))
			assert.Equal(t, want, counts)
			assert.Zero(t, f.Ready(queue))
		})
	}
}

func TestOthersPassAMessageThatWaitsToBeRequeued(t *testing.T) {
	f := setUp(t)
	queue := f.Queue(nil)
	f.Fill(queue, 100)
	source := rabbitmq.NewSource(rabbitmq.SourceConfig{URL: f.URL, Queue: queue, Prefetch: 5, RequeueDelay: time.Hour})

	f.finish(f.Start(read(source), consume(failOn("3")).Redeliver()), 100)

	assert.Equal(t, []string{"3"}, rabbittest.Bodies(f.Take(queue, 1)))
	assert.Zero(t, f.Ready(queue))
}

func TestDeadLetterKeepsPropertiesAndDoesNotExpire(t *testing.T) {
	f := setUp(t)
	queue, letters := f.Queue(nil), f.Queue(nil)
	f.Publish(queue, amqp.Publishing{Body: []byte("bad"), MessageId: "id", Expiration: "3600000", Headers: amqp.Table{"n": int16(7)}})

	f.finish(f.Start(read(f.source(queue)), consume(failOn("bad")).DeadLetter(f.sink(letters))), 1)

	letter := f.Take(letters, 1)[0]
	assert.Equal(t, "id", letter.MessageId)
	assert.Empty(t, letter.Expiration)
	assert.Equal(t, int16(7), letter.Headers["n"])
	assert.Equal(t, "handle", letter.Headers["braid-stage"])
	assert.Zero(t, f.Ready(queue))
}

func TestUnroutableDeadLetterLeavesTheMessage(t *testing.T) {
	f := setUp(t)
	queue := f.Queue(nil)
	f.Fill(queue, 1)

	err := f.Run(read(f.source(queue)), consume(failOn("0")).DeadLetter(f.sink(f.Name())))

	assert.ErrorContains(t, err, "NO_ROUTE")
	assert.Len(t, f.Take(queue, 1), 1)
}

func TestStaleAcksNeverReachTheNewChannel(t *testing.T) {
	// An acknowledgement on channel 1 of the tag 999, for which the broker closes only the channel.
	unknownTag := []byte{1, 0, 1, 0, 0, 0, 13, 0, 60, 0, 80, 0, 0, 0, 0, 0, 0, 3, 231, 0, 0xCE}
	for name, lose := range map[string]func(net.Conn) error{
		"connection": net.Conn.Close,
		"channel": func(conn net.Conn) error {
			_, err := conn.Write(unknownTag)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.Config.DrainTimeout = time.Millisecond
			queue, conns, held := f.Queue(nil), make(chan net.Conn, 10), make(chan *ack.Staged, 20)
			f.Fill(queue, 10)
			p := f.Start(
				read(rabbitmq.NewSource(rabbitmq.SourceConfig{
					URL: f.URL, Queue: queue,
					Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
						conn, err := new(net.Dialer).DialContext(ctx, network, address)
						conns <- conn
						return conn, err
					},
				})),
				consume(func(_ context.Context, m msg) error {
					held <- m.StageAck()
					return nil
				}),
			)
			ten := func() (acks []*ack.Staged) {
				for range 10 {
					acks = append(acks, rig.Receive(t, held))
				}
				return acks
			}

			stale := ten()
			require.NoError(t, lose(rig.Receive(t, conns)))
			fresh := ten()
			for _, s := range append(stale, fresh[0]) {
				s.Ack()
			}
			rig.Eventually(f.t, func() bool { return p.Stats().Stage("read").Committed > 0 })

			assert.Error(t, f.Stop(p))
			assert.Equal(t, rabbittest.Numbers(10)[1:], rabbittest.Bodies(f.Take(queue, 9)))
		})
	}
}

func TestDeletedQueue(t *testing.T) {
	remove := func(f *fixture, queue string) {
		f.Do(func(ch *amqp.Channel) error {
			_, err := ch.QueueDelete(queue, false, false, false)
			return err
		})
	}
	t.Run("is declared again", func(t *testing.T) {
		f := setUp(t)
		queue, got := f.Name(), make(chan msg, 1)
		f.Join(read(rabbitmq.NewSource(rabbitmq.SourceConfig{URL: f.URL, Queue: queue, Declare: declared(queue)})), collect(got))

		remove(f, queue)
		f.AwaitConsumer(queue)
		f.Fill(queue, 1)
		rig.Receive(t, got)
	})
	t.Run("is waited for", func(t *testing.T) {
		f := setUp(t)
		queue, got := f.Queue(nil), make(chan msg, 1)
		p := f.Join(read(f.source(queue)), collect(got))

		remove(f, queue)
		f.AwaitOutage(p, queue)
		f.Do(func(ch *amqp.Channel) error {
			_, err := ch.QueueDeclare(queue, true, false, false, false, nil)
			return err
		})
		f.Fill(queue, 1)
		rig.Receive(t, got)
		f.awaitReady(p)
	})
}

func TestConflictingDeclarationStopsThePipeline(t *testing.T) {
	f := setUp(t)
	queue := f.Queue(amqp.Table{"x-max-length": 5})

	err := f.Run(read(rabbitmq.NewSource(rabbitmq.SourceConfig{URL: f.URL, Queue: queue, Declare: declared(queue)})), collect(nil))

	assert.ErrorContains(t, err, "x-max-length")
}
