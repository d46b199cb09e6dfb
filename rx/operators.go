package rx

import "github.com/reactivex/rxgo/v2"

// These are the operators that need no more than the guard that all of them get.

func (o guarded) All(f rxgo.Predicate, opts ...rxgo.Option) rxgo.Single {
	return single{apply1(o, opts, o.Observable.All, guard(o.run, f))}
}

func (o guarded) AverageFloat32(opts ...rxgo.Option) rxgo.Single {
	return single{apply0(o, opts, o.Observable.AverageFloat32)}
}

func (o guarded) AverageFloat64(opts ...rxgo.Option) rxgo.Single {
	return single{apply0(o, opts, o.Observable.AverageFloat64)}
}

func (o guarded) AverageInt(opts ...rxgo.Option) rxgo.Single {
	return single{apply0(o, opts, o.Observable.AverageInt)}
}

func (o guarded) AverageInt8(opts ...rxgo.Option) rxgo.Single {
	return single{apply0(o, opts, o.Observable.AverageInt8)}
}

func (o guarded) AverageInt16(opts ...rxgo.Option) rxgo.Single {
	return single{apply0(o, opts, o.Observable.AverageInt16)}
}

func (o guarded) AverageInt32(opts ...rxgo.Option) rxgo.Single {
	return single{apply0(o, opts, o.Observable.AverageInt32)}
}

func (o guarded) AverageInt64(opts ...rxgo.Option) rxgo.Single {
	return single{apply0(o, opts, o.Observable.AverageInt64)}
}

func (o guarded) BufferWithCount(n int, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.BufferWithCount, n)
}

func (o guarded) BufferWithTime(d rxgo.Duration, opts ...rxgo.Option) rxgo.Observable {
	if d == nil {
		return o.run.refuse("BufferWithTime needs a duration, and got nil")
	}
	return apply1(o, opts, o.Observable.BufferWithTime, d)
}

func (o guarded) Contains(f rxgo.Predicate, opts ...rxgo.Option) rxgo.Single {
	return single{apply1(o, opts, o.Observable.Contains, guard(o.run, f))}
}

func (o guarded) Count(opts ...rxgo.Option) rxgo.Single {
	return single{apply0(o, opts, o.Observable.Count)}
}

func (o guarded) DefaultIfEmpty(v any, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.DefaultIfEmpty, v)
}

func (o guarded) Distinct(key rxgo.Func, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.Distinct, o.key(key))
}

func (o guarded) DistinctUntilChanged(key rxgo.Func, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.DistinctUntilChanged, o.key(key))
}

func (o guarded) ElementAt(n uint, opts ...rxgo.Option) rxgo.Single {
	return single{apply1(o, opts, o.Observable.ElementAt, n)}
}

func (o guarded) Filter(f rxgo.Predicate, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.Filter, guard(o.run, f))
}

func (o guarded) Find(f rxgo.Predicate, opts ...rxgo.Option) rxgo.OptionalSingle {
	return optional{apply1(o, opts, o.Observable.Find, guard(o.run, f))}
}

func (o guarded) First(opts ...rxgo.Option) rxgo.OptionalSingle {
	return optional{apply0(o, opts, o.Observable.First)}
}

func (o guarded) FirstOrDefault(v any, opts ...rxgo.Option) rxgo.Single {
	return single{apply1(o, opts, o.Observable.FirstOrDefault, v)}
}

func (o guarded) IgnoreElements(opts ...rxgo.Option) rxgo.Observable {
	return apply0(o, opts, o.Observable.IgnoreElements)
}

func (o guarded) Last(opts ...rxgo.Option) rxgo.OptionalSingle {
	return optional{apply0(o, opts, o.Observable.Last)}
}

func (o guarded) LastOrDefault(v any, opts ...rxgo.Option) rxgo.Single {
	return single{apply1(o, opts, o.Observable.LastOrDefault, v)}
}

func (o guarded) Map(f rxgo.Func, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.Map, o.fn(f))
}

func (o guarded) Max(f rxgo.Comparator, opts ...rxgo.Option) rxgo.OptionalSingle {
	return optional{apply1(o, opts, o.Observable.Max, o.comparator(f))}
}

func (o guarded) Min(f rxgo.Comparator, opts ...rxgo.Option) rxgo.OptionalSingle {
	return optional{apply1(o, opts, o.Observable.Min, o.comparator(f))}
}

func (o guarded) Reduce(f rxgo.Func2, opts ...rxgo.Option) rxgo.OptionalSingle {
	return optional{apply1(o, opts, o.Observable.Reduce, o.fn2(f))}
}

func (o guarded) Repeat(n int64, d rxgo.Duration, opts ...rxgo.Option) rxgo.Observable {
	return apply2(o, opts, o.Observable.Repeat, n, d)
}

func (o guarded) Sample(other rxgo.Iterable, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.Sample, rxgo.Iterable(o.run.relay(other)))
}

func (o guarded) Scan(f rxgo.Func2, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.Scan, o.fn2(f))
}

func (o guarded) SequenceEqual(other rxgo.Iterable, opts ...rxgo.Option) rxgo.Single {
	return single{apply1(o, opts, o.Observable.SequenceEqual, rxgo.Iterable(o.run.relay(other)))}
}

func (o guarded) Skip(n uint, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.Skip, n)
}

func (o guarded) SkipWhile(f rxgo.Predicate, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.SkipWhile, guard(o.run, f))
}

func (o guarded) StartWith(other rxgo.Iterable, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.StartWith, rxgo.Iterable(o.run.relay(other)))
}

func (o guarded) SumFloat32(opts ...rxgo.Option) rxgo.OptionalSingle {
	return optional{apply0(o, opts, o.Observable.SumFloat32)}
}

func (o guarded) SumFloat64(opts ...rxgo.Option) rxgo.OptionalSingle {
	return optional{apply0(o, opts, o.Observable.SumFloat64)}
}

func (o guarded) SumInt64(opts ...rxgo.Option) rxgo.OptionalSingle {
	return optional{apply0(o, opts, o.Observable.SumInt64)}
}

func (o guarded) Take(n uint, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.Take, n)
}

func (o guarded) TakeUntil(f rxgo.Predicate, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.TakeUntil, guard(o.run, f))
}

func (o guarded) TakeWhile(f rxgo.Predicate, opts ...rxgo.Option) rxgo.Observable {
	return apply1(o, opts, o.Observable.TakeWhile, guard(o.run, f))
}

func (o guarded) TimeInterval(opts ...rxgo.Option) rxgo.Observable {
	return apply0(o, opts, o.Observable.TimeInterval)
}

func (o guarded) Timestamp(opts ...rxgo.Option) rxgo.Observable {
	return apply0(o, opts, o.Observable.Timestamp)
}

func (o guarded) ToMap(key rxgo.Func, opts ...rxgo.Option) rxgo.Single {
	return single{apply1(o, opts, o.Observable.ToMap, o.key(key))}
}

func (o guarded) ToMapWithValueSelector(key rxgo.Func, f rxgo.Func, opts ...rxgo.Option) rxgo.Single {
	return single{apply2(o, opts, o.Observable.ToMapWithValueSelector, o.key(key), o.fn(f))}
}

func (o guarded) ZipFromIterable(other rxgo.Iterable, f rxgo.Func2, opts ...rxgo.Option) rxgo.Observable {
	return apply2(o, opts, o.Observable.ZipFromIterable, rxgo.Iterable(o.run.relay(other)), o.fn2(f))
}
