package kafkatest

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/internal/linktest"
)

// Link is a network between clients and a cluster that a test can break. The zero
// value is a link that works.
type Link struct{ linktest.Link }

// Option routes a client through the link.
func (l *Link) Option() kgo.Opt { return kgo.Dialer(l.Dial) }

// SwallowProduceReplies lets records reach the broker, but not its replies the
// client. A connection that has lost a reply stays silent until it is cut.
func (l *Link) SwallowProduceReplies() {
	// The client writes a request at a time: its size, then its key.
	l.SwallowReplies(func(request []byte) bool {
		return len(request) >= 6 && kmsg.Key(binary.BigEndian.Uint16(request[4:])) == kmsg.Produce
	})
}
