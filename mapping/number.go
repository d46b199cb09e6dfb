package mapping

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
)

var (
	errNotNumber = errors.New("the value is not a number, such as 1299 or -12.5")
	errNotDouble = errors.New("the number is too large for a double")
)

// A decimal is a number as it is written. Working on its digits loses none, and
// takes no longer for a large exponent.
type decimal struct {
	negative        bool
	whole, fraction []byte // without leading and trailing zeros, respectively
	exponent        int
}

// maxExponent is beyond the length of any payload, so clamping to it changes no result.
const maxExponent = 1 << 30

// parseDecimal reads a JSON number, or one like +1, 007 or .5.
func parseDecimal(text []byte) (d decimal, ok bool) {
	d.negative, text = cutSign(text)
	d.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		d.fraction, text = cutDigits(text[1:])
	}
	ok = len(d.whole)+len(d.fraction) > 0
	if len(text) > 0 && (text[0] == 'e' || text[0] == 'E') {
		negative, rest := cutSign(text[1:])
		var digits []byte
		digits, text = cutDigits(rest)
		ok = ok && len(digits) > 0
		for _, b := range digits {
			d.exponent = int(min(int64(d.exponent)*10+int64(b-'0'), maxExponent))
		}
		if negative {
			d.exponent = -d.exponent
		}
	}
	d.whole, d.fraction = bytes.TrimLeft(d.whole, "0"), bytes.TrimRight(d.fraction, "0")
	return d, ok && len(text) == 0
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// digit returns the digit at a position, where 0 is the first after the decimal point.
func (d *decimal) digit(position int) uint64 {
	switch i := position + d.exponent; {
	case i < 0 && -i <= len(d.whole):
		return uint64(d.whole[len(d.whole)+i] - '0')
	case i >= 0 && i < len(d.fraction):
		return uint64(d.fraction[i] - '0')
	}
	return 0
}

// integer cuts the number toward zero, and reports whether that fits in so many bits.
func (d *decimal) integer(bits int) (int64, bool) {
	if len(d.whole)+len(d.fraction) == 0 {
		return 0, true
	}
	limit := uint64(1)<<(bits-1) - 1
	if d.negative {
		limit++
	}
	var n uint64
	for position := -len(d.whole) - d.exponent; position < 0; position++ {
		if n > limit/10 {
			return 0, false
		}
		n = n*10 + d.digit(position)
	}
	if d.negative {
		return -int64(n), n <= limit
	}
	return int64(n), n <= limit
}

func toInteger(bits int) converter {
	overflow := fmt.Errorf("the number does not fit in %d bits", bits)
	return func(w *workspace, dst, raw []byte) ([]byte, error) {
		d, ok := parseDecimal(w.trimmed(raw))
		if !ok {
			return nil, errNotNumber
		}
		n, ok := d.integer(bits)
		if !ok {
			return nil, overflow
		}
		return strconv.AppendInt(dst, n, 10), nil
	}
}

// exactDigits is how many decimal digits always survive being a float64.
const exactDigits = 15

func toDouble(w *workspace, dst, raw []byte) ([]byte, error) {
	text := w.trimmed(raw)
	d, ok := parseDecimal(text)
	if !ok {
		return nil, errNotNumber
	}
	if d.exponent == 0 && len(d.whole) > 0 && len(d.whole)+len(d.fraction) <= exactDigits {
		if d.negative {
			dst = append(dst, '-')
		}
		if dst = append(dst, d.whole...); len(d.fraction) > 0 {
			dst = append(append(dst, '.'), d.fraction...)
		}
		return dst, nil
	}
	f, err := strconv.ParseFloat(view(text), 64)
	if err != nil {
		return nil, errNotDouble
	}
	format := byte('f')
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'e'
	}
	return strconv.AppendFloat(dst, f, format, -1, 64), nil
}
