package rabbitmq

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"
)

// An AMQP field has a type, and a broker-neutral header is only bytes. So a field
// is split into a text and a shape. A scalar's shape is the name of its type. The
// text and the shape of a table or an array are those of its fields, as JSON.

const (
	shapeString = "string"
	shapeBytes  = "bytes"
	// shapeBinary is a string within JSON that is not UTF-8, in base64.
	shapeBinary = "binary"
	// encodedName begins a name within JSON that is in base64.
	encodedName = "base64:"
)

// jsonName returns a field's name in a form that JSON keeps, and that no other name has.
func jsonName(name string) string {
	if utf8.ValidString(name) && !strings.HasPrefix(name, encodedName) {
		return name
	}
	return encodedName + base64.StdEncoding.EncodeToString([]byte(name))
}

// fieldName undoes jsonName.
func fieldName(name string) string {
	if encoded, ok := strings.CutPrefix(name, encodedName); ok {
		if raw, err := base64.StdEncoding.DecodeString(encoded); err == nil && jsonName(string(raw)) == name {
			return string(raw)
		}
	}
	return name
}

// formatField returns a header's value, and its shape if the value does not imply it.
func formatField(field any) (value []byte, shape any) {
	switch field := field.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(field), nil
	case []byte:
		return append([]byte{}, field...), shapeBytes
	}
	text, shape := split(field)
	if scalar, ok := text.(string); ok {
		return []byte(scalar), shape
	}
	value, _ = json.Marshal(text) // It holds only strings, maps and slices.
	return value, shape
}

// parseField undoes formatField. A value that does not have the shape, as when a
// stage has replaced it, is a string.
func parseField(value []byte, shape any) any {
	if value == nil {
		return nil
	}
	var text any = string(value)
	switch shape.(type) {
	case nil:
		return text
	case string:
		if shape == shapeBytes {
			return value
		}
	default:
		if json.Unmarshal(value, &text) != nil {
			return string(value)
		}
	}
	if field, ok := join(text, shape); ok {
		return field
	}
	return string(value)
}

func split(field any) (text, shape any) {
	switch field := field.(type) {
	case nil:
		return nil, nil
	case string:
		if !utf8.ValidString(field) {
			return base64.StdEncoding.EncodeToString([]byte(field)), shapeBinary
		}
		return field, shapeString
	case []byte:
		return base64.StdEncoding.EncodeToString(field), shapeBytes
	case time.Time:
		if year := field.UTC().Year(); year < 0 || year > 9999 { // as when a publisher gives milliseconds
			return strconv.FormatInt(field.Unix(), 10), "timestamp"
		}
		return field.UTC().Format(time.RFC3339), "timestamp"
	case amqp.Decimal:
		return fmt.Sprintf("%de-%d", field.Value, field.Scale), "decimal"
	case []any:
		texts, shapes := make([]any, len(field)), make([]any, len(field))
		for i, f := range field {
			texts[i], shapes[i] = split(f)
		}
		return texts, shapes
	case amqp.Table:
		texts, shapes := map[string]any{}, map[string]any{}
		for name, f := range field {
			name = jsonName(name)
			texts[name], shapes[name] = split(f)
		}
		return texts, shapes
	default: // a number or a bool
		return fmt.Sprint(field), fmt.Sprintf("%T", field)
	}
}

func join(text, shape any) (field any, ok bool) {
	switch text := text.(type) {
	case nil:
		return nil, shape == nil
	case string:
		name, _ := shape.(string)
		field, err := parseScalar(text, name)
		return field, err == nil
	case []any:
		shapes, _ := shape.([]any)
		if len(shapes) != len(text) {
			return nil, false
		}
		array := make([]any, len(text))
		for i := range text {
			if array[i], ok = join(text[i], shapes[i]); !ok {
				return nil, false
			}
		}
		return array, true
	case map[string]any:
		shapes, _ := shape.(map[string]any)
		table := make(amqp.Table, len(text))
		for key := range text {
			name := fieldName(key)
			if table[name], ok = join(text[key], shapes[key]); !ok || len(name) > maxShortString {
				return nil, false
			}
		}
		return table, true
	}
	return nil, false
}

func parseScalar(text, shape string) (any, error) {
	switch shape {
	case shapeString:
		return text, nil
	case shapeBytes:
		return base64.StdEncoding.DecodeString(text)
	case shapeBinary:
		b, err := base64.StdEncoding.DecodeString(text)
		return string(b), err
	case "timestamp":
		if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
			return time.Unix(seconds, 0), nil
		}
		t, err := time.Parse(time.RFC3339, text)
		return t.Local(), err // as the client has it
	case "decimal":
		var d amqp.Decimal
		_, err := fmt.Sscanf(strings.Replace(text, "e-", " ", 1), "%d %d", &d.Value, &d.Scale)
		return d, err
	case "bool":
		return strconv.ParseBool(text)
	case "int8":
		return parseNumber[int8](text)
	case "uint8":
		return parseNumber[uint8](text)
	case "int16":
		return parseNumber[int16](text)
	case "uint16":
		return parseNumber[uint16](text)
	case "int32":
		return parseNumber[int32](text)
	case "uint32":
		return parseNumber[uint32](text)
	case "int64":
		return parseNumber[int64](text)
	case "float32":
		return parseNumber[float32](text)
	case "float64":
		return parseNumber[float64](text)
	}
	return nil, amqp.ErrFieldType
}

// parseNumber takes only what JSON does. That leaves out NaN and the infinities,
// for which the broker would close the connection.
func parseNumber[T any](text string) (n T, err error) {
	if text == "null" {
		return n, strconv.ErrSyntax
	}
	err = json.Unmarshal([]byte(text), &n)
	return n, err
}

// fieldSize returns no less than the bytes that a field takes in a frame.
func fieldSize(field any) int {
	size := 9 // the type, and a length or a number
	switch field := field.(type) {
	case string:
		size += len(field)
	case []byte:
		size += len(field)
	case []any:
		for _, f := range field {
			size += fieldSize(f)
		}
	case amqp.Table:
		for name, f := range field {
			size += 1 + len(name) + fieldSize(f)
		}
	}
	return size
}

// The client closes its connection when a delivery's headers exceed these.
const maxDepth, maxElements = 32, 8192

// readable reports whether the client would take a field at that depth of the headers.
// A message that it would not take blocks its queue for every source.
func readable(field any, depth int) bool {
	switch field := field.(type) {
	case []any:
		return depth <= maxDepth && len(field) <= maxElements &&
			!slices.ContainsFunc(field, func(element any) bool { return !readable(element, depth+1) })
	case amqp.Table:
		for _, element := range field {
			if !readable(element, depth+1) {
				return false
			}
		}
		return depth <= maxDepth && len(field) <= maxElements
	}
	return true
}
