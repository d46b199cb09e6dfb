// Package interceptor runs code around the stages of a topology.
//
//	t = t.Intercept(tracing.New(provider), logging.New(logger), audit.On(topology.OfKind(topology.KindSink)))
//
// The subpackages have ready-made interceptors for logs, traces and metrics.
// [Before], [After] and [Initializer] make one of a typed function, and [New] of
// hooks that see all there is to see.
package interceptor

import (
	"context"
	"reflect"
	"slices"
	"unsafe"

	"github.com/braid-go/braid/interceptor/internal/payloadtype"
	"github.com/braid-go/braid/internal/engine"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Hooks is an interceptor's instance on one node. Any of them may be nil. On a
// concurrent stage, Before and After run on several goroutines at once.
type Hooks struct {
	// Before runs before each attempt, in the order in which the interceptors were
	// given. An error or a panic fails the attempt, and the handler is not called.
	Before func(*Call) error
	// After runs after each attempt for which Before succeeded, in reverse order,
	// and before the outputs of a map, or withheld ones, go on.
	After func(*Call)
	// Start runs when a pipeline starts, with a way to read the stage's counters
	// from any goroutine. stop, which may be nil, runs when the pipeline has ended.
	Start func(stats func() pipeline.StageStats) (stop func())
}

// New returns the interceptor that calls bind once for each node that it is applied to.
func New(bind func(topology.Node) Hooks) topology.Interceptor {
	return func(n topology.Node) topology.Node {
		h, node := bind(n), engine.Declared(n).Node()
		// A Call is an engine.Call by another name, so these are the same functions,
		// and a wrapper around each would double the cost of an interceptor.
		hooks := engine.Hooks{
			Before: *(*func(*engine.Call) error)(unsafe.Pointer(&h.Before)),
			After:  *(*func(*engine.Call))(unsafe.Pointer(&h.After)),
		}
		if h.Start != nil {
			hooks.Start = func(stats func() engine.Stats) func() {
				return h.Start(func() pipeline.StageStats { return pipeline.StageStats(stats()) })
			}
		}
		node.Hooks = append(slices.Clip(node.Hooks), hooks)
		return topology.Node(engine.Hide(node))
	}
}

// Before returns an interceptor that calls f before each attempt of the stages whose
// input is a T. An interface covers the types that implement it, so any covers all
// stages. An error fails the attempt.
func Before[T any](f func(context.Context, message.Message[T]) error) topology.Interceptor {
	return New(func(topology.Node) Hooks {
		return Hooks{Before: func(c *Call) error { return f(c.Context(), input[T](c)) }}
	}).On(takes[T])
}

// After is like [Before], but calls f after each attempt, with its result and the cause of a failure.
func After[T any](f func(ctx context.Context, m message.Message[T], result Result, cause error)) topology.Interceptor {
	return New(func(topology.Node) Hooks {
		return Hooks{After: func(c *Call) { f(c.Context(), input[T](c), c.Result(), c.Err()) }}
	}).On(takes[T])
}

func takes[T any](n topology.Node) bool {
	return payloadtype.Covers(reflect.TypeFor[T](), n.PayloadType())
}

func input[T any](c *Call) message.Message[T] {
	m := message.Message[T]{Envelope: c.Envelope()}
	if p, ok := c.inside().PayloadPointer().(*T); ok {
		m.Payload = *p
	} else {
		m.Payload, _ = c.Payload().(T)
	}
	return m
}

// Initializer returns an interceptor that calls f on each new message of the sources
// and inlets that yield exactly a T, or of all of them if T is any. f gets the decoded
// message before any other stage does, and returns it with metadata added.
// Initializers run in the order given, and an error is a failure of the source.
func Initializer[T any](f func(context.Context, message.Message[T]) (message.Message[T], error)) topology.Interceptor {
	return func(n topology.Node) topology.Node {
		node := engine.Declared(n).Node()
		t := reflect.TypeFor[T]()
		if len(n.Inputs()) == 0 && (t == n.Outputs()[0].Type || t == reflect.TypeFor[any]()) {
			node.Initializers = append(slices.Clip(node.Initializers), f)
		}
		return topology.Node(engine.Hide(node))
	}
}
