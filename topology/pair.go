package topology

import (
	"time"

	"github.com/braid-go/braid/internal/engine"
)

// KindPair is the kind of [Pair].
const KindPair = Kind(engine.KindPair)

// Pairing says how messages of L and R belong together. Only Sharded is optional.
type Pairing[L, R any] struct {
	// Left and Right return the key of a message of each side. They may be called on
	// several goroutines at once. A message whose key is empty is unpaired at once.
	Left  func(L) string
	Right func(R) string
	// Within is how long a message waits for its partner. It waits longer while the
	// other side is cut off or paused, or has yet to read the records of that time.
	// Waiting messages are in flight, so each source's limit must cover this long.
	Within time.Duration
	// Unpaired gets the messages whose partner was not seen.
	Unpaired Channel[Unpaired[L, R]]
	// Sharded promises that on several instances, both sides of a key reach the same
	// one. Without it, an instance that shares a source stops rather than call a message unpaired.
	Sharded bool
}

// Paired is two messages with the same key.
type Paired[L, R any] struct {
	Key   string
	Left  L
	Right R
}

// Unpaired is a message whose partner was not seen. One of Left and Right is nil.
type Unpaired[L, R any] struct {
	Key   string
	Left  *L
	Right *R
	// MaybePaired is set if the message may have been read before, and so may have met its
	// partner then: it is from a queue or a window, its partition had it already when this
	// instance began to get its records, or a stage has [Stage.Redeliver]. Look the key up
	// where the pairs are written before acting on such a message.
	MaybePaired bool
}

// Pair declares a stage that joins each message of one channel with the oldest
// waiting message of the other that has its key. The pair has the metadata of both,
// and neither is committed before it has settled. Neither input waits for the other.
//
// At a stop or a revocation the waiting messages are left uncommitted. The two sources
// commit on their own, so after a restart one half of a pair that was written can be
// read again without the other. It then goes to Unpaired with [Unpaired.MaybePaired] set.
func Pair[L, R any](name string, left Channel[L], right Channel[R], out Channel[Paired[L, R]], p Pairing[L, R]) Stage[Unpaired[L, R]] {
	spec := engine.Pairing[L, R]{Left: p.Left, Right: p.Right, Within: p.Within, Sharded: p.Sharded}
	both := func(m engine.Match[L, R]) Paired[L, R] { return Paired[L, R]{m.Key, *m.Left, *m.Right} }
	one := func(m engine.Match[L, R]) Unpaired[L, R] { return Unpaired[L, R](m) }
	return Stage[Unpaired[L, R]]{engine.Pair(name, left.erased, right.erased, out.erased, p.Unpaired.erased, spec, both, one)}.
		faultIf(p.Left == nil || p.Right == nil, "Pairing needs a Left and a Right key function").
		faultIf(p.Within <= 0, "Pairing needs a time limit, Within").
		faultIf(p.Unpaired.Name() == "", "Pairing needs an Unpaired channel, so that no message is dropped unseen").
		faultIf(left.Name() == right.Name(), "both its sides are one channel: split that with Route")
}
