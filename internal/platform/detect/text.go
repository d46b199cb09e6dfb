package detect

import (
	"bytes"
	"strings"

	"github.com/braid-go/braid/internal/platform/envelope"
)

const (
	// maxDecimal is the most bytes in an amount.
	maxDecimal = 32
	// textMemory is about how many strings it takes to change the verdict on a field.
	textMemory = 20
)

var (
	// quantityWords end the names under which digits alone are an amount, and no identifier.
	quantityWords = strings.Fields("total subtotal sum amount price cost fee tax discount balance revenue cent quantity qty count weight duration")
	// versionWords end the names of strings that only look like fractions.
	versionWords = strings.Fields("v ver rev release build firmware os sdk api schema protocol model name tag")
)

// texts tells whether the strings of a field are amounts. It is not saved, since a few strings restore it.
type texts struct {
	named, label, quantity bool
	// lead is by how many the amounts outnumber the other strings of late.
	lead int
}

// judgeText judges a string as a number, if it is a decimal in a field that mostly has amounts.
func (d *detector) judgeText(s *stream, f *field, owner, path string, raw []byte, e *envelope.Event) {
	t, text := &f.texts, raw[1:len(raw)-1]
	if !t.named {
		*t = texts{named: true, label: isLabel(path) || endsIn(path, versionWords), quantity: endsIn(path, quantityWords)}
		if f.Values != nil && f.Values.Count >= d.config.MinimumValues {
			t.lead = textMemory
		}
	}
	if t.label || string(text) == "0" {
		return
	}
	decimal := isDecimal(text)
	if decimal && (t.quantity || bytes.IndexByte(text, '.') >= 0) {
		t.lead = min(t.lead+1, textMemory)
	} else {
		t.lead = max(t.lead-1, -textMemory)
	}
	if decimal && t.lead > 0 {
		d.judgeValue(s, f, owner, path, text, e)
	}
}

// isDecimal reports whether a text is a JSON number with no exponent. So "+47", "0150" and "1.2.3" are none.
func isDecimal(text []byte) bool {
	if len(text) > maxDecimal {
		return false
	}
	whole, fraction, pointed := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	return isDigits(whole) && (whole[0] != '0' || len(whole) == 1) && (!pointed || isDigits(fraction))
}

func isDigits(text []byte) bool {
	return len(text) > 0 && !bytes.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}
