package cli

import (
	"cmp"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/braid-go/braid/internal/platform/detect/embedding"
	explanation "github.com/braid-go/braid/internal/platform/detect/explain"
	"github.com/braid-go/braid/internal/platform/detect/model"
	"github.com/braid-go/braid/internal/platform/server"
)

const (
	embeddingFlags   = "detect.embedding."
	explanationFlags = "detect.explanation."
)

// modelFlags are the settings of embeddings and explanations.
type modelFlags struct {
	server.Models
	embeddingKeyFile, explanationKeyFile string
}

func (f *modelFlags) register(flags *pflag.FlagSet) {
	f.Embedding, f.Explanation = embedding.Defaults(), explanation.Defaults()
	e, x := &f.Embedding, &f.Explanation

	flags.BoolVar(&e.Enabled, embeddingFlags+"enabled", false, "send samples of payloads to an OpenAI-compatible endpoint, to find unusual ones")
	registerEndpoint(flags, embeddingFlags, &e.Endpoint, " (default: $EMBEDDING_API_URL)")
	flags.StringVar(&f.embeddingKeyFile, embeddingFlags+"api-key-file", "", "a `file` with the key (default: $EMBEDDING_API_KEY)")
	flags.Var(inUnits(&e.Threshold, 1), embeddingFlags+"anomaly-threshold", "the cosine `distance` from its type's centre that makes an event anomalous")
	flags.Var(inUnits(&e.Interval, time.Millisecond), embeddingFlags+"check-interval-ms", "the `milliseconds` between checks of embeddings")
	flags.Var(inUnits(&e.SampleSize, 1), embeddingFlags+"sample-size", "the most `events` of a type that a check embeds")

	flags.StringVar(&x.Provider, explanationFlags+"provider", "", "send alerts to a language model to be explained, by this `API`: anthropic or openai")
	registerEndpoint(flags, explanationFlags, &x.Endpoint, " (anthropic has a default)")
	flags.StringVar(&f.explanationKeyFile, explanationFlags+"api-key-file", "", "a `file` with the key (default: $EXPLANATION_API_KEY)")
	flags.Var(inUnits(&x.Rate, 1), explanationFlags+"rate", "the most `calls` in a minute, of all instances together")
}

func registerEndpoint(flags *pflag.FlagSet, prefix string, e *model.Endpoint, urlNote string) {
	e.Timeout = e.Limit()
	flags.StringVar(&e.URL, prefix+"url", "", "the base `URL` of the provider's API"+urlNote)
	flags.StringVar(&e.Model, prefix+"model", "", "the `name` of the model")
	flags.Var(inUnits(&e.Timeout, time.Millisecond), prefix+"timeout-ms", "the `milliseconds` that a call may take")
}

// complete returns the settings with their keys. No variable that it reads turns anything on.
func (f *modelFlags) complete() (m server.Models, err error) {
	m = f.Models
	m.Embedding.URL = cmp.Or(m.Embedding.URL, os.Getenv("EMBEDDING_API_URL"))
	if m.Embedding.Key, err = readSecret("EMBEDDING_API_KEY", "--"+embeddingFlags+"api-key-file", f.embeddingKeyFile); err != nil {
		return m, err
	}
	m.Explanation.Key, err = readSecret("EXPLANATION_API_KEY", "--"+explanationFlags+"api-key-file", f.explanationKeyFile)
	return m, err
}
