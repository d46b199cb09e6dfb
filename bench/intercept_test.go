package bench

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/topology"
)

// intercepted is the plain chain with interceptors on its source, its stages and its sink.
func intercepted(interceptors ...topology.Interceptor) workload {
	w := plainChain
	w.reshape = func(t *topology.Topology) *topology.Topology { return t.Intercept(interceptors...) }
	return w
}

var emptyInterceptor = interceptor.New(func(topology.Node) interceptor.Hooks {
	return interceptor.Hooks{Before: func(*interceptor.Call) error { return nil }, After: func(*interceptor.Call) {}}
})

// BenchmarkInterceptor is to be read beside BenchmarkChain/braid.
func BenchmarkInterceptor(b *testing.B) { intercepted(emptyInterceptor).bench(b) }

func TestAnInterceptorAllocatesNothing(t *testing.T) {
	assert.Less(t, intercepted(emptyInterceptor).allocations(t), 0.05)
}
