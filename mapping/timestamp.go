package mapping

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	errNotISO = errors.New(`the value is not an ISO 8601 date or time: for any other, set a format, such as "dd/MM/yyyy"`)
	errEpoch  = errors.New(`a bare number needs a format: "epoch_seconds", "epoch_millis" or a layout`)
	errYear   = errors.New("the time is not in the years 0 to 9999: check the format")
	errZone   = errors.New("the name of a time zone does not tell its offset: only UTC and GMT are read")
)

func appendTime(dst []byte, t time.Time) []byte {
	return append(t.UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
}

// A clock is appendTime for times that mostly share their second, which it formats once.
type clock struct {
	second int64
	text   []byte
}

func (c *clock) append(dst []byte, t time.Time) []byte {
	if t.Unix() != c.second || c.text == nil {
		c.second, c.text = t.Unix(), t.UTC().AppendFormat(c.text[:0], `"2006-01-02T15:04:05`)
	}
	dst = append(dst, c.text...)
	if nanoseconds := int64(t.Nanosecond()); nanoseconds > 0 {
		point := len(dst)
		dst = strconv.AppendInt(dst, 1e9+nanoseconds, 10) // The 1 keeps the leading zeros, and makes way for the point.
		dst[point] = '.'
		dst = bytes.TrimRight(dst, "0")
	}
	return append(dst, 'Z', '"')
}

// appendTimestamp is appendTime for a time that RFC 3339 may be unable to write.
func appendTimestamp(dst []byte, t time.Time) ([]byte, error) {
	if year := t.UTC().Year(); year < 0 || year > 9999 {
		return nil, errYear
	}
	return appendTime(dst, t), nil
}

func timestampConverter(format string) (converter, error) {
	switch strings.ToLower(format) {
	case "epoch_seconds":
		return fromEpoch(0), nil
	case "epoch_millis":
		return fromEpoch(-3), nil
	}
	layout, err := layoutOf(format)
	if err != nil {
		return nil, err
	}
	mismatch := fmt.Errorf("the value is not a time in the format %q", format)
	namedZone := strings.Contains(layout, "MST") && !strings.Contains(layout, "-07") && !strings.Contains(layout, "Z07")
	return func(w *workspace, dst, raw []byte) ([]byte, error) {
		t, err := time.ParseInLocation(layout, view(w.trimmed(raw)), time.UTC)
		if err != nil {
			return nil, mismatch
		}
		if zone, _ := t.Zone(); namedZone && zone != "UTC" && zone != "GMT" {
			return nil, errZone
		}
		return appendTimestamp(dst, t)
	}, nil
}

// fromEpoch reads a count of units since 1970, each a power of ten of a second.
func fromEpoch(power int) converter {
	return func(w *workspace, dst, raw []byte) ([]byte, error) {
		d, ok := parseDecimal(w.trimmed(raw))
		if !ok {
			return nil, errNotNumber
		}
		d.exponent += power
		seconds, ok := d.integer(48)
		if !ok {
			return nil, errYear
		}
		var nanos int64
		for position := range 9 {
			nanos = nanos*10 + int64(d.digit(position))
		}
		if d.negative {
			nanos = -nanos
		}
		return appendTimestamp(dst, time.Unix(seconds, nanos))
	}
}

func fromISO(w *workspace, dst, raw []byte) ([]byte, error) {
	text := w.trimmed(raw)
	if _, number := parseDecimal(text); number {
		return nil, errEpoch
	}
	w.changed = appendShifted(w.changed[:0], text, 'a')
	text = w.changed
	if i := bytes.IndexByte(text, ' '); i >= 0 {
		text[i] = 'T'
	}
	w.layout = appendISOLayout(w.layout[:0], text)
	t, err := time.ParseInLocation(view(w.layout), view(text), time.UTC)
	if err != nil {
		return nil, errNotISO
	}
	return appendTimestamp(dst, t)
}

// appendISOLayout appends the one layout that can fit the shape of the text.
func appendISOLayout(layout, text []byte) []byte {
	date, clock, timed := bytes.Cut(text, []byte("T"))
	switch {
	case bytes.IndexByte(date, '-') < 0:
		layout = append(layout, "20060102"...)
	case bytes.Count(date, []byte("-")) == 1:
		layout = append(layout, "2006-002"...)
	default:
		layout = append(layout, time.DateOnly...)
	}
	if !timed {
		return layout
	}
	var zone []byte
	if i := bytes.IndexAny(clock, "Z+-"); i >= 0 {
		clock, zone = clock[:i], clock[i:]
	}
	layout = append(layout, cutToFit("T15:04:05", "T150405", clock)...)
	if len(zone) == 1 {
		return append(layout, "Z07:00"...)
	}
	if len(zone) > 1 {
		layout = append(layout, cutToFit("Z07:00", "Z0700", zone[1:])...)
	}
	return layout
}

// cutToFit picks the layout with or without colons, and cuts what follows its letter to the length of text.
func cutToFit(extended, basic string, text []byte) string {
	layout := basic
	if bytes.IndexByte(text, ':') >= 0 {
		layout = extended
	}
	return layout[:min(max(1+len(text), len("T15")), len(layout))]
}

// patternLetters are the parts of a Unicode date pattern, as Java has them, in Go's terms.
var patternLetters = map[string]string{
	"yyyy": "2006", "uuuu": "2006", "yy": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1",
	"dd": "02", "d": "2", "EEEE": "Monday", "EEE": "Mon", "HH": "15", "H": "15", "hh": "03", "h": "3", "a": "PM",
	"mm": "04", "m": "4", "ss": "05", "s": "5", "S": "0", "SS": "00", "SSS": "000", "SSSSSS": "000000", "SSSSSSSSS": "000000000",
	"XXX": "Z07:00", "XX": "Z0700", "X": "Z07", "Z": "-0700", "z": "MST",
}

var patternPart = regexp.MustCompile(`'[^']*'|y+|u+|M+|d+|E+|H+|h+|m+|s+|S+|X+|[A-Za-z]`)

// layoutOf returns the Go layout of a format, which is one already if it has the year 2006 in it.
func layoutOf(format string) (string, error) {
	layout, known := format, true
	if !strings.Contains(format, "06") {
		layout = patternPart.ReplaceAllStringFunc(format, func(part string) string {
			if part[0] == '\'' || part == "T" {
				return strings.Trim(part, "'")
			}
			known = known && patternLetters[part] != ""
			return patternLetters[part]
		})
	}
	// A layout that cannot carry a date, or the afternoon, would have it invented.
	probe := time.Date(2031, time.November, 23, 17, 0, 0, 0, time.UTC)
	back, err := time.Parse(layout, probe.Format(layout))
	if !known || err != nil || !back.Equal(probe) && !back.Equal(probe.Truncate(24*time.Hour)) {
		return "", fmt.Errorf(`bad format %q: use epoch_seconds, epoch_millis, or a layout with a year, month and day, such as "dd/MM/yyyy HH:mm" or "02/01/2006 15:04"`, format)
	}
	return layout, nil
}
