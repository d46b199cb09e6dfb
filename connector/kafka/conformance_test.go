package kafka_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/connector/connectortest"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/internal/kafkatest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	connectortest.Run(t, connectortest.Harness{
		TimePrecision: time.Millisecond,
		NewTopic: func(t *testing.T) connectortest.Topic {
			f, link := setUpOn(t, kafkatest.New(t), 1, "max.message.bytes=8388608"), new(kafkatest.Link)
			return connectortest.Topic{
				Source: kafka.NewSource(f.sourceConfig(link.Option())),
				Sink:   f.sink(f.topic, link.Option(), kgo.ProducerBatchMaxBytes(8<<20)),
				Stored: func() int { return int(f.Ends(f.topic)[0]) },
				Cut: func() func() {
					link.Cut()
					return link.Restore
				},
			}
		},
	})
}
