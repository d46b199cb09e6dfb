package kafka_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/connector/kafka"
)

var brokers = []string{"localhost:9092"}

func sourceFault(change func(*kafka.SourceConfig)) error {
	config := kafka.SourceConfig{Brokers: brokers, Topics: []string{"t"}, Group: "g"}
	change(&config)
	return kafka.NewSource(config).Info().Err
}

func TestConfigFaultsNameTheField(t *testing.T) {
	type config = kafka.SourceConfig
	for want, change := range map[string]func(*config){
		"Brokers needs":          func(c *config) { c.Brokers = nil },
		"Brokers has an address": func(c *config) { c.Brokers = []string{"a:1,b:1"} },
		"Brokers is wrong":       func(c *config) { c.Brokers = []string{"a:port"} },
		"Topics is empty":        func(c *config) { c.Topics = nil },
		"Topics is wrong":        func(c *config) { c.Topics = []string{"a b"} },
		"Topics repeats":         func(c *config) { c.Topics = []string{"a", "a"} },
		"Pattern is set":         func(c *config) { c.Pattern = "a" },
		"Pattern must be":        func(c *config) { c.Topics, c.Pattern = nil, "(" },
		"Group is empty":         func(c *config) { c.Group = "" },
		"CommitInterval is":      func(c *config) { c.CommitInterval = -1 },
		"RevokeTimeout is":       func(c *config) { c.RevokeTimeout = -1 },
		"BufferBytes is":         func(c *config) { c.BufferBytes = -1 },
		"Options holds nil":      func(c *config) { c.Options = []kgo.Opt{nil} },
		"Options is refused":     func(c *config) { c.Options = []kgo.Opt{kgo.SessionTimeout(1)} },
	} {
		assert.ErrorContains(t, sourceFault(change), "kafka.SourceConfig."+want)
	}
	assert.ErrorContains(t, kafka.NewSink(kafka.SinkConfig{}).Info().Err, "kafka.SinkConfig.Brokers")
	assert.ErrorContains(t, kafka.NewSink(kafka.SinkConfig{Brokers: brokers, Topic: "a/b"}).Info().Err, "kafka.SinkConfig.Topic")
}

func TestOptionsCannotDefeatTheGuarantees(t *testing.T) {
	for name, option := range map[string]kgo.Opt{
		"GreedyAutoCommit":    kgo.GreedyAutoCommit(),
		"AutoCommitMarks":     kgo.AutoCommitMarks(),
		"ConsumeResetOffset":  kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()),
		"ConsumeStartOffset":  kgo.ConsumeStartOffset(kgo.NewOffset().AtEnd()),
		"ConsumeRegex":        kgo.ConsumeRegex(),
		"ConsumeTopics":       kgo.ConsumeTopics("other"),
		"FetchIsolationLevel": kgo.FetchIsolationLevel(kgo.ReadUncommitted()),
		"OnPartitionsRevoked": kgo.OnPartitionsRevoked(func(context.Context, *kgo.Client, map[string][]int32) {}),
	} {
		assert.ErrorContains(t, sourceFault(func(c *kafka.SourceConfig) { c.Options = []kgo.Opt{option} }), "may not hold kgo."+name)
	}
	for name, option := range map[string]kgo.Opt{
		"RequiredAcks":              kgo.RequiredAcks(kgo.NoAck()),
		"DisableIdempotentWrite":    kgo.DisableIdempotentWrite(),
		"RecordDeliveryTimeout":     kgo.RecordDeliveryTimeout(time.Minute),
		"DefaultProduceTopicAlways": kgo.DefaultProduceTopicAlways(),
		"TransactionalID":           kgo.TransactionalID("id"),
		"MaxBufferedBytes":          kgo.MaxBufferedBytes(1),
	} {
		sink := kafka.NewSink(kafka.SinkConfig{Brokers: brokers, Options: []kgo.Opt{option}})
		assert.ErrorContains(t, sink.Info().Err, "may not hold kgo."+name)
	}
}

func TestTuningOptionsSuitBothSides(t *testing.T) {
	options := []kgo.Opt{
		kgo.ClientID("id"), kgo.DialTLS(), kgo.FetchMaxBytes(1 << 20), kgo.SessionTimeout(time.Minute),
		kgo.ProducerBatchCompression(kgo.ZstdCompression()),
	}
	assert.NoError(t, sourceFault(func(c *kafka.SourceConfig) { c.Options = options }))
	assert.NoError(t, kafka.NewSink(kafka.SinkConfig{Brokers: brokers, Options: options}).Info().Err)
}
