package cloudevents

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"

	"github.com/braid-go/braid/message"
)

// typesHeader is where the RabbitMQ connector lists the headers that are not strings
// in AMQP. It gives all of them in the specification's string form, except bytes.
const typesHeader = "amqp-types"

// amqpTypes returns the types by the name of the header, or nil.
func amqpTypes(headers message.Headers) (types map[string]any) {
	if value, ok := headers.Get(typesHeader); !ok || json.Unmarshal(value, &types) != nil {
		return nil
	}
	return types
}

// encodeBinary gives the extensions that came as AMQP's bytes their string form.
func encodeBinary(extensions map[string]string, binding Binding, headers message.Headers) {
	binary := map[string]bool{}
	for header, amqpType := range amqpTypes(headers) {
		if name, b, ok := attributeOf(header); ok && b == binding && amqpType == "bytes" {
			binary[name] = true
		}
	}
	for name := range binary {
		if value, ok := extensions[name]; ok {
			extensions[name] = base64.StdEncoding.EncodeToString([]byte(value))
		}
	}
}

// withoutAttributeTypes edits headers so that new attributes do not get the AMQP types
// of the old ones, which would cut a time to the second, or turn Base64 into bytes.
func withoutAttributeTypes(headers message.Headers) message.Headers {
	types := amqpTypes(headers)
	before := len(types)
	maps.DeleteFunc(types, func(header string, _ any) bool {
		_, _, ok := attributeOf(header)
		return ok
	})
	if len(types) == before {
		return headers
	}
	headers = slices.DeleteFunc(headers, func(h message.Header) bool { return h.Key == typesHeader })
	if len(types) == 0 {
		return headers
	}
	value, _ := json.Marshal(types) // It came from JSON.
	return append(headers, message.Header{Key: typesHeader, Value: value})
}
