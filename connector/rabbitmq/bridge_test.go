package rabbitmq_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/message"
)

func kafkaTopic(t *testing.T) (*kafka.Sink, *kafka.Source) {
	c := kafkatest.New(t)
	topic := c.Topic(1)
	return kafka.NewSink(kafka.SinkConfig{Brokers: c.Brokers, Topic: topic}),
		kafka.NewSource(kafka.SourceConfig{Brokers: c.Brokers, Topics: []string{topic}, Group: kafkatest.Name("group"), UntilCaughtUp: true})
}

func TestAnAMQPMessageSurvivesKafka(t *testing.T) {
	f := setUp(t)
	from, to := f.Queue(nil), f.Queue(nil)
	sink, source := kafkaTopic(t)
	f.Publish(from, rabbitmq.RichPublishing())

	f.finish(f.Start(read(f.source(from)), write(in, sink)), 1)
	require.NoError(t, f.Run(read(source), write(in, f.sink(to))))

	assert.Equal(t, rabbitmq.RichPublishing(), publishing(f.Take(to, 1)[0]))
}

func TestAKafkaRecordSurvivesRabbitMQ(t *testing.T) {
	f := setUp(t)
	queue, first, last := f.Queue(nil), memory.NewTopic("first"), memory.NewTopic("last")
	sink, source := kafkaTopic(t)
	want := message.Record{Key: []byte{0xff, 0}, Time: time.UnixMilli(1_700_000_000_123), Headers: message.Headers{
		{Key: "z", Value: []byte{0xfe}}, {Key: "a"}, {Key: "z", Value: []byte{}},
	}}
	first.Append(want)
	first.Close()

	require.NoError(t, f.Run(read(first.Source()), write(in, sink)))
	require.NoError(t, f.Run(read(source), write(in, f.sink(queue))))
	f.finish(f.Start(read(f.source(queue)), write(in, last.Sink())), 1)

	got := last.Records()[0]
	got.Origin = message.Origin{}
	assert.Equal(t, want, got)
}
