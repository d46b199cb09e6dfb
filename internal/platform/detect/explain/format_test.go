package explain

import (
	"encoding/json"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/detect/model/modeltest"
	"github.com/braid-go/braid/internal/platform/platformtest"
)

func TestVersion1IsReadAndANewerOneRefused(t *testing.T) {
	platformtest.EachDatabase(t, func(t *testing.T, db *database.DB) {
		modeltest.LoadSample(t, db)
		f := newFixture(t, db, OpenAI)
		f.clock = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC) // when the sample's one call failed
		f.raise("failed", "new")
		for _, step := range []struct {
			wait time.Duration
			want []string
		}{
			{9 * time.Second, []string{"", ""}},
			{time.Second, []string{"", "Because."}},
			{100 * time.Second, []string{"", "Because."}},
		} {
			require.NoError(t, f.after(step.wait))
			assert.Equal(t, step.want, f.explanations())
		}
		assert.Equal(t, []string{"1"}, f.column("SELECT attempts FROM braid_explanation_claims"))
		require.NoError(t, f.after(10*time.Second))
		assert.Equal(t, []string{"Because.", "Because."}, f.explanations())

		_, err := db.Do(t.Context(), "INSERT INTO braid_explanations_schema (version) VALUES (99)")
		require.NoError(t, err)
		_, err = Open(t.Context(), f.config, db, f.alerts, f.rules.Secrets)
		assert.ErrorContains(t, err, "newer")
	})
}

func FuzzReply(f *testing.F) {
	for _, c := range answers {
		f.Add(c.body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		var (
			chat    completion
			message anthropic.Message
		)
		_, _ = json.Unmarshal([]byte(body), &chat), json.Unmarshal([]byte(body), &message)
		for _, r := range []reply{chat.reply(), replyOf(&message)} {
			text, err := r.explanation()
			require.Equal(t, err != nil, text == "")
			require.LessOrEqual(t, len(text), maxAnswer)
			require.True(t, utf8.ValidString(text))
			require.Equal(t, plain(text), text)
		}
	})
}
