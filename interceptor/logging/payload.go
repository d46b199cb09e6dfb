package logging

import (
	"fmt"
	"log/slog"
	"strings"
	"unicode/utf8"
)

// render returns the first limit bytes of a payload, as valid UTF-8.
func render(payload any, limit int) string {
	switch p := slog.AnyValue(payload).Resolve().Any().(type) {
	case string:
		return truncate(p, limit)
	case []byte:
		return truncate(p, limit)
	default:
		return truncate(fmt.Sprintf("%+v", p), limit)
	}
}

func truncate[S string | []byte](text S, limit int) string {
	mark := ""
	if len(text) > limit {
		end := limit
		for end > 0 && limit-end < utf8.UTFMax-1 && !utf8.RuneStart(text[end]) {
			end--
		}
		text, mark = text[:end], "…"
	}
	return strings.ToValidUTF8(string(text), "?") + mark
}
