package kafka

import (
	"sync"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/message"
)

// records is a fetched batch in less than half the room of the client's own records,
// which are reused. The bytes that they point to are not, so user code may keep those.
type records struct {
	topicPartition
	rows    []row
	headers []message.Headers // by row; nil if no record has any
}

type row struct {
	key, value     []byte
	offset, millis int64
	epoch          int32
	timestampType  TimestampType
}

// recordPool implements [kgo.PoolRecords].
type recordPool struct{ sync.Pool }

func (p *recordPool) GetRecords(int) []kgo.Record {
	if rs, ok := p.Get().(*[]kgo.Record); ok {
		return *rs
	}
	return nil
}

func (p *recordPool) PutRecords(rs []kgo.Record) { p.Put(&rs) }

// compact returns the fetched records that are data and below the limit, and recycles them all.
func compact(tp topicPartition, fetched []*kgo.Record, limit int64) *records {
	rs := &records{topicPartition: tp, rows: make([]row, len(fetched))}
	n := 0
	for _, r := range fetched {
		if !r.Attrs.IsControl() && r.Offset < limit {
			to := &rs.rows[n]
			to.key, to.value, to.offset, to.millis = r.Key, r.Value, r.Offset, r.Timestamp.UnixMilli()
			to.epoch, to.timestampType = r.LeaderEpoch, TimestampType(r.Attrs.TimestampType())
			if len(r.Headers) > 0 {
				if rs.headers == nil {
					rs.headers = make([]message.Headers, len(fetched))
				}
				rs.headers[n] = fromClient(r.Headers)
			}
			n++
		}
		r.Recycle()
	}
	rs.rows = rs.rows[:n]
	return rs
}

func (rs *records) Len() int { return len(rs.rows) }

func (rs *records) Value(i int) (value []byte, size int) {
	r := &rs.rows[i]
	return r.value, sizeOfParts(r.key, r.value, rs.headersOf(i))
}

func (rs *records) headersOf(i int) message.Headers {
	if rs.headers == nil {
		return nil
	}
	return rs.headers[i]
}

func (rs *records) Attributes(i int) (key []byte, headers message.Headers, at time.Time) {
	r := &rs.rows[i]
	if r.millis != noTimestamp {
		at = time.UnixMilli(r.millis)
	}
	return r.key, rs.headersOf(i), at
}

func (rs *records) Origin(i int) message.Origin {
	return message.Origin{System: system, Topic: rs.topic, Partition: rs.partition, Offset: rs.rows[i].offset}
}

func (rs *records) incoming(i int) Incoming {
	r := &rs.rows[i]
	in := Incoming{Topic: rs.topic, Partition: rs.partition, Offset: r.offset, LeaderEpoch: r.epoch, TimestampType: r.timestampType}
	in.Key, in.Headers, in.Timestamp = rs.Attributes(i)
	return in
}

// after returns the position that follows record i.
func (rs *records) after(i int) kgo.EpochOffset {
	return kgo.EpochOffset{Epoch: rs.rows[i].epoch, Offset: rs.rows[i].offset + 1}
}

func sizeOf(r *kgo.Record) int { return sizeOfParts(r.Key, r.Value, fromClient(r.Headers)) }

func sizeOfParts(key, value []byte, headers message.Headers) int {
	size := len(key) + len(value)
	for _, h := range headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

// noTimestamp is how Kafka writes, in milliseconds, that a record has none.
const noTimestamp = -1

// fromClient and toClient view one kind of header list as the other, with no
// copy. Their pointer conversions compile only while the structs are identical.
func fromClient(h []kgo.RecordHeader) message.Headers {
	return unsafe.Slice((*message.Header)(unsafe.SliceData(h)), len(h)) //nolint:gosec // see above
}

func toClient(h message.Headers) []kgo.RecordHeader {
	return unsafe.Slice((*kgo.RecordHeader)(unsafe.SliceData(h)), len(h)) //nolint:gosec // see above
}
