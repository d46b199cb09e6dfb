package main

import (
	"context"
	"slices"
	"time"

	"github.com/braid-go/braid/internal/faults/worker"
	"github.com/braid-go/braid/internal/syncx"
)

const (
	// sendBytes is more than an idle client sends to Kafka in sendTimeout.
	sendBytes = 1024
	// sendTimeout is how long a fault waits for a relay to send.
	sendTimeout = time.Second
)

// victim returns one of the busy workers of the fault's role, or if none is, of
// them all. It returns nil for a fault that has no role.
func (r *run) victim(ctx context.Context, f fault) *member {
	candidates := slices.DeleteFunc(slices.Clone(r.fleet.members), func(m *member) bool { return m.role != f.role })
	if len(candidates) == 0 {
		return nil
	}
	if f.role == worker.Relay {
		return awaitSender(ctx, candidates)
	}
	writers := r.live.Writers()
	if busy := slices.DeleteFunc(slices.Clone(candidates), func(m *member) bool { return !writers[m.id] }); len(busy) > 0 {
		candidates = busy
	}
	return candidates[f.victim%len(candidates)]
}

// awaitSender returns the next relay to send events to Kafka, or failing that, the one
// that has sent most. Only the holder of the lease sends, and it has most to lose before
// it has recorded a send.
func awaitSender(ctx context.Context, relays []*member) *member {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	sent := func(m *member) int64 { return m.proxies[0].Sent() }
	before := map[*member]int64{}
	for _, m := range relays {
		before[m] = sent(m)
	}
	for syncx.Sleep(ctx, 200*time.Microsecond) {
		if i := slices.IndexFunc(relays, func(m *member) bool { return sent(m)-before[m] >= sendBytes }); i >= 0 {
			return relays[i]
		}
	}
	return slices.MaxFunc(relays, func(a, b *member) int { return int(sent(a) - sent(b)) })
}
