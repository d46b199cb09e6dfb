package engine

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzDecodeMarks(f *testing.F) {
	for _, seed := range []string{
		"", "consumer-1", `{"braid":`, `{"braid":2}`, `{"braid":1,"windows":null}`,
		`{"braid":1,"windows":{"count":{"size":60,"slide":30,"watermark":-90,"offset":41}}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, state string) {
		marks, err := decodeMarks(state)
		if err != nil {
			assert.Empty(t, marks)
			return
		}
		if strings.HasPrefix(state, checkpointPrefix) {
			assert.NotNil(t, marks, "a checkpoint is never taken for another client's metadata")
		}
		for _, m := range marks {
			assert.True(t, 0 < m.Slide && m.Slide <= m.Size)
		}
		again, err := decodeMarks(encodeMarks(marks))
		require.NoError(t, err)
		assert.True(t, maps.Equal(marks, again))
	})
}
