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

func TestEveryOrderIsAccountedFor(t *testing.T) {
	c := kafkatest.New(t)
	t.Cleanup(func() { _, _ = c.Admin.DeleteTopics(context.Background(), topics...) })
	require.NoError(t, demo.Run(t.Context(), strings.Join(c.Brokers, ","), run, topics...))
	assert.Contains(t, strings.Join(kafkatest.Values(c.Read(manifestsTopic)), ""), `{"order":"order-0","due":6000,"paid":6000}`)
	assert.Empty(t, c.Read(lateTopic))
}
