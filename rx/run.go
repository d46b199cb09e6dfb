package rx

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reactivex/rxgo/v2"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/panics"
	"github.com/braid-go/braid/message"
)

var (
	errCompleted = errors.New("the observable has completed")
	errNoStream  = ack.Permanent(errors.New("the function returned no stream: return the one that it was given, or one made from it"))
	errGoexit    = errors.New("an operator's function ended its goroutine")
)

// drainLimit bounds the wait for an observable that heeds no context and may
// never close, such as rxgo.Never.
const drainLimit = 100 * time.Millisecond

// run is one attempt: an observable over some inputs. Its first error is kept as
// the cause of its context, where no operator can drop or replace it.
type run struct {
	ctx    context.Context
	fail   context.CancelCauseFunc
	parent message.Envelope // of the items that are not messages

	mu    sync.Mutex // orders enter before the wait in end
	busy  sync.WaitGroup
	sides []rxgo.Disposed // observers beside the stage's own, such as DoOnNext
	plain []*watched
}

// watched is an observable of plain RxGo, which may have started when it was made,
// as that of rxgo.Merge has, and then blocks until it is read.
type watched struct {
	rxgo.Iterable
	observed atomic.Bool
}

func (w *watched) Observe(opts ...rxgo.Option) <-chan rxgo.Item {
	w.observed.Store(true)
	return w.Iterable.Observe(opts...)
}

// watch has items drained if the run fails before it has observed them.
func (r *run) watch(items rxgo.Iterable) rxgo.Iterable {
	switch items.(type) {
	case guarded, single, optional:
		return items
	}
	w := &watched{Iterable: items}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.plain = append(r.plain, w)
	return w
}

// observe runs the stream that build makes of the inputs, and emits its items. No
// function of the user's is running when it returns, and none will start.
func observe[I, O any](ctx context.Context, parent message.Envelope, inputs []message.Message[I],
	build func(Stream[I]) Stream[O], emit func(context.Context, message.Message[O]) error,
) error {
	r := &run{parent: parent}
	r.ctx, r.fail = context.WithCancelCause(ctx)
	defer r.end()

	result := build(Stream[I]{r, replay(r, inputs)})
	if result.run != r {
		return errNoStream
	}
	r.each(result.items, func(v any) {
		m, err := messageOf[O](r, v)
		if err == nil {
			err = emit(ctx, m)
		}
		if err != nil {
			r.fail(err)
		}
	})
	r.awaitSides()
	// A cancelled observable closes just as a complete one does.
	return context.Cause(r.ctx)
}

// side makes the run's completion wait for another observer.
func (r *run) side(done rxgo.Disposed) rxgo.Disposed {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sides = append(r.sides, done)
	return done
}

// awaitSides waits for the side observers, and for those that they start meanwhile.
func (r *run) awaitSides() {
	for sides := r.takeSides(); len(sides) > 0; sides = r.takeSides() {
		for _, done := range sides {
			select {
			case <-done:
			case <-r.ctx.Done():
				return
			}
		}
	}
}

func (r *run) takeSides() []rxgo.Disposed {
	r.mu.Lock()
	defer r.mu.Unlock()
	sides := r.sides
	r.sides = nil
	return sides
}

// end stops what is still running, such as the operators before a Take, and waits for it.
func (r *run) end() {
	r.mu.Lock()
	failed := r.ctx.Err() != nil
	r.fail(errCompleted)
	r.mu.Unlock()
	r.busy.Wait()
	for _, w := range r.plain {
		if failed && !w.observed.Load() {
			r.busy.Go(func() { drain(w.Observe(rxgo.WithContext(r.ctx))) })
		}
	}
	r.busy.Wait()
}

// call runs f unless the run is over, and reports whether it succeeded. Its error
// or panic fails the run, which waits for it.
func (r *run) call(f func() error) (ok bool) {
	if !r.enter() {
		return false
	}
	defer r.busy.Done()
	err := errGoexit
	defer func() {
		if v := recover(); v != nil {
			err = panics.Error(v)
		}
		if ok = err == nil; !ok {
			r.fail(err)
		}
	}()
	err = f()
	return
}

func (r *run) enter() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return false
	}
	r.busy.Add(1)
	return true
}

// produce returns an observable that calls f for each observer. send reports false once the run is over.
func (r *run) produce(f func(send func(any) bool)) rxgo.Observable {
	return rxgo.Defer([]rxgo.Producer{func(_ context.Context, next chan<- rxgo.Item) {
		r.call(func() error {
			f(func(v any) bool { return rxgo.Of(v).SendContext(r.ctx, next) })
			return nil
		})
	}})
}

// replay returns an observable that gives each observer the values.
func replay[T any](r *run, values []T) rxgo.Observable {
	return r.produce(func(send func(any) bool) {
		for _, v := range values {
			if !send(v) {
				return
			}
		}
	})
}

// each visits the values of items until they end or the run does. An error item fails the run.
func (r *run) each(items rxgo.Iterable, visit func(any)) {
	ch := items.Observe(rxgo.WithContext(r.ctx))
	for r.ctx.Err() == nil {
		select {
		case <-r.ctx.Done():
		case item, open := <-ch:
			switch {
			case !open:
				return
			case item.Error():
				r.fail(item.E)
			case r.ctx.Err() == nil:
				visit(item.V)
			}
		}
	}
	r.busy.Go(func() { drain(ch) })
}

// drain frees the operators that send without heeding their context.
func drain(ch <-chan rxgo.Item) {
	limit := time.After(drainLimit)
	for open := true; open; {
		select {
		case _, open = <-ch:
		case <-limit:
			return
		}
	}
}
