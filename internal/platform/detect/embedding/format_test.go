package embedding

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/detect/model/modeltest"
)

func TestVersion1IsReadAndANewerOneRefused(t *testing.T) {
	eachEmptyDatabase(t, func(t *testing.T, db *database.DB) {
		modeltest.LoadSample(t, db)
		f := newFixture(t, db)
		usual, err := f.store.baseline(t.Context(), "order", 3)
		require.NoError(t, err)
		assert.Equal(t, baseline{vector{0.5, 0.3, -0.4}, 2}, usual)
		written := time.UnixMicro(1798904707000000)
		require.NoError(t, f.store.expire(t.Context(), written.Add(retention-time.Hour)))
		assert.Equal(t, 2, f.stored())
		require.NoError(t, f.store.expire(t.Context(), written.Add(retention+time.Hour)))
		assert.Zero(t, f.stored())

		_, err = db.Do(t.Context(), "INSERT INTO braid_embeddings_schema (version) VALUES (99)")
		require.NoError(t, err)
		_, err = openStore(t.Context(), db, "small")
		assert.ErrorContains(t, err, "newer")
	})
}

func FuzzReply(f *testing.F) {
	f.Add(`{"data":[{"index":1,"embedding":[3e38,1e-45]},{"index":0,"embedding":[1e-45,0]}]}`)
	f.Add(`{"data":[{"embedding":[1]},{"embedding":[-2]}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		var answer reply
		if json.Unmarshal([]byte(body), &answer) != nil {
			return
		}
		vectors, _ := answer.vectors(2)
		for _, v := range vectors {
			require.Len(t, v, len(vectors[0]))
			require.InDelta(t, 1, v.length(), 1e-3)
		}
	})
}
