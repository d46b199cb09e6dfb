// Package embedding finds events that are unlike the others of their type, by the cosine
// distance between embeddings from an OpenAI-compatible endpoint.
package embedding

import (
	"errors"
	"time"

	"github.com/braid-go/braid/internal/platform/detect/model"
)

// Config is the detector's settings. Start from [Defaults].
type Config struct {
	// Enabled is false unless the user has asked for payloads to be sent.
	Enabled bool
	model.Endpoint
	// Threshold is the cosine distance from its type's centre above which an event is anomalous.
	Threshold float64
	// Interval is the time between checks.
	Interval time.Duration
	// SampleSize is the most events of one type that a check embeds.
	SampleSize int
}

// Defaults returns the settings that docs/models.md has measured. They leave the detector off.
func Defaults() Config {
	return Config{Threshold: 0.45, Interval: 5 * time.Minute, SampleSize: 50}
}

// Check says which setting is wrong, if the detector is enabled.
func (c Config) Check() error {
	switch {
	case !c.Enabled:
		return nil
	case c.At("anthropic.com"):
		return errors.New("--detect.embedding.url: Anthropic has no embeddings endpoint; use an OpenAI-compatible one, as OpenAI, Voyage, Ollama and llama.cpp have")
	case !(c.Threshold > 0 && c.Threshold < 2):
		return errors.New("--detect.embedding.anomaly-threshold is a cosine distance, between 0 and 2")
	case c.Interval <= 0:
		return errors.New("--detect.embedding.check-interval-ms must be positive")
	case c.SampleSize < 1 || c.SampleSize > baselineSize:
		return errors.New("--detect.embedding.sample-size must be from 1 to 500")
	}
	return c.Endpoint.Check("--detect.embedding")
}
