package uuid7_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/uuid7"
)

func TestAt(t *testing.T) {
	at, seen := time.UnixMilli(1_700_000_000_123), map[string]bool{}
	for range 1000 {
		text := uuid7.At(at)
		id, err := uuid.Parse(text)
		require.NoError(t, err)
		require.Equal(t, uuid.Version(7), id.Version())
		require.Equal(t, uuid.RFC4122, id.Variant())
		require.True(t, at.Equal(time.Unix(id.Time().UnixTime())))
		require.Less(t, text, uuid7.At(at.Add(time.Millisecond)))
		seen[text] = true
	}
	assert.Len(t, seen, 1000)
}
