package explain

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/braid-go/braid/internal/platform/detect/model"
)

// The limits of an answer, with the reasoning of a model that reasons. Those that ask for max_completion_tokens do.
const maxTokens, maxCompletionTokens = 1024, 4096

// A provider returns the model's reply to a prompt. Its errors are [model.Discreet].
type provider func(ctx context.Context, e model.Endpoint, prompt string) (reply, error)

var providers = map[string]func() provider{
	Anthropic: func() provider { return askAnthropic },
	OpenAI:    func() provider { return new(chat).ask },
}

func askAnthropic(ctx context.Context, e model.Endpoint, prompt string) (reply, error) {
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
		return reply{}, model.Discreet(err)
	}
	return replyOf(message), nil
}

func replyOf(message *anthropic.Message) reply {
	var text strings.Builder
	for _, block := range message.Content {
		if block.Type == "text" {
			text.WriteString(block.Text)
		}
	}
	stop := message.StopReason
	return reply{
		text: text.String(), declined: stop == anthropic.StopReasonRefusal,
		cut: stop == anthropic.StopReasonMaxTokens || stop == anthropic.StopReasonModelContextWindowExceeded,
	}
}

// chat calls an API that is compatible with OpenAI's. It is not safe for concurrent use.
type chat struct {
	// completionTokens is set once the model has refused max_tokens, the only name that some servers know.
	completionTokens bool
}

func (c *chat) ask(ctx context.Context, e model.Endpoint, prompt string) (reply, error) {
	question := map[string]any{"model": e.Model, "messages": []map[string]string{
		{"role": "system", "content": instructions}, {"role": "user", "content": prompt},
	}}
	if c.completionTokens = c.completionTokens || e.At("openai.com"); c.completionTokens {
		question["max_completion_tokens"] = maxCompletionTokens
	} else {
		question["max_tokens"] = maxTokens
	}
	var answer completion
	err := e.Post(ctx, "chat/completions", question, &answer)
	if refusal, _ := errors.AsType[model.Refusal](err); refusal.WantsCompletionTokens && !c.completionTokens {
		c.completionTokens = true
		return c.ask(ctx, e, prompt)
	}
	return answer.reply(), err
}

// completion is the answer to a chat.
type completion struct {
	Choices []struct {
		Message struct {
			Content json.RawMessage // null, a string, or a list of parts
			Refusal string
		}
		FinishReason string `json:"finish_reason"`
	}
}

func (c completion) reply() reply {
	if len(c.Choices) == 0 {
		return reply{}
	}
	choice := c.Choices[0]
	r := reply{cut: choice.FinishReason == "length", declined: choice.FinishReason == "content_filter" || choice.Message.Refusal != ""}
	var parts []struct{ Type, Text string }
	if json.Unmarshal(choice.Message.Content, &r.text) != nil {
		_ = json.Unmarshal(choice.Message.Content, &parts) // Anything else is no text.
	}
	for _, part := range parts {
		if part.Type == "text" {
			r.text += part.Text
		}
	}
	return r
}
