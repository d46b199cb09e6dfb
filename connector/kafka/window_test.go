package kafka_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func TestTheCommitCarriesTheWatermarkAndStaysBehindOpenWindows(t *testing.T) {
	f := setUp(t, 1)
	dawn := time.Now().Add(-time.Hour).Truncate(time.Minute)
	counts, late := topology.NewChannel[topology.Windowed[int]]("counts"), topology.NewChannel[[]byte]("late")
	// run reads records of those times to the end, and returns what came out.
	run := func(seconds ...time.Duration) (emitted []string) {
		for _, s := range seconds {
			f.Produce(f.topic, &kgo.Record{Key: []byte("k"), Value: []byte("v"), Timestamp: dawn.Add(s * time.Second)})
		}
		require.NoError(t, f.Run(read(f.finite()),
			topology.Aggregate("count", in, counts, topology.Windows[[]byte]{Size: 10 * time.Second, Grace: 5 * time.Second, Late: late, Idle: time.Millisecond},
				func(n int, _ []byte) int { return n + 1 }),
			topology.Consume("counts", counts, func(_ context.Context, m message.Message[topology.Windowed[int]]) error {
				emitted = append(emitted, fmt.Sprint(m.Payload.Start.Sub(dawn), " ", m.Payload.Value))
				return nil
			}),
			topology.Consume("late", late, func(context.Context, msg) error { return fmt.Errorf("a record is late") })))
		return emitted
	}

	assert.Equal(t, []string{"0s 3"}, run(1, 2, 11, 9, 15))
	assert.Equal(t, offsets{0: 2}, f.committed())
	assert.Empty(t, run(), "the record at 9 s is read again, and reopens nothing")
	assert.Equal(t, []string{"10s 3"}, run(16, 25))
	assert.Equal(t, offsets{0: 6}, f.committed())
}

func TestAPairStopsRatherThanGuessWhenItSharesATopic(t *testing.T) {
	f := setUp(t, 2)
	f.Join(read(f.sourceConfig()), consume(func(context.Context, msg) error { return nil }))

	pairs, rest := topology.NewChannel[topology.Paired[[]byte, []byte]]("pairs"), topology.NewChannel[topology.Unpaired[[]byte, []byte]]("rest")
	text, lefts := func(b []byte) string { return string(b) }, f.Topic(1)
	p := f.Join(read(f.sourceConfig()),
		topology.Read("lefts", kafka.NewSource(kafka.SourceConfig{Brokers: f.Brokers, Topics: []string{lefts}, Group: kafkatest.Name("group")}), codec.Bytes(), out),
		topology.Pair("pair", out, in, pairs, topology.Pairing[[]byte, []byte]{Left: text, Right: text, Within: 2 * time.Second, Unpaired: rest}),
		topology.Write("pairs", pairs, codec.JSON[topology.Paired[[]byte, []byte]](), f.sink(lefts)),
		topology.Consume("rest", rest, func(context.Context, message.Message[topology.Unpaired[[]byte, []byte]]) error {
			return fmt.Errorf("it guessed")
		}))
	f.Produce(lefts, kafkatest.Records("alone")...)
	assert.ErrorContains(t, f.Wait(p), `another instance reads part of source "read"`)
}

func TestAFiniteMemberWithOpenWindowsDoesNotWaitForTheOthersCommits(t *testing.T) {
	f := setUp(t, 2)
	f.Produce(f.topic, &kgo.Record{Partition: 0, Key: []byte("a"), Value: []byte("v")}, &kgo.Record{Partition: 1, Key: []byte("b"), Value: []byte("v")})
	counts, late := topology.NewChannel[topology.Windowed[int]]("counts"), topology.NewChannel[[]byte]("late")
	member := func(config kafka.SourceConfig) *pipeline.Pipeline {
		return f.Start(read(config),
			topology.Aggregate("count", in, counts, topology.Windows[[]byte]{Size: time.Hour, Late: late}, func(n int, _ []byte) int { return n + 1 }),
			topology.Consume("counts", counts, func(context.Context, message.Message[topology.Windowed[int]]) error { return nil }),
			topology.Consume("late", late, func(context.Context, msg) error { return nil }))
	}
	require.NoError(t, member(f.sourceConfig()).WaitReady(f.Context()))
	require.NoError(t, f.Wait(member(f.finite())))
	assert.Zero(t, f.committed()[0]+f.committed()[1])
}
