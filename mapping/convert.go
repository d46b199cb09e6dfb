package mapping

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/transform"
)

// The conversions. None of them changes null.
const (
	// None copies the value exactly. It is the default.
	None Conversion = "NONE"
	// ToString gives a scalar's text, or the compact JSON of an object or array.
	ToString Conversion = "TO_STRING"
	// ToInteger gives 32 bits from a number or a numeric string, cut toward zero.
	ToInteger Conversion = "TO_INTEGER"
	// ToLong is like ToInteger, with 64 bits.
	ToLong Conversion = "TO_LONG"
	// ToDouble gives the nearest float64 to a number or a numeric string.
	ToDouble Conversion = "TO_DOUBLE"
	// ToBoolean reads true, false, yes, no, 1 and 0, in any letter case.
	ToBoolean Conversion = "TO_BOOLEAN"
	// ToTimestamp gives RFC 3339 in UTC, from ISO 8601 or the field's format.
	ToTimestamp Conversion = "TO_TIMESTAMP"
	// ToUpper gives a scalar's text in upper case, by Unicode's rules.
	ToUpper Conversion = "TO_UPPER"
	// ToLower gives a scalar's text in lower case, by Unicode's rules.
	ToLower Conversion = "TO_LOWER"
	// Mask stars all but the first and last character, wherever the field appears.
	Mask Conversion = "MASK"
	// Flatten puts an object's members under the destination.
	Flatten Conversion = "FLATTEN"
)

func (c Conversion) normal() Conversion {
	return Conversion(strings.ToUpper(strings.TrimSpace(string(c))))
}

// A converter appends the conversion of a valid value that is not null.
type converter func(w *workspace, dst, raw []byte) ([]byte, error)

// A workspace is the scratch space of converters.
type workspace struct {
	text, changed, layout []byte
	upper, lower          transform.Transformer
	writer                jx.Writer
}

var converters = map[Conversion]converter{
	None:        func(_ *workspace, dst, raw []byte) ([]byte, error) { return appendCompact(dst, raw), nil },
	ToString:    toString,
	ToInteger:   toInteger(32),
	ToLong:      toInteger(64),
	ToDouble:    toDouble,
	ToBoolean:   toBoolean,
	ToTimestamp: fromISO,
	ToUpper:     toUpper,
	ToLower:     toLower,
	Mask:        func(w *workspace, dst, raw []byte) ([]byte, error) { return w.appendMasked(dst, raw), nil },
	Flatten:     onlyObject,
}

func conversionNames() string {
	var names []string
	for _, c := range slices.Sorted(maps.Keys(converters)) {
		names = append(names, string(c))
	}
	return strings.Join(names, ", ")
}

var (
	errNotObject  = errors.New("the value is not an object")
	errNotScalar  = errors.New("the value is an object or an array")
	errNotBoolean = errors.New("the value is none of true, false, yes, no, 1 and 0")
)

// trimmed returns a value's text without the space around it.
func (w *workspace) trimmed(raw []byte) []byte { return bytes.TrimSpace(textOf(raw, &w.text)) }

func onlyObject(_ *workspace, dst, raw []byte) ([]byte, error) {
	if raw[0] != '{' {
		return nil, errNotObject
	}
	return append(dst, raw...), nil
}

func toString(w *workspace, dst, raw []byte) ([]byte, error) {
	if isString(raw) {
		return append(dst, raw...), nil
	}
	w.changed = appendCompact(w.changed[:0], raw)
	return w.appendQuoted(dst, w.changed), nil
}

func toBoolean(w *workspace, dst, raw []byte) ([]byte, error) {
	w.changed = appendShifted(w.changed[:0], w.trimmed(raw), 'A')
	switch string(w.changed) {
	case "true", "yes", "1":
		return append(dst, "true"...), nil
	case "false", "no", "0":
		return append(dst, "false"...), nil
	}
	return nil, errNotBoolean
}

func toUpper(w *workspace, dst, raw []byte) ([]byte, error) {
	if w.upper == nil {
		w.upper = cases.Upper(language.Und)
	}
	return w.recase(dst, raw, 'a', w.upper)
}

func toLower(w *workspace, dst, raw []byte) ([]byte, error) {
	if w.lower == nil {
		w.lower = cases.Lower(language.Und)
	}
	return w.recase(dst, raw, 'A', w.lower)
}

// recase changes the case of the letters whose alphabet, in ASCII, starts with first.
func (w *workspace) recase(dst, raw []byte, first byte, caser transform.Transformer) ([]byte, error) {
	if isContainer(raw) {
		return nil, errNotScalar
	}
	if isString(raw) && !slices.ContainsFunc(raw, func(b byte) bool { return b == '\\' || b >= utf8.RuneSelf }) {
		return appendShifted(dst, raw, first), nil
	}
	text := textOf(raw, &w.text)
	var err error
	// No character more than triples, and with room for all of it the caser sees each word whole.
	if w.changed, _, err = transform.Append(caser, slices.Grow(w.changed[:0], 3*len(text)+utf8.UTFMax), text); err != nil {
		return nil, err
	}
	return w.appendQuoted(dst, w.changed), nil
}

// appendShifted gives the other case to the 26 ASCII letters from first on.
func appendShifted(dst, text []byte, first byte) []byte {
	for _, b := range text {
		if b-first < 26 {
			b ^= 'a' - 'A'
		}
		dst = append(dst, b)
	}
	return dst
}

func (w *workspace) appendMasked(dst, raw []byte) []byte {
	text := textOf(raw, &w.text)
	length := utf8.RuneCount(text)
	if length <= 2 || isContainer(raw) {
		return append(dst, `"**"`...)
	}
	_, first := utf8.DecodeRune(text)
	_, last := utf8.DecodeLastRune(text)
	w.changed = append(w.changed[:0], text[:first]...)
	for range length - 2 {
		w.changed = append(w.changed, '*')
	}
	w.changed = append(w.changed, text[len(text)-last:]...)
	return w.appendQuoted(dst, w.changed)
}
