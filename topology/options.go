package topology

import (
	"maps"
	"slices"

	"github.com/braid-go/braid/internal/engine"
)

// Stage is the declaration of a stage whose input is of type I. Its methods
// return a changed copy, and [New] reports any that was misused.
type Stage[I any] struct{ n engine.Node }

func (s Stage[I]) node() engine.Node { return s.n }

func (s Stage[I]) faultIf(wrong bool, fault string) Stage[I] {
	if wrong {
		s.n.Faults = append(slices.Clip(s.n.Faults), fault)
	}
	return s
}

// Concurrency lets n calls of the stage run at once. Messages with the same key
// still run one at a time and stay in order. The key is that of [Stage.Key], or
// else the broker's; messages without one run beside any other.
//
// A sink is opened n times, and each waits for one confirmation at a time. The
// sinks of brokers are pipelined, and faster without this option.
func (s Stage[I]) Concurrency(n int) Stage[I] {
	s.n.Concurrency = n
	return s.faultIf(n < 1, "Concurrency must be at least 1")
}

// Key sets the key by which a concurrent stage keeps order. The function may be
// called on several goroutines at once.
func (s Stage[I]) Key(key func(I) string) Stage[I] {
	s.n.Key = key
	return s.faultIf(key == nil, "the Key function is nil")
}

// Unordered lets a concurrent stage ignore keys, and so gives up order altogether.
func (s Stage[I]) Unordered() Stage[I] {
	s.n.Unordered = true
	return s
}

// Buffer runs the stage on a goroutine of its own, behind a queue of about n
// messages. A stage that is concurrent, follows one that is, or has several
// producers has a queue anyway, sized so that it can be drained: about a second's
// work, from 16 messages for each worker up to 1,024. A queue of []byte or string
// payloads is also full at 16 MiB.
func (s Stage[I]) Buffer(n int) Stage[I] {
	s.n.Buffer = n
	return s.faultIf(n < 1, "Buffer must be at least 1")
}

// InFlight limits a source's records, counted in each partition from the oldest
// one that is unsettled, by their number and their bytes. Zero keeps a default:
// 65,536 records, 64 MiB. A record that is larger than the limit passes alone.
//
// Where a source has several partitions, each takes at most half of the room that
// the others leave, so one that is stuck does not stop the rest.
func (s Stage[I]) InFlight(records, bytes int) Stage[I] {
	s.n.InFlight = engine.Load{Count: records, Bytes: bytes}
	return s.faultIf(records < 0 || bytes < 0, "InFlight must not be negative")
}

// AlsoTo declares more channels that a [Process] or [ProcessBatch] stage writes to.
// Its function reaches them with [To].
func (s Stage[I]) AlsoTo(channels ...AnyChannel) Stage[I] {
	for _, ch := range channels {
		s.n.Out, _ = withChannel(s.n.Out, ch.channel())
	}
	return s.faultIf(!s.n.Emits, "AlsoTo is for Process stages: use Route or NewBroadcast here")
}

// Label attaches a label, by which interceptors and visitors can select the stage.
func (s Stage[I]) Label(key, value string) Stage[I] {
	labels := map[string]string{}
	maps.Copy(labels, s.n.Labels)
	labels[key] = value
	s.n.Labels = labels
	return s
}
