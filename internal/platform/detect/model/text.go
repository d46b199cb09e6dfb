package model

import (
	"strings"

	"github.com/braid-go/braid/mapping"
)

// maxValue is the most bytes of one value, so that a long one leaves room for the others.
const maxValue = 300

// Text returns up to limit bytes of what a model may see of a payload: a line "path: value"
// for each value. A masked field is left out like an excluded one, since a mask shows a
// value's ends and its length. A payload that is not JSON gives nothing.
func Text(payload []byte, secrets *mapping.Redactor, limit int) string {
	var text strings.Builder
	_ = mapping.Walk(payload, func(path, kind string, raw []byte) {
		if text.Len() < limit && kind != "object" && kind != "array" && !secrets.Hides(path) {
			text.WriteString(path + ": " + Cut(string(raw), maxValue) + "\n")
		}
	})
	return Cut(text.String(), limit)
}

// Cut returns the whole characters in the first limit bytes of a text.
func Cut(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
