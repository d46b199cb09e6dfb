package message

import (
	"bytes"
	"fmt"
	"slices"
	"time"
)

// Record is a delivery in a form that is the same for every broker. A nil key or
// value is null, which differs from an empty one.
type Record struct {
	Origin  Origin
	Key     []byte
	Value   []byte
	Headers Headers
	// Time is zero if the broker gave none.
	Time time.Time
}

// String returns the origin alone, so that printing metadata reveals no payload.
func (r Record) String() string { return r.Origin.String() }

// Origin says where a record came from.
type Origin struct {
	// System names the connector, such as "kafka".
	System string
	// Topic is the topic or queue.
	Topic string
	// Partition is 0 where the broker has no partitions.
	Partition int32
	// Offset is the offset, or the broker's nearest thing, such as a delivery tag.
	Offset int64
}

// String returns the origin in the form "kafka orders[3]@17".
func (o Origin) String() string {
	return fmt.Sprintf("%s %s[%d]@%d", o.System, o.Topic, o.Partition, o.Offset)
}

// Header is one header, whose name is its Key. A nil value is null.
type Header struct {
	Key   string
	Value []byte
}

// Headers is an ordered list in which a name may repeat. Names are case-sensitive.
type Headers []Header

// Get returns the value of the last header of that name.
func (h Headers) Get(name string) ([]byte, bool) {
	for _, header := range slices.Backward(h) {
		if header.Key == name {
			return header.Value, true
		}
	}
	return nil, false
}

// Without returns a copy that has no header of that name.
func (h Headers) Without(name string) Headers {
	return slices.DeleteFunc(slices.Clone(h), func(header Header) bool { return header.Key == name })
}

// over returns base with h in place of the headers that h names.
func (h Headers) over(base Headers) Headers {
	if len(h) == 0 {
		return base
	}
	all := make(Headers, 0, len(base)+len(h))
	for _, header := range base {
		if _, replaced := h.Get(header.Key); !replaced {
			all = append(all, header)
		}
	}
	return append(all, h...)
}

func (h Headers) equal(other Headers) bool {
	return slices.EqualFunc(h, other, func(a, b Header) bool { return a.Key == b.Key && bytes.Equal(a.Value, b.Value) })
}
