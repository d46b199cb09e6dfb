package logging

import (
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"unicode/utf8"
)

// render returns the first limit bytes of a payload, as valid UTF-8.
func render(payload any, limit int) string {
	switch p := resolve(payload).(type) {
	case string:
		return truncate(p, limit)
	case []byte:
		return truncate(p, limit)
	default:
		return truncate(fmt.Sprintf("%+v", p), limit)
	}
}

var logValuer = reflect.TypeFor[slog.LogValuer]()

// resolve replaces each [slog.LogValuer] with its value, down through groups and
// slices, since fmt would print what it hides.
func resolve(payload any) any {
	payload = slog.AnyValue(payload).Resolve().Any()
	if group, ok := payload.([]slog.Attr); ok {
		resolved := make([]slog.Attr, len(group))
		for i, attr := range group {
			resolved[i] = slog.Any(attr.Key, resolve(attr.Value))
		}
		return resolved
	}
	list := reflect.ValueOf(payload)
	if list.Kind() != reflect.Slice {
		return payload
	}
	if item := list.Type().Elem(); item.Kind() != reflect.Interface && !item.Implements(logValuer) {
		return payload
	}
	resolved := make([]any, list.Len())
	for i := range resolved {
		resolved[i] = resolve(list.Index(i).Interface())
	}
	return resolved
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
