package rabbitmq

import (
	"math"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/message"
)

// RichPublishing has every property that carries over, and a header of every type.
func RichPublishing() amqp.Publishing {
	at := time.Unix(1_700_000_000, 0)
	return amqp.Publishing{
		Body: []byte("body"), Timestamp: at, ContentType: "text/plain", ContentEncoding: "identity", CorrelationId: "c",
		ReplyTo: "r", MessageId: "m", Type: "t", AppId: "a", Expiration: "3600000", Priority: 3,
		Headers: amqp.Table{
			headerKey: "key", "string": "s", "null": nil, "bytes": []byte{0xff}, "bool": true, "time": at,
			"int8": int8(-8), "uint8": uint8(8), "int16": int16(-16), "uint16": uint16(16), "int32": int32(-32), "uint32": uint32(32),
			"int64": int64(math.MinInt64), "float32": float32(0.1), "float64": 1e300, "decimal": amqp.Decimal{Scale: 2, Value: -314},
			"nested": []any{amqp.Table{"n": int64(1), "raw": "\xff", "bytes": []byte{0}, "null": nil}, "s"},
		},
	}
}

func header(name, value string) message.Header {
	return message.Header{Key: name, Value: []byte(value)}
}

func TestTheNeutralForm(t *testing.T) {
	r := toRecord(&Incoming{
		Properties: Properties{ContentType: "text/plain", Priority: 3},
		Headers:    amqp.Table{headerKey: "k", headerDeliveryCount: int64(2), "tries": int32(2), "to": []any{"a", true}},
	}, nil)

	assert.Equal(t, []byte("k"), r.Key)
	assert.Equal(t, []byte{}, r.Value)
	assert.Equal(t, message.Headers{
		header("amqp-priority", "3"),
		header("amqp-types", `{"to":["string","bool"],"tries":"int32"}`),
		header("content-type", "text/plain"),
		header("to", `["a","true"]`),
		header("tries", "2"),
	}, r.Headers)
}

func TestTypedHeadersSurviveTheNeutralForm(t *testing.T) {
	want := RichPublishing().Headers
	got, _ := fromRecord(toRecord(&Incoming{Headers: want}, nil))
	assert.Equal(t, want, got)
}

func TestNamesThatAreNotTextSurviveTheNeutralForm(t *testing.T) {
	want := amqp.Table{"\xff": int32(1), "\xfe": amqp.Table{"\xff": "a", "\xfe": true, "base64:/w==": "b", "base64:?": "c"}}
	headers := toHeaders(want, Properties{})
	assert.Equal(t, message.Headers{
		header(headerTypes, `{"base64:/g==":{"base64:/g==":"bool","base64:/w==":"string",`+
			`"base64:YmFzZTY0Oi93PT0=":"string","base64:YmFzZTY0Oj8=":"string"},"base64:/w==":"int32"}`),
		header("\xfe", `{"base64:/g==":"true","base64:/w==":"a","base64:YmFzZTY0Oi93PT0=":"b","base64:YmFzZTY0Oj8=":"c"}`),
		header("\xff", "1"),
	}, headers)
	got, _ := fromHeaders(headers)
	assert.Equal(t, want, got)
}

func TestAValueThatLacksItsShapeIsAString(t *testing.T) {
	for value, shape := range map[string]string{
		"many": `"int32"`, "300": `"int8"`, "NaN": `"float64"`, "null": `"int64"`, "1": `"unknown"`, `["1"]`: `[]`, "{": `{}`,
	} {
		table, _ := fromHeaders(message.Headers{header(headerTypes, `{"n":`+shape+`}`), header("n", value)})
		assert.Equal(t, amqp.Table{"n": value}, table)
	}
}

func TestRecordsSurviveTheAMQPForm(t *testing.T) {
	for name, want := range map[string]message.Record{
		"null":     {},
		"empty":    {Key: []byte{}, Value: []byte{}, Headers: message.Headers{header("", ""), {Key: "null"}}},
		"time":     {Time: time.Unix(5, 123_456_789)},
		"unsorted": {Headers: message.Headers{header("b", "1"), header("content-type", "x"), header("a", "2")}},
		"repeated": {Headers: message.Headers{{Key: "a"}, header("a", "\xff"), header("content-type", "x"), header("content-type", "y")}},
		"reserved": {Headers: message.Headers{header("CC", "q"), header(headerKey, "k"), header(headerOrder, "o"), header(strings.Repeat("n", 300), "v")}},
		"unsuited": {Headers: message.Headers{
			header(headerExpiration, "-1"), header(headerPriority, "007"), header(headerTypes, "?"), header("content-type", strings.Repeat("v", 300)),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			table, p := fromRecord(want)
			require.NoError(t, table.Validate())
			got := toRecord(&Incoming{Headers: table, Properties: p, Timestamp: want.Time.Truncate(time.Second)}, want.Value)
			got.Origin = message.Origin{}
			assert.Equal(t, want, got)
		})
	}
}

func TestTheBrokersCountsStayWithTheDelivery(t *testing.T) {
	in := incoming("q", &amqp.Delivery{Redelivered: true, Headers: amqp.Table{"x-delivery-count": int64(1), "x-acquired-count": int64(4)}})
	assert.Equal(t, 5, in.DeliveryCount)
	assert.Empty(t, toRecord(&in, nil).Headers)
}

// FuzzHeaders takes headers from anywhere to AMQP and back.
func FuzzHeaders(f *testing.F) {
	f.Add(`{"a":["int8",{"t":"timestamp"}]}`, "a", []byte(`["1",{"t":"99999999999999"}]`), "b", []byte("2"))
	f.Add(`{"content-type":"string"}`, "content-type", []byte("x"), "content-type", []byte("y"))
	f.Add(`{"d":"decimal","f":"float32"}`, "f", []byte("1e3"), "d", []byte("-1e-2"))
	f.Add("", headerOrder, []byte{}, headerPriority, []byte("7"))
	f.Fuzz(func(t *testing.T, types, name1 string, value1 []byte, name2 string, value2 []byte) {
		want := message.Headers{{Key: name1, Value: value1}, {Key: name2, Value: value2}}
		if name1 != headerTypes && name2 != headerTypes {
			assert.Equal(t, want, toHeaders(fromHeaders(want)), "untyped headers")
		}

		table, p := fromHeaders(append(want, header(headerTypes, types)))
		require.NoError(t, table.Validate())
		again, q := fromHeaders(toHeaders(table, p))
		assert.Equal(t, p, q)
		delete(table, headerOrder)
		for name, field := range table {
			if name != headerTypes {
				wantValue, wantShape := formatField(field)
				value, shape := formatField(again[name])
				assert.Equal(t, []any{wantValue, wantShape}, []any{value, shape}, name)
			}
		}
	})
}
