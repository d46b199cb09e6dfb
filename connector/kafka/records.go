package kafka

import (
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/message"
)

// records serves a batch to the engine straight from the client's own records.
type records []*kgo.Record

func (rs records) Len() int { return len(rs) }

func (rs records) Value(i int) (value []byte, size int) { return rs[i].Value, sizeOf(rs[i]) }

func (rs records) Attributes(i int) (key []byte, headers message.Headers, at time.Time) {
	r := rs[i]
	return r.Key, fromClient(r.Headers), timestampOf(r)
}

func (rs records) Origin(i int) message.Origin {
	r := rs[i]
	return message.Origin{System: system, Topic: r.Topic, Partition: r.Partition, Offset: r.Offset}
}

func (rs records) incoming(i int) Incoming {
	r := rs[i]
	return Incoming{
		Topic:         r.Topic,
		Partition:     r.Partition,
		Offset:        r.Offset,
		LeaderEpoch:   r.LeaderEpoch,
		Timestamp:     timestampOf(r),
		TimestampType: TimestampType(r.Attrs.TimestampType()),
		Key:           r.Key,
		Headers:       fromClient(r.Headers),
	}
}

func sizeOf(r *kgo.Record) int {
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

// noTimestamp is how Kafka writes that a record has none.
var noTimestamp = time.UnixMilli(-1)

// timestampOf returns zero for noTimestamp.
func timestampOf(r *kgo.Record) time.Time {
	if r.Timestamp.Unix() < 0 && r.Timestamp.Equal(noTimestamp) {
		return time.Time{}
	}
	return r.Timestamp
}

// fromClient and toClient view one kind of header list as the other, with no
// copy. Their pointer conversions compile only while the structs are identical.
func fromClient(h []kgo.RecordHeader) message.Headers {
	return unsafe.Slice((*message.Header)(unsafe.SliceData(h)), len(h)) //nolint:gosec // see above
}

func toClient(h message.Headers) []kgo.RecordHeader {
	return unsafe.Slice((*kgo.RecordHeader)(unsafe.SliceData(h)), len(h)) //nolint:gosec // see above
}
