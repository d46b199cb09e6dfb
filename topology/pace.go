package topology

import (
	"cmp"
	"time"

	"github.com/braid-go/braid/internal/engine"
)

// KindPace is the kind of [RateLimit] and [Delay].
const KindPace = Kind(engine.KindPace)

// RateLimit declares a stage that passes on count messages in each period, evenly
// spaced, and so slows the source. The limit is this instance's. A stop or a
// revocation does not wait for a message's turn, but leaves it uncommitted.
func RateLimit[T any](name string, in, out Channel[T], count int, per time.Duration) Stage[T] {
	return Stage[T]{engine.RateLimit[T](name, in.erased, out.erased, count, per)}.
		faultIf(count < 1 || per <= 0, "its count and its period must be positive")
}

// Delay declares a stage that passes each message on d after it came, in order. The
// messages wait side by side, and are in flight meanwhile. A stop or a revocation
// does not wait for them, but leaves them uncommitted.
func Delay[T any](name string, in, out Channel[T], d time.Duration) Stage[T] {
	return Stage[T]{engine.Delay[T](name, in.erased, out.erased, d)}.faultIf(d < 0, "its delay must not be negative")
}

// Deduplication bounds what [Deduplicate] remembers.
type Deduplication struct {
	// TTL is how long a key is remembered after its success. It is required.
	TTL time.Duration
	// MaxKeys is how many are. The oldest is forgotten first. The default is 100,000.
	MaxKeys int
}

// Deduplicate declares a stage that drops each message whose key has succeeded
// before. key returns what makes two messages the same, such as an event's id; a
// message with an empty one always passes.
//
// Only success downstream is remembered. A duplicate of a message that is still in
// flight waits for its outcome, and has its own turn unless that is success. The memory
// is this instance's, and is empty after a restart.
func Deduplicate[T any](name string, in, out Channel[T], d Deduplication, key func(T) string) Stage[T] {
	return Stage[T]{engine.Deduplicate[T](name, in.erased, out.erased, d.TTL, cmp.Or(d.MaxKeys, 100_000))}.Key(key).
		faultIf(d.TTL <= 0 || d.MaxKeys < 0, "Deduplication needs a TTL, and a MaxKeys that is not negative")
}
