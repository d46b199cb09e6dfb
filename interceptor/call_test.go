package interceptor_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/internal/fixture"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/topology"
)

type (
	contextKey struct{}
	tag        string
)

func tagOf[C metadata.Carrier](c C) tag {
	t, _ := metadata.Get[tag](c)
	return t
}

func TestSetContextReachesOneAttemptOfOneStage(t *testing.T) {
	var j journal
	note := func(ctx context.Context, who string) { j.add("%s %v", who, ctx.Value(contextKey{})) }
	pass := topology.Process("check", in, out, func(ctx context.Context, m message.Message[string], e message.Emitter[string]) error {
		note(ctx, "handler")
		return e.Emit(ctx, m)
	})
	require.NoError(t, run(pass, []string{"x", "y"},
		on("check", hooks{After: func(c *interceptor.Call) { note(c.Context(), "outer") }}),
		on("check", hooks{Before: func(c *interceptor.Call) error {
			if c.Number() == 1 {
				c.SetContext(context.WithValue(c.Context(), contextKey{}, "set"))
			}
			return nil
		}}),
		on("end", hooks{After: func(c *interceptor.Call) { note(c.Context(), "end") }})))
	assert.Equal(t, journal{"handler set", "end <nil>", "outer set", "handler <nil>", "end <nil>", "outer <nil>"}, j)
}

func TestSetMetadataReachesLaterAttemptsAndStages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		handler := topology.MapMessage("check", in, out, func(_ context.Context, m message.Message[string]) (message.Message[string], error) {
			if j.add("handler %s", tagOf(m)); len(j) == 1 {
				return m, fixture.ErrBad
			}
			return m, nil
		})
		require.NoError(t, run(handler.Retry(twice), []string{"x", "y"},
			on("check", hooks{Before: func(c *interceptor.Call) error {
				if c.Number() == 1 && c.Attempt() == 1 {
					c.SetMetadata(c.Metadata().Add(tag("set")))
				}
				return nil
			}}),
			on("end", hooks{After: func(c *interceptor.Call) { j.add("end %s", tagOf(c)) }})))
		assert.Equal(t, journal{"handler set", "handler set", "end set", "handler ", "end "}, j)
	})
}

func TestKeepIsPrivateToAnInterceptorAndAnAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		keeper := func(value string) topology.Interceptor {
			return on("check", hooks{
				Before: func(c *interceptor.Call) error {
					assert.Nil(t, c.Kept())
					c.Keep(value)
					return nil
				},
				After: func(c *interceptor.Call) { j.add("%v %v", c.Kept(), c.Payload()) },
			})
		}
		require.NoError(t, run(fixture.Check().Retry(twice).Skip(), []string{"x", "bad"}, keeper("a"), keeper("b")))
		assert.Equal(t, journal{"b x", "a x", "b bad", "a bad", "b bad", "a bad"}, j)
	})
}

func TestDurationLeavesOutDownstreamTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		pass := topology.Process("check", in, out, func(ctx context.Context, m message.Message[string], e message.Emitter[string]) error {
			time.Sleep(time.Second)
			return e.Emit(ctx, m)
		})
		require.NoError(t, run(pass, []string{"timed", "untimed", "timed"},
			on("check", hooks{
				Before: func(c *interceptor.Call) error {
					if c.Payload() == "timed" {
						c.StartClock()
					}
					return nil
				},
				After: func(c *interceptor.Call) {
					took, timed := c.Duration()
					j.add("%v %v", took, timed)
				},
			}),
			on("end", hooks{After: func(*interceptor.Call) { time.Sleep(time.Minute) }})))
		assert.Equal(t, journal{"1s true", "0s false", "1s true"}, j)
	})
}

func TestPendingSettlesWithAPipelinedWrite(t *testing.T) {
	for maxBatch, want := range map[int]journal{
		1:  {"x succeeded", "bad skipped"},
		10: {"x later succeeded", "bad later skipped"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var j journal
			top := fixture.Must(fixture.Read("x", "bad"), fixture.Write(maxBatch).Skip())
			require.NoError(t, fixture.Run(top.Intercept(on("write", hooks{After: func(c *interceptor.Call) {
				payload := c.Payload()
				if write, ok := c.Pending(); ok {
					write.OnSettled(func(o ack.Outcome) { j.add("%v later %v", payload, o.Status) })
				} else {
					j.add("%v %v", payload, c.Result())
				}
			}}))))
			assert.ElementsMatch(t, want, j)
		})
	}
}

func TestCallerIsKnownOnlyAtTheInlet(t *testing.T) {
	var j journal
	inlet := topology.NewInlet("inlet", out)
	p := fixture.Start(fixture.Must(inlet, fixture.End()).Intercept(interceptor.New(func(n topology.Node) hooks {
		return hooks{After: func(c *interceptor.Call) {
			if ctx, ok := c.Caller(); ok {
				j.add("%s %v", n.Name(), ctx.Value(contextKey{}))
			}
		}}
	})))
	_, err := inlet.Send(context.WithValue(t.Context(), contextKey{}, "sender"), message.New("x"))
	require.NoError(t, err)
	p.Stop()
	require.NoError(t, p.Wait())
	assert.Equal(t, journal{"inlet sender"}, j)
}

func TestTypedHooksRunOnStagesOfTheirType(t *testing.T) {
	var j journal
	require.NoError(t, run(fixture.Check(), []string{"x"},
		interceptor.Before(func(_ context.Context, m message.Message[[]byte]) error { j.add("bytes %s", m.Payload); return nil }),
		interceptor.Before(func(context.Context, message.Message[int]) error { return fixture.ErrBad }),
		interceptor.After(func(_ context.Context, m message.Message[any], _ interceptor.Result, _ error) { j.add("%T", m.Payload) })))
	assert.Equal(t, journal{"bytes x", "[]uint8", "string", "string"}, j)
}
