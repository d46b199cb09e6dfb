package rabbitmq

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/braid-go/braid/message"
)

// The AMQP headers that hold what a record has and AMQP lacks.
const (
	headerKey   = "braid-key"
	headerNull  = "braid-null"  // the value is null, not empty
	headerNanos = "braid-nanos" // the timestamp's fraction of a second
	// headerOrder lists a record's headers where a table cannot stand for them. An
	// element is the name of a header that is in the table or the properties, or
	// else an array of a name and a value.
	headerOrder = "braid-headers"
)

// The broker-neutral headers that hold what AMQP has and a record lacks, besides
// those of textProperties.
const (
	headerTypes       = "amqp-types" // the shapes of the headers that are not strings, as JSON
	headerContentType = "content-type"
	headerPriority    = "amqp-priority"
	headerExpiration  = "amqp-expiration"
)

const (
	// A quorum queue counts earlier deliveries in these. From RabbitMQ 4.3 only the second counts them all.
	headerDeliveryCount = "x-delivery-count"
	headerAcquiredCount = "x-acquired-count"
	// headerCause marks a dead letter.
	headerCause = "braid-error"
	// maxExpiration is the longest time to live that the broker takes: ten years, in milliseconds.
	maxExpiration = 315_360_000_000
)

// textProperties names the header of each property in [Properties.texts].
var textProperties = [...]string{
	headerContentType, "amqp-content-encoding", "amqp-correlation-id", "amqp-reply-to",
	"amqp-message-id", "amqp-type", "amqp-app-id", headerExpiration,
}

func (p *Properties) texts() [len(textProperties)]*string {
	return [...]*string{&p.ContentType, &p.ContentEncoding, &p.CorrelationID, &p.ReplyTo, &p.MessageID, &p.Type, &p.AppID, &p.Expiration}
}

// appendTo adds a header for each property that is set.
func (p Properties) appendTo(headers message.Headers) message.Headers {
	for i, text := range p.texts() {
		if *text != "" {
			headers = append(headers, message.Header{Key: textProperties[i], Value: []byte(*text)})
		}
	}
	if p.Priority != 0 {
		headers = append(headers, message.Header{Key: headerPriority, Value: strconv.AppendUint(nil, uint64(p.Priority), 10)})
	}
	return headers
}

// take sets the property that a header stands for, and reports false if there is
// none or the value does not suit it.
func (p *Properties) take(h message.Header) bool {
	i := slices.Index(textProperties[:], h.Key)
	switch {
	case h.Key == headerPriority:
		n, ok := positive(h.Value, 255)
		p.Priority = uint8(n)
		return ok
	case i < 0 || len(h.Value) == 0 || len(h.Value) > maxShortString:
		return false
	case h.Key == headerExpiration && string(h.Value) != "0":
		if _, ok := positive(h.Value, maxExpiration); !ok {
			return false
		}
	}
	*p.texts()[i] = string(h.Value)
	return true
}

// positive parses a number from 1 to limit that has no leading zero.
func positive(text []byte, limit uint64) (uint64, bool) {
	n, err := strconv.ParseUint(string(text), 10, 64)
	if err != nil || text[0] == '0' || n > limit {
		return 0, false
	}
	return n, true
}

// private reports whether an AMQP header is about the delivery, and no header of the record.
func private(name string) bool {
	switch name {
	case headerKey, headerNull, headerNanos, headerOrder, headerDeliveryCount, headerAcquiredCount:
		return true
	}
	return false
}

// fitsTable reports whether a record's header may be an AMQP header. The broker
// would send copies to the routing keys in CC and BCC.
func fitsTable(name string) bool {
	return len(name) <= maxShortString && !private(name) && name != "CC" && name != "BCC"
}

// toRecord returns a delivery in the broker-neutral form.
func toRecord(in *Incoming, body []byte) message.Record {
	r := message.Record{
		Origin: message.Origin{System: system, Topic: in.Queue, Offset: int64(in.DeliveryTag)},
		Value:  body, Time: in.Timestamp, Headers: toHeaders(in.Headers, in.Properties),
	}
	if len(body) == 0 {
		if r.Value = []byte{}; in.Headers[headerNull] == true {
			r.Value = nil
		}
	}
	r.Key, _ = formatField(in.Headers[headerKey])
	if nanos, ok := in.Headers[headerNanos].(int32); ok && !r.Time.IsZero() {
		r.Time = r.Time.Add(time.Duration(nanos))
	}
	return r
}

func toHeaders(table amqp.Table, p Properties) (headers message.Headers) {
	shapes := map[string]any{}
	for name, field := range table {
		if private(name) {
			continue
		}
		value, shape := formatField(field)
		h := message.Header{Key: name, Value: value}
		if shape == nil && name == headerContentType && new(Properties).take(h) {
			shape = shapeString // or it would come back as the property
		}
		if headers = append(headers, h); shape != nil {
			shapes[jsonName(name)] = shape
		}
	}
	if len(shapes) > 0 {
		value, _ := json.Marshal(shapes) // It holds only strings, maps and slices.
		headers = append(headers, message.Header{Key: headerTypes, Value: value})
	}
	headers = p.appendTo(headers)
	slices.SortStableFunc(headers, byName)
	if order, ok := table[headerOrder].([]any); ok {
		return reorder(headers, order)
	}
	return headers
}

func byName(a, b message.Header) int { return strings.Compare(a.Key, b.Key) }

// reorder applies a headerOrder to sorted headers. Those that it does not name come last.
func reorder(sorted message.Headers, order []any) message.Headers {
	headers, placed := make(message.Headers, 0, len(order)), make([]bool, len(sorted))
	for _, element := range order {
		if name, ok := element.(string); ok {
			if i, found := slices.BinarySearchFunc(sorted, message.Header{Key: name}, byName); found && !placed[i] {
				headers, placed[i] = append(headers, sorted[i]), true
			}
		} else if pair, _ := element.([]any); len(pair) == 2 {
			name, _ := pair[0].(string)
			value, _ := formatField(pair[1])
			headers = append(headers, message.Header{Key: name, Value: value})
		}
	}
	for i, h := range sorted {
		if !placed[i] {
			headers = append(headers, h)
		}
	}
	return headers
}

// fromRecord returns the AMQP form of a record, which toRecord turns back into it.
func fromRecord(r message.Record) (amqp.Table, Properties) {
	nanos := int32(r.Time.Nanosecond())
	if len(r.Headers) == 0 && r.Key == nil && r.Value != nil && nanos == 0 {
		return nil, Properties{}
	}
	table, p := fromHeaders(r.Headers)
	if r.Key != nil {
		table[headerKey] = string(r.Key)
	}
	if r.Value == nil {
		table[headerNull] = true
	}
	if nanos != 0 {
		table[headerNanos] = nanos
	}
	return table, p
}

func fromHeaders(headers message.Headers) (table amqp.Table, p Properties) {
	var shapes map[string]any
	if value, ok := headers.Get(headerTypes); ok && json.Unmarshal(value, &shapes) != nil {
		shapes = nil
	}
	_, deadLetter := headers.Get(headerCause)
	typed := -1 // A content-type that has a shape is a field. If another follows, that is the property.
	if shapes[headerContentType] != nil {
		typed = slices.IndexFunc(headers, func(h message.Header) bool { return h.Key == headerContentType })
	}

	table = make(amqp.Table, len(headers)+1)
	order, seen, implied := make([]any, len(headers)), map[string]bool{}, slices.IsSortedFunc(headers, byName)
	for i, h := range slices.Backward(headers) { // Of those with one name, the last counts.
		order[i] = h.Key
		if i == typed {
			table[h.Key] = parseField(h.Value, shapes[h.Key])
			continue
		}
		switch {
		case seen[h.Key] || !fitsTable(h.Key):
			order[i], implied = []any{h.Key, parseField(h.Value, nil)}, false
		case h.Key == headerTypes && len(shapes) > 0: // The fields' own types say it.
		case h.Key == headerExpiration && deadLetter, !p.take(h):
			if h.Key == headerContentType && typed >= 0 { // The field has its place.
				order[i], implied = []any{h.Key, parseField(h.Value, nil)}, false
			} else {
				table[h.Key] = parseField(h.Value, shapes[jsonName(h.Key)])
			}
		}
		seen[h.Key] = true
	}
	if !implied {
		table[headerOrder] = order
	}
	return table, p
}
