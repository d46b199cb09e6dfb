package mapping

import (
	"bytes"
	"encoding/json"
	"errors"
)

// syntaxFault says where a payload stops being JSON, but not what stands there.
func syntaxFault(data []byte) *Error {
	at, cause := diagnose(data)
	if at < 0 {
		return fault("", "invalid JSON%s", cause)
	}
	return fault("", "invalid JSON at byte %d%s", at+1, cause)
}

// diagnose returns the position at which a text stops being JSON, or -1. If the cause is a common one, it returns that too, after a colon.
func diagnose(data []byte) (at int, cause string) {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
	if !ok {
		return -1, ""
	}
	if syntax.Error() == "unexpected end of JSON input" {
		return -1, ": the text ends too soon"
	}
	at = max(min(int(syntax.Offset), len(data)), 1) - 1
	before, rest := bytes.TrimRight(data[:at], " \t\r\n"), data[at:]
	switch {
	case bytes.HasPrefix(rest, []byte("//")), bytes.HasPrefix(rest, []byte("/*")), rest[0] == '#':
		return at, ": comments are not allowed"
	case bytes.HasSuffix(before, []byte(",")) && (rest[0] == '}' || rest[0] == ']'):
		return len(before) - 1, ": a trailing comma is not allowed"
	case string(bytes.TrimSpace(rest)) == "," && json.Valid(before):
		return at, ": a trailing comma is not allowed"
	case bytes.HasPrefix(rest, []byte(nbsp)):
		return at, ": it has a non-breaking space (U+00A0): type an ordinary space"
	case bytes.HasPrefix(rest, []byte(fence)):
		return at, ": " + fenceReason
	}
	return at, ""
}

const fence, fenceReason = "```", "take out the Markdown fence"

// lineAt returns the number of the line that a position is in.
func lineAt(data []byte, at int) int { return 1 + bytes.Count(data[:at], []byte("\n")) }
