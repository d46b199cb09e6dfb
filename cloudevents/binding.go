package cloudevents

import "strings"

// Binding is the way in which a protocol names the headers of attributes.
type Binding uint8

// The bindings. In each, the data's media type is the header "content-type".
const (
	// Kafka has the prefix "ce_".
	Kafka Binding = iota
	// AMQP has the prefix "cloudEvents_".
	AMQP
	// AMQPColon has the prefix "cloudEvents:", the only one that readers of the
	// binding's version 1.0.2 know.
	AMQPColon
)

const contentTypeHeader = "content-type"

var prefixes = [...]string{Kafka: "ce_", AMQP: "cloudEvents_", AMQPColon: "cloudEvents:"}

func (b Binding) header(attribute string) string {
	if attribute == attrContentType {
		return contentTypeHeader
	}
	return prefixes[b] + attribute
}

// attributeOf returns the attribute that a prefixed header holds. Case is
// ignored, since gateways from HTTP change it.
func attributeOf(header string) (name string, b Binding, ok bool) {
	for b, prefix := range prefixes {
		if hasPrefixFold(header, prefix) {
			return strings.ToLower(header[len(prefix):]), Binding(b), true
		}
	}
	return "", 0, false
}

func isContentType(header string) bool { return strings.EqualFold(header, contentTypeHeader) }
