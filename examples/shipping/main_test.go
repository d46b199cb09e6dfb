package main

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/examples/internal/demo"
	"github.com/braid-go/braid/internal/kafkatest"
)

func TestTheCascadeReachesKafkaAfterTheOutage(t *testing.T) {
	c := kafkatest.New(t)
	t.Cleanup(func() { _, _ = c.Admin.DeleteTopics(context.Background(), topic) })
	require.NoError(t, demo.Run(t.Context(), strings.Join(c.Brokers, ","), run, topic))
	assert.ElementsMatch(t, []string{
		`{"Shipment":"tea","Reason":"its warehouse was deleted"}`,
		`{"Shipment":"wool","Reason":"its warehouse was deleted"}`,
	}, kafkatest.Values(c.Read(topic)))
}
