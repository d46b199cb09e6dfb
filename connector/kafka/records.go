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

func (rs records) Record(i int) message.Record {
	r := rs[i]
	return message.Record{
		Origin:  message.Origin{System: system, Topic: r.Topic, Partition: r.Partition, Offset: r.Offset},
		Key:     r.Key,
		Value:   r.Value,
		Headers: fromClient(r.Headers),
		Time:    timestampOf(r),
	}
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

// timestampOf returns zero for Kafka's "no timestamp", which is -1.
func timestampOf(r *kgo.Record) time.Time {
	if r.Timestamp.UnixMilli() == -1 {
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
