//go:build unix

package kafka

import (
	"context"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill"
	wkafka "github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/stretchr/testify/require"
)

// verbatim spares Watermill its headers, and keeps a record's key, partition and time.
type verbatim struct{}

func (verbatim) Unmarshal(r *sarama.ConsumerMessage) (*message.Message, error) {
	return message.NewMessage("", r.Value), nil
}

func (verbatim) Marshal(topic string, m *message.Message) (*sarama.ProducerMessage, error) {
	r := &sarama.ProducerMessage{Topic: topic, Value: sarama.ByteEncoder(m.Payload)}
	key, _ := wkafka.MessageKeyFromCtx(m.Context())
	r.Key = sarama.ByteEncoder(key)
	r.Partition, _ = wkafka.MessagePartitionFromCtx(m.Context())
	r.Timestamp, _ = wkafka.MessageTimestampFromCtx(m.Context())
	return r, nil
}

// copyByWatermill is timed to its last acknowledgement, without the commit that follows.
func copyByWatermill(j *job) cost {
	in, out := wkafka.DefaultSaramaSubscriberConfig(), wkafka.DefaultSaramaSyncPublisherConfig()
	in.Version, out.Version = sarama.V2_1_0_0, sarama.V2_1_0_0 // the oldest that Kafka 4 takes
	in.Consumer.Offsets.Initial = sarama.OffsetOldest
	out.Producer.RequiredAcks, out.Producer.Partitioner = sarama.WaitForAll, sarama.NewManualPartitioner
	if j.compression == "lz4" {
		out.Producer.Compression = sarama.CompressionLZ4
	}
	log := watermill.NopLogger{}
	subscriber, err := wkafka.NewSubscriber(wkafka.SubscriberConfig{
		Brokers: j.cluster.Brokers, ConsumerGroup: j.group, Unmarshaler: verbatim{}, OverwriteSaramaConfig: in,
	}, log)
	require.NoError(j, err)
	publisher, err := wkafka.NewPublisher(wkafka.PublisherConfig{Brokers: j.cluster.Brokers, Marshaler: verbatim{}, OverwriteSaramaConfig: out}, log)
	require.NoError(j, err)
	router, err := message.NewRouter(message.RouterConfig{}, log)
	require.NoError(j, err)

	pending := make(chan *message.Message, 1024)
	router.AddHandler("copy", j.from, subscriber, j.to, publisher, func(m *message.Message) ([]*message.Message, error) {
		pending <- m
		if at, _ := wkafka.MessageTimestampFromCtx(m.Context()); !at.After(j.cutoff) {
			return nil, nil
		}
		return []*message.Message{m}, nil
	})
	stopped := make(chan error, 1)
	took := j.measure(func() {
		go func() { stopped <- router.Run(context.Background()) }()
		for range j.records {
			<-(<-pending).Acked()
		}
	})
	j.cluster.AwaitCommitted(j.group, j.from, j.evenly(j.records))
	require.NoError(j, router.Close())
	require.NoError(j, <-stopped)
	return took
}
