package kafka_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/kafkatest"
)

// Topics keep dead letters and other programs read them, so the sample must never change.
func TestSampleOfADeadLetter(t *testing.T) {
	t.Parallel()
	f := setUpOn(t, kafkatest.NewFake(t), 1)
	letters := f.topic
	f.topic = "orders"
	f.CreateTopic(f.topic, 3)
	f.Produce(f.topic, &kgo.Record{
		Partition: 2, Key: []byte("k"), Value: []byte("tea"), Timestamp: time.UnixMilli(1_700_000_000_123),
		Headers: []kgo.RecordHeader{{Key: "own", Value: []byte("v")}},
	})
	refuse := func(context.Context, msg) error { return errors.New("out of stock") }
	require.NoError(t, f.Run(read(f.finite()), consume(refuse).DeadLetter(f.sink(letters))))

	letter := f.Read(letters)[0]
	var headers [][2]string
	for _, h := range letter.Headers {
		headers = append(headers, [2]string{h.Key, string(h.Value)})
	}
	got, err := json.Marshal(map[string]any{
		"Key": string(letter.Key), "Value": string(letter.Value), "Millis": letter.Timestamp.UnixMilli(), "Headers": headers,
	})
	require.NoError(t, err)
	want, err := os.ReadFile("testdata/v1/dead-letter.json")
	require.NoError(t, err)
	assert.JSONEq(t, string(want), string(got))
}
