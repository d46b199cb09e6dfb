package bench

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/di"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// session is a scope's value. It is shared, so that only the scope's cost is measured.
type session struct{ closed int }

func (*session) step(_ context.Context, b []byte) ([]byte, error) {
	touch(b)
	return b, nil
}

// scoped is the five-stage chain with every stage a method of one message scope's value.
func scoped(s *session) workload {
	cleanup := func() { s.closed++ }
	scope := di.PerMessage(s, func(s *session, _ message.Envelope) (*session, func(), error) { return s, cleanup, nil })
	return workload{stages: stages, stage: func(_ int, name string, in, out bytesChannel) topology.AnyStage {
		return topology.MapWith(name, in, out, scope.Get, (*session).step)
	}}
}

// unscoped is the same kind of stages with no scope.
var unscoped = workload{stages: stages, stage: func(_ int, name string, in, out bytesChannel) topology.AnyStage {
	return topology.MapMessage(name, in, out, func(_ context.Context, m message.Message[[]byte]) (message.Message[[]byte], error) {
		touch(m.Payload)
		return m, nil
	})
}}

// BenchmarkScope is to be read beside BenchmarkChain/braid.
func BenchmarkScope(b *testing.B) {
	b.Run("none", unscoped.bench)
	b.Run("message", func(b *testing.B) {
		var s session
		scoped(&s).bench(b)
		assert.Equal(b, b.N, s.closed)
	})
}

func TestAScopeIsOneAllocation(t *testing.T) {
	assert.Less(t, scoped(new(session)).allocations(t), 1.1)
}
