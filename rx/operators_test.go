package rx_test

import (
	"context"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/reactivex/rxgo/v2"
	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/pipeline/pipelinetest"
	"github.com/braid-go/braid/rx"
)

// argument returns a valid argument of an operator. A function sets called, and panics.
func argument(typ reflect.Type, called func()) reflect.Value {
	switch {
	case typ.Kind() == reflect.Func:
		return reflect.MakeFunc(typ, func([]reflect.Value) []reflect.Value { called(); panic("boom") })
	case typ == reflect.TypeFor[rxgo.Duration]():
		return reflect.ValueOf(rxgo.WithDuration(time.Millisecond))
	case typ == reflect.TypeFor[rxgo.Iterable](), typ == reflect.TypeFor[obs]():
		return reflect.ValueOf(rxgo.Just(1, 2)())
	case typ.Kind() == reflect.Interface:
		return reflect.Zero(typ)
	}
	return reflect.ValueOf(1).Convert(typ)
}

func TestEveryOperatorIsGuarded(t *testing.T) {
	iterable := reflect.TypeFor[rxgo.Iterable]()
	for method := range reflect.TypeFor[obs]().Methods() {
		if method.Type.NumOut() != 1 || !method.Type.Out(0).Implements(iterable) {
			continue
		}
		bubble(t, method.Name, func(t *testing.T) {
			ctx, called := context.WithCancel(t.Context())
			defer called()
			ins := slices.Collect(method.Type.Ins())
			var args []reflect.Value
			for _, typ := range ins[:len(ins)-1] {
				args = append(args, argument(typ, called))
			}
			r := run(t, rx.Process("rx", in, out, onWords(func(o obs) rxgo.Iterable {
				result := reflect.ValueOf(o).MethodByName(method.Name).Call(args)[0].Elem()
				assert.Equal(t, reflect.TypeOf(o).PkgPath(), result.Type().PkgPath(), "the result is not guarded")
				return result.Interface().(rxgo.Iterable)
			})).Skip(), values("a b c"), pipelinetest.During(func(context.Context) { time.Sleep(time.Second) }))
			if ctx.Err() != nil {
				r.ExpectOutcomes("read", ack.Skipped)
			}
		})
	}
}
