package mapping

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxDefinition is the most bytes in a definition, with YAML's aliases expanded.
const maxDefinition = 1 << 20

// startsAsJSON keeps broken JSON from being read as YAML, to which NaN is a string.
var startsAsJSON = regexp.MustCompile(`^[\s\x{a0}]*(/[/*]|\{[\s\x{a0}]*("|/[/*]))`)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ParseDefinition reads a definition in JSON or YAML, whose keys may be in any
// letter case. An unknown or repeated key and a value of the wrong type are each
// an [*Error]; all other faults are left to [Definition.Check] and [Compile].
func ParseDefinition(data []byte) (Definition, error) {
	d, err := parseDefinition(data)
	if err != nil {
		return Definition{}, err
	}
	return d, nil
}

func parseDefinition(data []byte) (d Definition, err *Error) {
	if data, err = definitionText(data); err != nil {
		return d, err
	}
	c := cursor{data: data}
	raw := c.value()
	switch notJSON := c.finish(); {
	case notJSON == nil:
		return decodeDefinition(raw)
	case c.tooDeep:
		return d, notJSON
	case startsAsJSON.Match(data):
		if at, cause := diagnose(data); at >= 0 {
			return d, fault("", "invalid JSON on line %d%s", lineAt(data, at), cause)
		}
		return d, notJSON
	}
	if raw, err = yamlToJSON(data); err == nil {
		d, err = decodeDefinition(raw)
	}
	if err != nil {
		err = cmp.Or(nbspFault(data), err)
	}
	return d, err
}

func decodeDefinition(data []byte) (d Definition, err *Error) {
	var fields []json.RawMessage
	var handling json.RawMessage
	if err := decodeObject(data, fault, map[string]any{
		"name": &d.Name, "description": &d.Description, "sourceTopic": &d.SourceTopic, "destinationTopic": &d.DestinationTopic,
		"enabled": &d.Enabled, "envelope": &d.Envelope, "eventTypes": &d.EventTypes, "fieldMappings": &fields, "errorHandling": &handling,
	}); err != nil {
		return d, err
	}
	if handling != nil {
		if d.ErrorHandling, err = parseErrorHandling(handling); err != nil {
			return d, err
		}
	}
	d.FieldMappings = make([]Field, len(fields))
	for i, raw := range fields {
		if d.FieldMappings[i], err = parseField(i, raw); err != nil {
			return d, err
		}
	}
	return d, nil
}

// definitionText returns a definition's text in UTF-8, with LF at the ends of its lines.
func definitionText(data []byte) ([]byte, *Error) {
	if len(data) > maxDefinition {
		return nil, fault("", "the definition is larger than %d MiB", maxDefinition>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, fault("", "the definition is not UTF-8 text: save it as UTF-8")
	}
	return []byte(lineEnds.Replace(string(data))), nil
}

func parseErrorHandling(raw []byte) (*ErrorHandling, *Error) {
	var h ErrorHandling
	blame := func(key, format string, args ...any) *Error {
		return fault(strings.TrimSuffix("errorHandling."+key, "."), format, args...)
	}
	return &h, decodeObject(raw, blame, map[string]any{"retries": &h.Retries, "backoffMs": &h.BackoffMs, "deadLetterTopic": &h.DeadLetterTopic})
}

func parseField(i int, raw []byte) (f Field, err *Error) {
	blame := func(key, format string, args ...any) *Error { return entryFault(i, key, format, args...) }
	err = decodeObject(raw, blame, map[string]any{
		"sourceField": &f.SourceField, "destinationField": &f.DestinationField, "conversion": &f.Conversion,
		"defaultValue": &f.DefaultValue, "format": &f.Format, "excluded": &f.Excluded,
	})
	f.Conversion = f.Conversion.normal()
	if f.DefaultValue != nil {
		f.DefaultValue = appendCompact(nil, f.DefaultValue)
	}
	return f, err
}

// decodeObject decodes each member into its place. One that is null counts as missing.
func decodeObject(raw []byte, blame func(key, format string, args ...any) *Error, places map[string]any) *Error {
	c := cursor{data: raw}
	if c.peek() != '{' {
		return blame("", "expected an object with the keys %s", keysOf(places))
	}
	c.enter()
	seen := map[string]bool{}
	for quoted := c.key(); quoted != nil; quoted = c.key() {
		key, value := string(textOf(quoted, new([]byte))), c.value()
		if places[key] == nil {
			key = spelling(key, places)
		}
		switch place := places[key]; {
		case place == nil:
			return blame(key, "unknown key: use one of %s", keysOf(places))
		case seen[key]:
			return blame(key, "is given twice")
		case !isNull(value) && json.Unmarshal(value, place) != nil:
			return blame(key, "must be %s", expected(place))
		}
		seen[key] = true
	}
	if c.failed {
		return c.finish()
	}
	return nil
}

// spelling returns the known key that differs from a key only in its letter case, or else the key.
func spelling(key string, places map[string]any) string {
	for known := range places {
		if strings.EqualFold(key, known) {
			return known
		}
	}
	return key
}

func keysOf(places map[string]any) string {
	return strings.Join(slices.Sorted(maps.Keys(places)), ", ")
}

func expected(place any) string {
	switch place.(type) {
	case *bool, **bool:
		return "true or false"
	case **int:
		return "a whole number"
	case *[]string:
		return "a list of strings"
	case *[]json.RawMessage:
		return "a list of mappings"
	}
	return "a string, in quotes if it looks like something else"
}
