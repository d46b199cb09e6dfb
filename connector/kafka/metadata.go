package kafka

import (
	"fmt"
	"strings"
	"time"

	"github.com/braid-go/braid/message"
)

// Partition is metadata that names the partition a sink writes to, whatever the
// key and [SinkConfig.KeepPartition] say:
//
//	m = m.Replace(kafka.Partition(3))
//
// A partition that the topic does not have fails the message permanently.
type Partition int32

// SteersSink marks the type as a target, which dead letters do not inherit.
func (Partition) SteersSink() {}

// TimestampType says who set a record's timestamp.
type TimestampType int8

const (
	// NoTimestamp is the type of a record in a format that has none.
	NoTimestamp TimestampType = -1
	// CreateTime is a timestamp that the producer set.
	CreateTime TimestampType = 0
	// LogAppendTime is a timestamp that the broker set.
	LogAppendTime TimestampType = 1
)

// String returns Kafka's name for the type.
func (t TimestampType) String() string {
	switch t {
	case CreateTime:
		return "CreateTime"
	case LogAppendTime:
		return "LogAppendTime"
	default:
		return "NoTimestampType"
	}
}

// Incoming is metadata that describes the record a message was read from. A join
// of several records has [MultiIncoming] instead. Do not modify its slices.
type Incoming struct {
	Topic     string
	Partition int32
	Offset    int64
	// LeaderEpoch is that of the leader which appended the record, or -1.
	LeaderEpoch int32
	// Timestamp is zero if the record has none.
	Timestamp     time.Time
	TimestampType TimestampType
	// Key is nil if the record's key is null.
	Key     []byte
	Headers message.Headers
}

// String returns the record's place in the form "orders[3]@17", and none of its content.
func (in Incoming) String() string {
	return fmt.Sprintf("%s[%d]@%d", in.Topic, in.Partition, in.Offset)
}

// MergeKey returns the key that Incoming shares with [MultiIncoming].
func (Incoming) MergeKey() string { return "kafka.Incoming" }

// Merge is the rule for joins: see [MultiIncoming.Merge].
func (in Incoming) Merge(others ...any) any { return MultiIncoming{in}.Merge(others...) }

// MultiIncoming is metadata that lists the records behind a joined message, each
// once, in the order of the parents. Do not modify it.
type MultiIncoming []Incoming

// String lists the records' places.
func (m MultiIncoming) String() string {
	places := make([]string, len(m))
	for i, in := range m {
		places[i] = in.String()
	}
	return strings.Join(places, " ")
}

// MergeKey returns the key that MultiIncoming shares with [Incoming].
func (MultiIncoming) MergeKey() string { return Incoming{}.MergeKey() }

// Merge is the rule for joins. It returns the distinct records as one flat
// MultiIncoming, or as an [Incoming] if all the parents come from one record.
func (m MultiIncoming) Merge(others ...any) any {
	type place struct {
		topicPartition
		offset int64
	}
	all := make(MultiIncoming, 0, len(m)+len(others))
	seen := make(map[place]bool, cap(all))
	add := func(records ...Incoming) {
		for _, in := range records {
			if at := (place{topicPartition{in.Topic, in.Partition}, in.Offset}); !seen[at] {
				seen[at] = true
				all = append(all, in)
			}
		}
	}
	add(m...)
	for _, other := range others {
		switch other := other.(type) {
		case Incoming:
			add(other)
		case MultiIncoming:
			add(other...)
		}
	}
	if len(all) == 1 {
		return all[0]
	}
	return all
}
