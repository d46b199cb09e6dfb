package di_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/di"
	"github.com/braid-go/braid/topology"
)

// wire tells values apart by type, so programs give a scope a type of its own.
type (
	resources struct{ *di.MessageScope[*resource] }
	journals  struct{ *di.AttemptScope[*journal] }
)

func TestAnEmbeddedMessageScopeIsThatScope(t *testing.T) {
	scope, l := newScope(t)
	require.NoError(t, run(t,
		topology.MapMessage("first", in, out, di.Map(resources{scope}, (*resource).pass)),
		topology.Consume("second", out, di.Consume(resources{scope}, (*resource).consume)),
	))
	l.expect(ack.Succeeded)
}

func TestAnEmbeddedAttemptScopeWithholdsOutputs(t *testing.T) {
	j := new(journal)
	pass := func(_ *journal, ctx context.Context, m msg, out emitter) error { return out.Emit(ctx, m) }
	require.NoError(t, run(t, topology.Process("work", in, out, di.Process(journals{j.scope()}, pass)), j.downstream()))
	assert.Equal(t, []string{"finish: <nil>", "clean up", "output"}, j.events)
}
