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

func TestEachRunCopiesItsRecentRecords(t *testing.T) {
	c := kafkatest.New(t)
	t.Cleanup(func() { _, _ = c.Admin.DeleteTopics(context.Background(), original, replica) })
	for range 2 {
		require.NoError(t, demo.Run(t.Context(), strings.Join(c.Brokers, ","), run, original, replica))
	}
	assert.Equal(t,
		[]string{"from a minute ago", "from just now", "from a minute ago", "from just now"},
		kafkatest.Values(c.Read(replica)))
}
