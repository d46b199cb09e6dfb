package archive

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/braid-go/braid/event/store"
)

// These are well within what PostgreSQL takes.
const (
	maxName      = 400 // a record's ID fits, with the longest name of a topic
	maxDepth     = 500
	maxNumber    = 1000 // characters
	maxExponent  = 1000
	nameKept     = 100
	escapeLength = len(`\u0000`)
)

// storable returns a name as it is if any database can index it, and else its beginning and a hash of the whole.
func storable(name string) string {
	if len(name) <= maxName && store.ErrText(name) == name {
		return name
	}
	return fmt.Sprintf("%s~%x", store.ErrText(name[:min(len(name), nameKept)]), sha256.Sum256([]byte(name)))
}

// usable returns the first of the times that is set and that RFC 3339 can write, or else the present.
func usable(times ...time.Time) time.Time {
	for _, t := range times {
		if t = t.UTC(); !t.IsZero() && t.Year() >= 0 && t.Year() <= 9999 {
			return t
		}
	}
	return time.Now().UTC().Truncate(time.Microsecond)
}

func isJSON(value []byte) bool { return utf8.Valid(value) && json.Valid(value) }

// jsonOrBytes returns a value as one or the other.
func jsonOrBytes(value []byte) (json.RawMessage, []byte) {
	if isJSON(value) {
		return value, nil
	}
	return nil, value
}

// fitsJSONB reports whether PostgreSQL is sure to take a value as JSONB. It refuses \u0000,
// lone surrogates, vast numbers and deep nesting, which are all JSON.
func fitsJSONB(value []byte) bool {
	if !isJSON(value) {
		return false
	}
	for depth, fits := 0, true; len(value) > 0; {
		length := 1
		switch c := value[0]; {
		case c == '"':
			length, fits = stringFits(value)
		case c >= '0' && c <= '9':
			length, fits = numberFits(value)
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
		if !fits || depth > maxDepth {
			return false
		}
		value = value[length:]
	}
	return true
}

// stringFits examines the valid string that text begins with.
func stringFits(text []byte) (length int, fits bool) {
	for length = 1; text[length] != '"'; length++ {
		if text[length] != '\\' {
			continue
		}
		r := escaped(text[length:])
		if utf16.IsSurrogate(r) {
			length += escapeLength
			if utf16.DecodeRune(r, escaped(text[length:])) == unicode.ReplacementChar {
				return 0, false
			}
		} else if r == 0 {
			return 0, false
		}
		length++
	}
	return length + 1, true
}

// escaped returns the code of the \u escape that text begins with, or -1.
func escaped(text []byte) rune {
	if !bytes.HasPrefix(text, []byte(`\u`)) {
		return -1
	}
	code, _ := strconv.ParseUint(string(text[2:escapeLength]), 16, 16) // The string is valid.
	return rune(code)
}

// numberFits examines the valid number that text begins with.
func numberFits(text []byte) (length int, fits bool) {
	length = len(text) - len(bytes.TrimLeft(text, "0123456789.eE+-"))
	if e := bytes.IndexAny(text[:length], "eE"); e >= 0 {
		if exponent, err := strconv.Atoi(string(text[e+1 : length])); err != nil || exponent > maxExponent || exponent < -maxExponent {
			return 0, false
		}
	}
	return length, length <= maxNumber
}
