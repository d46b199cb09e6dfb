package rx

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/reactivex/rxgo/v2"

	"github.com/braid-go/braid/ack"
)

// These are the operators whose RxGo versions lose items, miscount them, block for
// ever or end the process. A lost item would count as filtered, and be committed.

// Debounce also passes on the item that it holds when its input ends.
func (o guarded) Debounce(d rxgo.Duration, opts ...rxgo.Option) rxgo.Observable {
	if d == nil {
		return o.run.refuse("Debounce needs a duration, and got nil")
	}
	return o.run.operator(func(send func(any) bool) {
		var held atomic.Pointer[any]
		marked := o.Map(func(_ context.Context, v any) (any, error) {
			held.Store(&v)
			return &v, nil
		}).(guarded)
		o.run.each(apply1(o, opts, marked.Observable.Debounce, d), func(v any) {
			item := v.(*any)
			held.CompareAndSwap(item, nil)
			send(*item)
		})
		if item := held.Load(); item != nil {
			send(*item)
		}
	})
}

// BufferWithTimeOrCount never yields more than n items, which RxGo's does in a race.
func (o guarded) BufferWithTimeOrCount(d rxgo.Duration, n int, _ ...rxgo.Option) rxgo.Observable {
	r := o.run
	if d == nil || n <= 0 {
		return r.refuse("BufferWithTimeOrCount needs a duration, and a count above 0")
	}
	return r.operator(func(send func(any) bool) {
		items := make(chan any)
		r.busy.Go(func() {
			defer close(items)
			r.each(o, func(v any) { items <- v })
		})
		for open := true; open; {
			var buffer []any
			if buffer, open = fill(items, d, n); len(buffer) > 0 {
				send(buffer)
			}
		}
	})
}

// fill returns the next n items, or those that come within d.
func fill(items <-chan any, d rxgo.Duration, n int) (buffer []any, open bool) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	due := rxgo.Timer(d, rxgo.WithContext(ctx)).Observe() // only RxGo can read a Duration
	for len(buffer) < n {
		select {
		case <-due:
			return buffer, true
		case v, open := <-items:
			if !open {
				return buffer, false
			}
			buffer = append(buffer, v)
		}
	}
	return buffer, true
}

// SkipLast leaves out the last n items. RxGo's keeps the first n.
func (o guarded) SkipLast(n uint, _ ...rxgo.Option) rxgo.Observable {
	return o.run.operator(func(send func(any) bool) { o.tail(n, func(v any) { send(v) }) })
}

// TakeLast allows an n of 0, on which RxGo's panics.
func (o guarded) TakeLast(n uint, _ ...rxgo.Option) rxgo.Observable {
	return o.run.operator(func(send func(any) bool) {
		for _, v := range o.tail(n, func(any) {}) {
			send(v)
		}
	})
}

// tail returns the last n items, and visits those before them.
func (o guarded) tail(n uint, visit func(any)) (last []any) {
	o.run.each(o, func(v any) {
		if last = append(last, v); uint(len(last)) > n {
			visit(last[0])
			last = last[1:]
		}
	})
	return last
}

// Serialize fails if a number is repeated or missing, where RxGo's drops all that follows.
func (o guarded) Serialize(from int, number func(any) int, _ ...rxgo.Option) rxgo.Observable {
	return o.run.operator(func(send func(any) bool) {
		next, early := from, map[int]any{}
		o.run.each(o, func(v any) {
			n := number(v)
			if _, seen := early[n]; seen || n < next {
				o.run.fail(ack.Permanent(fmt.Errorf("Serialize got the number %d twice, or it is below the first", n)))
				return
			}
			early[n] = v
			for v, ok := early[next]; ok; v, ok = early[next] {
				delete(early, next)
				next++
				send(v)
			}
		})
		if len(early) > 0 {
			o.run.fail(ack.Permanent(fmt.Errorf("Serialize got no item numbered %d", next)))
		}
	})
}

// GroupBy passes on its groups once they are complete. RxGo's blocks for ever unless
// all of them are read at once.
func (o guarded) GroupBy(n int, f func(rxgo.Item) int, _ ...rxgo.Option) rxgo.Observable {
	return o.run.operator(func(send func(any) bool) {
		groups := make([][]any, n)
		o.run.each(o, func(v any) {
			if i := f(rxgo.Of(v)); i >= 0 && i < n {
				groups[i] = append(groups[i], v)
			} else {
				o.run.fail(ack.Permanent(fmt.Errorf("GroupBy has %d groups, and none is numbered %d", n, i)))
			}
		})
		for _, group := range groups {
			send(guarded{replay(o.run, group), o.run})
		}
	})
}

// GroupByDynamic is like GroupBy. The groups are in the order of their first items.
func (o guarded) GroupByDynamic(f func(rxgo.Item) string, _ ...rxgo.Option) rxgo.Observable {
	return o.run.operator(func(send func(any) bool) {
		var keys []string
		groups := map[string][]any{}
		o.run.each(o, func(v any) {
			key := f(rxgo.Of(v))
			if groups[key] == nil {
				keys = append(keys, key)
			}
			groups[key] = append(groups[key], v)
		})
		for _, key := range keys {
			send(rxgo.GroupedObservable{Observable: guarded{replay(o.run, groups[key]), o.run}, Key: key})
		}
	})
}

// operator returns the guarded observable of what f sends.
func (r *run) operator(f func(send func(any) bool)) guarded { return guarded{r.produce(f), r} }

// refuse stands for an operator with an invalid argument. It fails the run that observes it.
func (r *run) refuse(reason string) guarded {
	return r.operator(func(func(any) bool) { r.fail(ack.Permanent(errors.New(reason))) })
}
