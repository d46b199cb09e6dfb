package explain

import (
	"context"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/braid-go/braid/internal/platform/detect/model"
)

// maxTokens limits an answer, with the reasoning of a model that reasons.
const maxTokens = 1024

// A provider makes one call, and returns the model's answer to a prompt. Its errors are [model.Discreet].
type provider func(ctx context.Context, e model.Endpoint, prompt string) (string, error)

var providers = map[string]provider{Anthropic: askAnthropic, OpenAI: askOpenAI}

func askAnthropic(ctx context.Context, e model.Endpoint, prompt string) (string, error) {
	// Unlike NewClient, this takes no key, URL or headers from the environment or from a profile.
	messages := anthropic.NewMessageService(
		option.WithBaseURL(strings.TrimSuffix(strings.TrimRight(e.URL, "/"), "/v1")),
		option.WithAPIKey(e.Key),
		option.WithHTTPClient(e.Client()),
		option.WithMaxRetries(0),      // Retries would escape the rate limit.
		option.WithoutOpenTelemetry(), // A variable could put prompts in spans.
	)
	message, err := messages.New(ctx, anthropic.MessageNewParams{
		Model: e.Model, MaxTokens: maxTokens,
		System:   []anthropic.TextBlockParam{{Text: instructions}},
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(prompt))},
	})
	if err != nil || message == nil {
		return "", model.Discreet(err)
	}
	var text strings.Builder
	for _, block := range message.Content {
		if block.Type == "text" {
			text.WriteString(block.Text)
		}
	}
	return text.String(), nil
}

func askOpenAI(ctx context.Context, e model.Endpoint, prompt string) (string, error) {
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	limit := "max_tokens"
	if e.At("openai.com") { // Its reasoning models refuse the name that other servers know.
		limit = "max_completion_tokens"
	}
	var answer struct{ Choices []struct{ Message message } }
	err := e.Post(ctx, "chat/completions", map[string]any{
		"model": e.Model, limit: maxTokens, "messages": []message{{"system", instructions}, {"user", prompt}},
	}, &answer)
	if err != nil || len(answer.Choices) == 0 {
		return "", err
	}
	return answer.Choices[0].Message.Content, nil
}
