package rabbitmq

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/message"
)

// The samples are forms that brokers keep, so they must never change.
func openSample(t *testing.T, name string, into any) {
	data, err := os.ReadFile("testdata/v1/" + name)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, into))
}

func sampleDelivery() Incoming {
	p := RichPublishing()
	p.Headers["bytes"], p.Headers["content-type"], p.Headers["far"] = []byte("raw"), "text/csv", time.Unix(1_700_000_000_000, 0)
	return Incoming{Headers: p.Headers, Properties: Properties{
		ContentType: p.ContentType, ContentEncoding: p.ContentEncoding, CorrelationID: p.CorrelationId, ReplyTo: p.ReplyTo,
		MessageID: p.MessageId, Type: p.Type, AppID: p.AppId, Expiration: p.Expiration, Priority: p.Priority,
	}}
}

func TestSampleOfAnAMQPMessageAsARecord(t *testing.T) {
	var pairs [][2]*string
	openSample(t, "record-headers.json", &pairs)
	stored := message.Record{Key: []byte("key"), Value: []byte("body")}
	for _, pair := range pairs {
		h := message.Header{Key: *pair[0]}
		if pair[1] != nil {
			h.Value = []byte(*pair[1])
		}
		stored.Headers = append(stored.Headers, h)
	}
	want := sampleDelivery()

	table, p := fromRecord(stored)
	assert.Equal(t, want, Incoming{Headers: table, Properties: p})
	assert.Equal(t, stored.Headers, toRecord(&want, nil).Headers)
}

func sampleRecord() message.Record {
	return message.Record{Origin: message.Origin{System: system}, Key: []byte("k"), Time: time.Unix(5, 123_456_789), Headers: message.Headers{
		header("z", "first"), {Key: "null"}, header("CC", "queue"), header("content-type", "text/plain"), {Key: "z"}, header("z", "last"),
	}}
}

func TestSampleOfARecordAsAnAMQPMessage(t *testing.T) {
	var stored amqp.Table
	openSample(t, "amqp-headers.json", &stored)
	stored["braid-nanos"] = int32(stored["braid-nanos"].(float64)) // JSON has no such type.
	want, properties := sampleRecord(), Properties{ContentType: "text/plain"}

	assert.Equal(t, want, toRecord(&Incoming{Headers: stored, Properties: properties, Timestamp: time.Unix(5, 0)}, nil))
	table, p := fromRecord(want)
	assert.Equal(t, stored, table)
	assert.Equal(t, properties, p)
}
