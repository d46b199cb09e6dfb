package rx

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/reactivex/rxgo/v2"

	"github.com/braid-go/braid/ack"
)

// guarded is the observable that Pipe hands out. Left alone, RxGo lets a panic on
// its goroutines end the process, lets one operator swallow another's error, and
// leaves an operator blocked when the next has stopped. So each operator here gets
// the run's context, has its functions called through the run, and is read by a relay.
type guarded struct {
	rxgo.Observable // has no error items, and closes when the run is over
	run             *run
}

// relay guards an observable that was made elsewhere.
func (r *run) relay(items rxgo.Iterable) guarded {
	items = r.watch(items)
	return r.relayEach(func() rxgo.Iterable { return items })
}

// relayEach calls build for each observer, because some operators start as soon as
// they are made, and others panic if they are observed twice.
func (r *run) relayEach(build func() rxgo.Iterable) guarded {
	return guarded{r.produce(func(send func(any) bool) {
		r.each(build(), func(v any) {
			switch inner := v.(type) {
			case rxgo.GroupedObservable:
				v = rxgo.GroupedObservable{Observable: r.relay(inner.Observable), Key: inner.Key}
			case rxgo.Observable:
				v = r.relay(inner)
			}
			send(v)
		})
	}), r}
}

// within lets no context but ctx stop an operator, for one that stops looks complete.
func within(ctx context.Context, opts []rxgo.Option) []rxgo.Option {
	return slices.Concat(opts, []rxgo.Option{rxgo.WithContext(ctx)})
}

func apply0[R rxgo.Iterable](o guarded, opts []rxgo.Option, op func(...rxgo.Option) R) guarded {
	return o.run.relayEach(func() rxgo.Iterable { return op(within(o.run.ctx, opts)...) })
}

func apply1[A any, R rxgo.Iterable](o guarded, opts []rxgo.Option, op func(A, ...rxgo.Option) R, a A) guarded {
	return apply0(o, opts, func(opts ...rxgo.Option) R { return op(a, opts...) })
}

func apply2[A, B any, R rxgo.Iterable](o guarded, opts []rxgo.Option, op func(A, B, ...rxgo.Option) R, a A, b B) guarded {
	return apply0(o, opts, func(opts ...rxgo.Option) R { return op(a, b, opts...) })
}

// guard returns f, called through the run. It gives the zero value once the run is over.
func guard[F ~func(A) R, A, R any](r *run, f F) F {
	return func(a A) (result R) {
		r.call(func() error { result = f(a); return nil })
		return result
	}
}

func (o guarded) fn2(f rxgo.Func2) rxgo.Func2 {
	return func(_ context.Context, a, b any) (result any, err error) {
		if !o.run.call(func() error { result, err = f(o.run.ctx, a, b); return err }) {
			return nil, context.Cause(o.run.ctx)
		}
		return result, nil
	}
}

func (o guarded) fn(f rxgo.Func) rxgo.Func {
	call := o.fn2(func(ctx context.Context, a, _ any) (any, error) { return f(ctx, a) })
	return func(ctx context.Context, a any) (any, error) { return call(ctx, a, nil) }
}

// key refuses the keys that RxGo would panic on.
func (o guarded) key(f rxgo.Func) rxgo.Func {
	return o.fn(func(ctx context.Context, item any) (any, error) {
		key, err := f(ctx, item)
		if err == nil && key != nil && !reflect.ValueOf(key).Comparable() {
			err = ack.Permanent(fmt.Errorf("a key of type %T cannot be compared", key))
		}
		return key, err
	})
}

func (o guarded) comparator(f rxgo.Comparator) rxgo.Comparator {
	return func(a, b any) int { return guard(o.run, func(b any) int { return f(a, b) })(b) }
}

func (o guarded) FlatMap(f rxgo.ItemToObservable, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.FlatMap, func(item rxgo.Item) rxgo.Observable {
		return o.run.relayEach(func() rxgo.Iterable { return f(item) })
	})
}

func (o guarded) Join(f rxgo.Func2, right rxgo.Observable, at func(any) time.Time, window rxgo.Duration, opts ...rxgo.Option) rxgo.Observable {
	if window == nil {
		return o.run.refuse("Join needs a duration, and got nil")
	}
	return apply0(o, opts, func(opts ...rxgo.Option) rxgo.Observable {
		return o.Observable.Join(o.fn2(f), o.run.relay(right), guard(o.run, at), window, opts...)
	})
}

// windows turns buffers into windows. RxGo's own block for ever on one that is not read.
func (o guarded) windows(buffers rxgo.Observable) rxgo.Observable {
	return buffers.Map(func(_ context.Context, buffer any) (any, error) { return replay(o.run, buffer.([]any)), nil })
}

func (o guarded) WindowWithCount(n int, opts ...rxgo.Option) rxgo.Observable {
	return o.windows(o.BufferWithCount(n, opts...))
}

func (o guarded) WindowWithTime(d rxgo.Duration, opts ...rxgo.Option) rxgo.Observable {
	return o.windows(o.BufferWithTime(d, opts...))
}

func (o guarded) WindowWithTimeOrCount(d rxgo.Duration, n int, opts ...rxgo.Option) rxgo.Observable {
	return o.windows(o.BufferWithTimeOrCount(d, n, opts...))
}

func (o guarded) Marshal(f rxgo.Marshaller, opts ...rxgo.Option) rxgo.Observable {
	return o.Map(func(_ context.Context, item any) (any, error) { return f(item) }, opts...)
}

func (o guarded) Unmarshal(f rxgo.Unmarshaller, factory func() any, opts ...rxgo.Option) rxgo.Observable {
	return o.Map(func(_ context.Context, item any) (any, error) {
		v := factory()
		return v, f(item.([]byte), v)
	}, opts...)
}

// No error reaches an operator, so those that handle errors have nothing to do.

func (o guarded) Retry(int, func(error) bool, ...rxgo.Option) rxgo.Observable              { return o }
func (o guarded) BackOffRetry(backoff.BackOff, ...rxgo.Option) rxgo.Observable             { return o }
func (o guarded) OnErrorReturn(rxgo.ErrorFunc, ...rxgo.Option) rxgo.Observable             { return o }
func (o guarded) OnErrorReturnItem(any, ...rxgo.Option) rxgo.Observable                    { return o }
func (o guarded) OnErrorResumeNext(rxgo.ErrorToObservable, ...rxgo.Option) rxgo.Observable { return o }

func (o guarded) ForEach(next rxgo.NextFunc, failed rxgo.ErrFunc, completed rxgo.CompletedFunc, _ ...rxgo.Option) rxgo.Disposed {
	r, done := o.run, make(chan struct{})
	if !r.enter() {
		close(done)
		return done
	}
	go func() {
		defer r.busy.Done()
		defer close(done)
		r.call(func() error {
			r.each(o, next)
			if err := context.Cause(r.ctx); err != nil {
				failed(err)
			} else {
				completed()
			}
			return nil
		})
	}()
	return r.side(done)
}

func (o guarded) DoOnNext(f rxgo.NextFunc, _ ...rxgo.Option) rxgo.Disposed {
	return o.ForEach(f, func(error) {}, func() {})
}

func (o guarded) DoOnError(f rxgo.ErrFunc, _ ...rxgo.Option) rxgo.Disposed {
	return o.ForEach(func(any) {}, f, func() {})
}

func (o guarded) DoOnCompleted(f rxgo.CompletedFunc, _ ...rxgo.Option) rxgo.Disposed {
	return o.ForEach(func(any) {}, func(error) {}, f)
}

// Send closes output when the items have ended. The run waits for it, as for any observer.
func (o guarded) Send(output chan<- rxgo.Item, _ ...rxgo.Option) {
	sent := o.DoOnNext(func(v any) { rxgo.Of(v).SendContext(o.run.ctx, output) })
	go func() {
		<-sent
		close(output)
	}()
}

func (o guarded) Run(...rxgo.Option) rxgo.Disposed { return o.DoOnNext(func(any) {}) }

func (o guarded) ToSlice(capacity int, _ ...rxgo.Option) ([]any, error) {
	values := make([]any, 0, capacity)
	<-o.DoOnNext(func(v any) { values = append(values, v) })
	return values, context.Cause(o.run.ctx)
}

// Get is that of single and optional.
func (o guarded) Get(...rxgo.Option) (rxgo.Item, error) {
	values, err := o.ToSlice(1)
	if err != nil || len(values) == 0 {
		return rxgo.OptionalSingleEmpty, err
	}
	return rxgo.Of(values[0]), nil
}

// single is a guarded rxgo.Single.
type single struct{ guarded }

func (s single) Filter(f rxgo.Predicate, opts ...rxgo.Option) rxgo.OptionalSingle {
	return optional{s.guarded.Filter(f, opts...).(guarded)}
}

func (s single) Map(f rxgo.Func, opts ...rxgo.Option) rxgo.Single {
	return single{s.guarded.Map(f, opts...).(guarded)}
}

// optional is a guarded rxgo.OptionalSingle.
type optional struct{ guarded }

func (s optional) Map(f rxgo.Func, opts ...rxgo.Option) rxgo.OptionalSingle {
	return optional{s.guarded.Map(f, opts...).(guarded)}
}
