package kafka

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// write is a record on its way to the broker.
type write struct {
	record    kgo.Record // first, so that a promise can find the rest
	partition int32      // or anyPartition; the client overwrites the record's
	explicit  bool       // the partition comes from Partition metadata
	err       error      // of the last attempt
}

// draft turns a writer's batches into the client's records.
type draft struct {
	keepPartition bool

	// These are reused from one batch to the next.
	writes  []write
	pending []*write

	// The origin that was looked up last, and its batch.
	table *metadata.Table
	from  message.Origin
}

// fill replaces the writes with those of a batch. Those that skip marks count as
// written, and the others are pending unless they are at fault.
func (d *draft) fill(batch []connector.Write, skip []bool) {
	d.resize(len(batch))
	for i := range batch {
		next := &d.writes[i]
		if i < len(skip) && skip[i] {
			next.err = nil
		} else if next.err = d.prepare(next, &batch[i]); next.err == nil {
			next.err, d.pending = errUnsent, append(d.pending, next)
		}
	}
}

// resize makes room for n writes, and lets go of the records beyond them, each of
// which may hold a whole fetch in memory.
func (d *draft) resize(n int) {
	clear(d.writes[min(n, len(d.writes)):])
	clear(d.pending)
	d.writes, d.pending = slices.Grow(d.writes[:0], n)[:n], d.pending[:0]
}

var errUnsent = errors.New("not sent")

var errNoTopic = ack.Permanent(errors.New("the message has no topic: set kafka.SinkConfig.Topic, or give it one with WithTopic"))

func (d *draft) prepare(out *write, in *connector.Write) error {
	if in.Topic == "" {
		return errNoTopic
	}
	out.partition, out.explicit = anyPartition, false
	table, _ := in.Envelope.Metadata().Row()
	if table == nil { // a stage has added to it
		if partition, ok := metadata.Get[Partition](in.Envelope); ok {
			if partition < 0 {
				return ack.Permanent(fmt.Errorf("kafka.Partition(%d) is negative", partition))
			}
			out.partition, out.explicit = int32(partition), true
		}
	}
	if d.keepPartition && !out.explicit {
		if table == nil || table != d.table { // the rows of a table share their partition
			d.table, d.from = table, in.Envelope.Origin()
		}
		if d.from.System != "" {
			out.partition = d.from.Partition
		}
	}

	key, headers, at := in.Envelope.Outgoing()
	if at.IsZero() && in.Envelope.Origin().System == system {
		at = time.UnixMilli(noTimestamp) // or the client would stamp it with the present
	}
	r := &out.record // the client sets the other fields anew each time
	r.Topic, r.Key, r.Value, r.Headers, r.Timestamp = in.Topic, key, in.Value, toClient(headers), at
	return nil
}
