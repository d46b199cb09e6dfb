package mapping

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxPathLength is the most bytes in a path, whether written or discovered.
const maxPathLength = 1024

// A step is a key of an object, an index of an array, or all of its elements.
type step struct {
	key   string
	index int // or one of the two below
}

const (
	byKey = -1
	each  = -2
)

// covers reports whether s selects all that other does.
func (s step) covers(other step) bool { return s == other || s.index == each && other.index >= 0 }

type path []step

func (p path) wildcards() (n int) {
	for _, s := range p {
		if s.index == each {
			n++
		}
	}
	return n
}

// overlaps reports whether a value can be at or under both paths.
func (p path) overlaps(other path) bool {
	for i := range min(len(p), len(other)) {
		if !p[i].covers(other[i]) && !other[i].covers(p[i]) {
			return false
		}
	}
	return true
}

// parsePath reads a path. The empty one is the root.
func parsePath(text string) (path, error) {
	if len(text) > maxPathLength {
		return nil, fmt.Errorf("a path has at most %d bytes", maxPathLength)
	}
	if !utf8.ValidString(text) {
		return nil, fmt.Errorf("bad path %q: it is not UTF-8", text)
	}
	var p path
	for rest := text; rest != ""; {
		var dotted bool
		if len(p) > 0 {
			rest, dotted = strings.CutPrefix(rest, ".")
		}
		var s step
		var err error
		switch {
		case strings.HasPrefix(rest, `["`):
			s, rest, err = cutQuotedKey(rest)
		case strings.HasPrefix(rest, "[") && !dotted:
			s, rest, err = cutIndex(rest)
		case dotted || len(p) == 0:
			s, rest, err = cutBareKey(rest)
		default:
			err = errors.New("a dot or a bracket must follow each step")
		}
		if err != nil {
			return nil, fmt.Errorf("bad path %q: %w", text, err)
		}
		p = append(p, s)
	}
	if len(p) > MaxDepth {
		return nil, fmt.Errorf("a path has at most %d steps", MaxDepth)
	}
	return p, nil
}

func cutQuotedKey(text string) (s step, rest string, err error) {
	end := closingQuote([]byte(text), 1) + 1
	if end >= len(text) || text[end] != ']' || json.Unmarshal([]byte(text[1:end]), &s.key) != nil {
		return s, "", errors.New(`a quoted key is a JSON string in brackets, such as ["a.b"]`)
	}
	s.index = byKey
	return s, text[end+1:], nil
}

func cutIndex(text string) (s step, rest string, err error) {
	inside, rest, closed := strings.Cut(text[1:], "]")
	if closed && inside == "*" {
		return step{index: each}, rest, nil
	}
	index, err := strconv.ParseUint(inside, 10, 31)
	if !closed || err != nil {
		return s, "", errors.New(`brackets hold an index from 0, a * or a quoted key: [0], [*], ["a.b"]`)
	}
	return step{index: int(index)}, rest, nil
}

func cutBareKey(text string) (s step, rest string, err error) {
	end := strings.IndexAny(text, ".[")
	if end < 0 {
		end = len(text)
	}
	switch key := text[:end]; {
	case key == "":
		return s, "", errors.New("a key is empty")
	case !isBare([]byte(key)):
		return s, "", fmt.Errorf("if the key is really %q, write it as [%[1]q]", key)
	default:
		return step{key, byKey}, text[end:], nil
	}
}

// isBare reports whether a key can stand in a path without quotes.
func isBare(key []byte) bool {
	return len(key) > 0 && string(key) != "*" && len(bytes.TrimSpace(key)) == len(key) &&
		!bytes.ContainsFunc(key, func(r rune) bool { return r == '.' || r == '[' || r == ']' || unicode.IsControl(r) })
}

// appendPathKey extends the text of a path by a key.
func appendPathKey(text, key []byte) []byte {
	if !isBare(key) {
		return append(appendQuoted(append(text, '['), key), ']')
	}
	if len(text) > 0 {
		text = append(text, '.')
	}
	return append(text, key...)
}
