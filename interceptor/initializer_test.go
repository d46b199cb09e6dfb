package interceptor_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/internal/fixture"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

func refuseAll(_ context.Context, m message.Message[string]) (message.Message[string], error) {
	return m, fixture.ErrBad
}

// appendTag is an initializer that makes the tag longer.
func appendTag[T any](suffix tag) topology.Interceptor {
	return interceptor.Initializer(func(_ context.Context, m message.Message[T]) (message.Message[T], error) {
		return m.Replace(tagOf(m) + suffix), nil
	})
}

func (j *journal) tagsAtTheEnd() topology.Interceptor {
	return on("end", hooks{After: func(c *interceptor.Call) { j.add("%v %s", c.Payload(), tagOf(c)) }})
}

func TestInitializersOfTheTypeRunInOrder(t *testing.T) {
	var j journal
	require.NoError(t, run(fixture.Check(), []string{"x", "y"},
		appendTag[string]("a"), appendTag[any]("b"), appendTag[int]("!"), appendTag[string]("c"), j.tagsAtTheEnd()))
	assert.Equal(t, journal{"x abc", "y abc"}, j)
}

func TestAnInitializerFailsUnderTheSourcesPolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.ErrorIs(t, run(fixture.Check(), []string{"x"}, interceptor.Initializer(refuseAll)), fixture.ErrBad)

		var j journal
		calls := 0
		flaky := interceptor.Initializer(func(ctx context.Context, m message.Message[string]) (message.Message[string], error) {
			if calls++; calls == 1 || m.Payload == "bad" {
				return refuseAll(ctx, m)
			}
			return m, nil
		})
		top := fixture.Must(fixture.Read("x", "bad").Retry(twice).Skip(), fixture.Check(), fixture.End())
		require.NoError(t, fixture.Run(top.Intercept(appendTag[string]("once"), flaky, j.tagsAtTheEnd())))
		assert.Equal(t, journal{"x once"}, j)
		assert.Equal(t, 4, calls)
	})
}

func TestAnInitializerMustReturnItsMessage(t *testing.T) {
	assert.ErrorContains(t, run(fixture.Check(), []string{"x"},
		interceptor.Initializer(func(context.Context, message.Message[string]) (message.Message[string], error) {
			return message.New("another"), nil
		})), "must return the message that it was given")
}

func TestInitializersRunOnInlets(t *testing.T) {
	var j journal
	inlet := topology.NewInlet("inlet", out)
	p := fixture.Start(fixture.Must(inlet, fixture.End()).Intercept(appendTag[string]("a"), appendTag[any]("b"), j.tagsAtTheEnd(),
		interceptor.Initializer(func(ctx context.Context, m message.Message[string]) (message.Message[string], error) {
			if m.Payload == "bad" {
				return refuseAll(ctx, m)
			}
			return m, nil
		})))
	outcome, _ := inlet.Send(t.Context(), message.New("bad"))
	assert.ErrorIs(t, outcome.Err, fixture.ErrBad)
	_, err := inlet.Send(t.Context(), message.New("x"))
	require.NoError(t, err)
	p.Stop()
	require.NoError(t, p.Wait())
	assert.Equal(t, journal{"x ab"}, j)
}
