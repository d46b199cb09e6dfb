package topology

import (
	"context"

	"github.com/braid-go/braid/internal/engine"
)

// KindScatter is the kind of [Scatter].
const KindScatter = Kind(engine.KindScatter)

// FlatMap declares a stage that replaces each message with a child for each payload
// that fn returns. It is the cheapest fork: use [Process] where the outputs need
// metadata of their own, or are too many to hold.
func FlatMap[I, O any](name string, in Channel[I], out Channel[O], fn func(context.Context, I) ([]O, error)) Stage[I] {
	return Stage[I]{engine.FlatMap(name, in.erased, out.erased, fn)}.faultIf(fn == nil, nilHandler)
}

// Gathered is a message's payload with the results of its parts, in their order.
type Gathered[I, R any] struct {
	Parent  I
	Results []R
}

// Scatter declares a stage that splits each message, calls work on the parts
// concurrently, and goes on with the same message and all the results, also if
// there are none. At most limit calls run at once in the whole stage.
//
// A part that fails cancels the others and fails the attempt; a retry repeats only
// the parts that have no result. With [Stage.Concurrency], the parts of several messages overlap.
func Scatter[I, P, R any](name string, in Channel[I], out Channel[Gathered[I, R]], limit int, split func(I) []P, work func(context.Context, P) (R, error)) Stage[I] {
	gather := func(parent I, results []R) Gathered[I, R] { return Gathered[I, R]{parent, results} }
	return Stage[I]{engine.Scatter(name, in.erased, out.erased, limit, split, work, gather)}.
		faultIf(split == nil || work == nil, nilHandler).
		faultIf(limit < 1, "its limit must be at least 1")
}
