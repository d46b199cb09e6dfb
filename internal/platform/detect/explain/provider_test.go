package explain

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/detect/model/modeltest"
	"github.com/braid-go/braid/internal/platform/platformtest"
)

var answers = []struct{ provider, body, want, failure string }{
	{Anthropic, `{"content":[{"type":"text","text":"It is"}],"stop_reason":"max_tokens"}`, "It is…", ""},
	{Anthropic, `{"content":[{"type":"text","text":"It is"}],"stop_reason":"model_context_window_exceeded"}`, "It is…", ""},
	{Anthropic, `{"content":[{"type":"text","text":"It is"}],"stop_reason":"refusal"}`, "", "declined"},
	{Anthropic, `{"content":[{"type":"thinking","thinking":"hm"}],"stop_reason":"max_tokens"}`, "", "tokens"},
	{OpenAI, `{"choices":[{"message":{"content":"It is"},"finish_reason":"length"}]}`, "It is…", ""},
	{OpenAI, `{"choices":[{"message":{"content":"It is"},"finish_reason":"content_filter"}]}`, "", "declined"},
	{OpenAI, `{"choices":[{"message":{"content":null,"refusal":"No."},"finish_reason":"stop"}]}`, "", "declined"},
	{OpenAI, `{"choices":[{"message":{"content":"","reasoning":"hm"},"finish_reason":"length"}]}`, "", "tokens"},
	{OpenAI, `{"choices":[{"message":{"content":"\n<think>hm</think>\nSo."},"finish_reason":"stop"}]}`, "So.", ""},
	{OpenAI, `{"choices":[{"message":{"content":"<think>hm"},"finish_reason":"length"}]}`, "", "tokens"},
	{OpenAI, `{"choices":[{"message":{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":"So."}]}}]}`, "So.", ""},
}

func TestOnlyAnAnswerIsStored(t *testing.T) {
	for _, c := range answers {
		f := newFixture(t, platformtest.SQLite(t), c.provider)
		f.mock.Set(modeltest.Say(200, c.body))
		f.raise("one")
		if err := f.after(0); c.failure == "" {
			assert.NoError(t, err, c.body)
		} else {
			assert.ErrorContains(t, err, c.failure, c.body)
		}
		assert.Equal(t, []string{c.want}, f.explanations(), c.body)
	}
}

func TestUselessAnswersAreNotPaidForForEver(t *testing.T) {
	eachProvider(t, func(t *testing.T, f *fixture) {
		f.mock.Set(answer(""))
		f.raise("one")
		for range 10 {
			_ = f.after(24 * time.Hour)
		}
		assert.Len(t, f.mock.Requests(), 3)
	})
}

func TestTheNameOfTheTokenLimitIsLearnt(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t), OpenAI)
	f.mock.Set(func(w http.ResponseWriter, r *http.Request, body string) {
		if strings.Contains(body, `"max_tokens"`) {
			modeltest.Say(400, `{"error":{"message":"Use 'max_completion_tokens'.","param":"max_tokens","code":"unsupported_parameter"}}`)(w, r, body)
			return
		}
		answer("Because.")(w, r, body)
	})
	f.raise("one", "two")
	require.NoError(t, f.after(0))
	require.NoError(t, f.after(time.Minute))
	assert.Equal(t, []string{"Because.", "Because."}, f.explanations())
	assert.Len(t, f.mock.Requests(), 3)
}

func TestARefusalPausesAllAlerts(t *testing.T) {
	for name, c := range map[string]struct {
		reply modeltest.Reply
		pause time.Duration
		want  string
	}{
		"seconds":      {modeltest.Say(429, `{}`, "Retry-After", "600"), 10 * time.Minute, "429"},
		"milliseconds": {modeltest.Say(429, `{}`, "Retry-After-Ms", "300000.5", "Retry-After", "1"), 5 * time.Minute, "429"},
		"date":         {modeltest.Say(503, `{}`, "Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT"), time.Hour, "503"},
		"overloaded":   {modeltest.Say(529, `{"type":"error","error":{"type":"overloaded_error"}}`), time.Minute, "overloaded"},
		"quota":        {modeltest.Say(429, `{"error":{"type":"insufficient_quota"}}`), time.Hour, "billing"},
		"credit":       {modeltest.Say(400, `{"error":{"message":"Your credit balance is too low"}}`), time.Hour, "billing"},
		"payment":      {modeltest.Say(402, `{}`), time.Hour, "billing"},
	} {
		t.Run(name, func(t *testing.T) {
			eachProvider(t, func(t *testing.T, f *fixture) {
				f.raise("one", "two")
				f.mock.Set(c.reply)
				assert.ErrorContains(t, f.after(0), c.want)
				f.mock.Set(answer("Because."))
				require.NoError(t, f.after(c.pause-time.Second))
				assert.Len(t, f.mock.Requests(), 1)
				require.NoError(t, f.after(2*time.Second))
				assert.Len(t, f.mock.Requests(), 2)
			})
		})
	}
}
