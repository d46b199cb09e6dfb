package logging

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
)

type secret string

func (secret) LogValue() slog.Value { return slog.StringValue("***") }

func TestRender(t *testing.T) {
	for want, payload := range map[string]any{
		"abcde": "abcde", "abcde…": "abcdef", "ab…": "ab😀", "a😀…": []byte("a😀b"),
		"a?b": []byte("a\xffb"), "***": secret("key"), "<nil>": nil, "{A:1}": struct{ A int }{1},
	} {
		assert.Equal(t, want, render(payload, 5))
	}
}
