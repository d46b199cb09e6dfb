// Package explain has a language model explain alerts, after they have been raised.
package explain

import (
	"cmp"
	"errors"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/braid-go/braid/internal/platform/detect/model"
)

// The providers.
const (
	// Anthropic is the Messages API.
	Anthropic = "anthropic"
	// OpenAI is any endpoint for chat completions that is compatible with OpenAI's.
	OpenAI = "openai"
)

// Config is the explainer's settings. Start from [Defaults].
type Config struct {
	// Provider is empty unless the user has asked for alerts to be sent.
	Provider string
	// Endpoint has a default URL and model for Anthropic only.
	model.Endpoint
	// Rate is the most calls in a minute, of all instances together.
	Rate float64
}

// Defaults returns the settings that leave explanations off.
func Defaults() Config { return Config{Rate: 6} }

// Enabled reports whether alerts are to be explained.
func (c Config) Enabled() bool { return c.Provider != "" }

// Check says which setting is wrong, if there is a provider.
func (c Config) Check() error {
	switch {
	case !c.Enabled():
		return nil
	case c.Provider != Anthropic && c.Provider != OpenAI:
		return errors.New("--detect.explanation.provider is anthropic or openai")
	case !(c.Rate >= 0.001 && c.Rate <= 600):
		return errors.New("--detect.explanation.rate must be from 0.001 to 600 calls a minute")
	case c.Key == "" && c.endpoint().At("anthropic.com"):
		return errors.New("--detect.explanation.provider anthropic needs a key, in EXPLANATION_API_KEY or --detect.explanation.api-key-file")
	}
	return c.endpoint().Check("--detect.explanation")
}

func (c Config) endpoint() model.Endpoint {
	if c.Provider == Anthropic {
		c.URL, c.Model = cmp.Or(c.URL, "https://api.anthropic.com"), cmp.Or(c.Model, anthropic.ModelClaudeHaiku4_5)
	}
	return c.Endpoint
}

// gap is the least time between two calls.
func (c Config) gap() time.Duration { return time.Duration(float64(time.Minute) / c.Rate) }
