package rabbitmq_test

import (
	"context"
	"errors"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/topology"
)

type (
	couple = message.Message[topology.Paired[int, []byte]]
	single = topology.Unpaired[int, []byte]
)

// pairWith pairs a queue's messages with the numbers of another source, all under one key.
func pairWith(numbers, queue connector.Source, within time.Duration, handle func(context.Context, couple) error) []topology.AnyStage {
	lefts, pairs, rest := topology.NewChannel[int]("lefts"), topology.NewChannel[topology.Paired[int, []byte]]("pairs"), topology.NewChannel[single]("rest")
	return []topology.AnyStage{
		topology.Read("numbers", numbers, codec.JSON[int](), lefts), read(queue),
		topology.Pair("pair", lefts, in, pairs, topology.Pairing[int, []byte]{
			Left: func(int) string { return "k" }, Right: func([]byte) string { return "k" }, Within: within, Unpaired: rest,
		}),
		topology.Consume("pairs", pairs, handle),
		topology.Consume("rest", rest, func(context.Context, message.Message[single]) error { return errors.New("unpaired") }),
	}
}

func TestAPairOfKafkaAndRabbitMQAcknowledgesBothOrNeither(t *testing.T) {
	f := setUp(t)
	queue := f.Queue(nil)
	sink, numbers := kafkaTopic(t)
	require.NoError(t, f.Run(read(memory.Of("numbers", "7").Source()), write(in, sink)))
	f.Publish(queue, amqp.Publishing{Body: []byte("seven")})

	refused := errors.New("refused")
	require.ErrorIs(t, f.Run(pairWith(numbers, f.source(queue), time.Hour, func(context.Context, couple) error { return refused })...), refused)

	pairs := make(chan couple, 1)
	p := f.Start(pairWith(numbers, f.source(queue), time.Hour, func(_ context.Context, m couple) error {
		pairs <- m
		return nil
	})...)
	m := rig.Receive(t, pairs)
	f.finish(p, 1)
	assert.Equal(t, topology.Paired[int, []byte]{Key: "k", Left: 7, Right: []byte("seven")}, m.Payload)
	_, fromKafka := metadata.Get[kafka.Incoming](m)
	_, fromQueue := metadata.Get[rabbitmq.Incoming](m)
	assert.True(t, fromKafka && fromQueue, "it has the metadata of both")
	assert.EqualValues(t, 1, p.Stats().Stage("numbers").Committed)
	assert.Zero(t, f.Ready(queue))
}

func TestAPairStopsRatherThanGuessWhenItSharesAQueue(t *testing.T) {
	f := setUp(t)
	queue := f.Queue(nil)
	f.Join(read(f.source(queue)), collect(make(chan msg)))
	err := f.Run(pairWith(memory.Of("numbers", "7").Source(), f.source(queue), 2*time.Second, func(context.Context, couple) error { return nil })...)
	assert.ErrorContains(t, err, `another instance reads part of source "read"`)
}
