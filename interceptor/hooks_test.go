package interceptor_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/internal/fixture"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

type hooks = interceptor.Hooks

var (
	in, out = fixture.In, fixture.Out
	twice   = topology.Backoff{Attempts: 2}
)

// on puts hooks on the stage with that name.
func on(name string, h hooks) topology.Interceptor {
	return interceptor.New(func(topology.Node) hooks { return h }).On(fixture.Named(name))
}

// run sends the values through the stage, and returns the pipeline's error.
func run(stage topology.AnyStage, values []string, interceptors ...topology.Interceptor) error {
	return fixture.Run(fixture.Must(fixture.Read(values...), stage, fixture.End()).Intercept(interceptors...))
}

// journal is what happened, in order.
type journal []string

func (j *journal) add(format string, args ...any) { *j = append(*j, fmt.Sprintf(format, args...)) }

func (j *journal) hooks(name string) hooks {
	return hooks{
		Before: func(*interceptor.Call) error { j.add("%s before", name); return nil },
		After:  func(c *interceptor.Call) { j.add("%s %v", name, c.Result()) },
	}
}

// stage is "check", which notes each call.
func (j *journal) stage() topology.Stage[string] {
	return topology.Map("check", in, out, func(_ context.Context, s string) (string, error) { j.add("handler"); return s, nil })
}

func TestHooksNestAndEndBeforeTheNextStage(t *testing.T) {
	var j journal
	top := fixture.Must(fixture.Read("x"), j.stage(), fixture.End()).
		Intercept(on("check", j.hooks("a")), on("check", j.hooks("b")), on("end", j.hooks("end"))).
		Intercept(on("check", j.hooks("c")))
	require.NoError(t, fixture.Run(top))
	assert.Equal(t, journal{
		"a before", "b before", "c before", "handler", "c succeeded", "b succeeded", "a succeeded", "end before", "end succeeded",
	}, j)
}

func TestAfterSeesEachResult(t *testing.T) {
	never := topology.Filter("check", in, out, func(message.Message[string]) bool { return false })
	for name, test := range map[string]struct {
		stage  topology.AnyStage
		values []string
		want   journal
		err    error
	}{
		"succeeded":     {fixture.Check(), []string{"x"}, journal{"1.1 succeeded <nil>"}, nil},
		"filtered":      {never, []string{"x"}, journal{"1.1 filtered <nil>"}, nil},
		"failed":        {fixture.Check(), []string{"bad"}, journal{"1.1 failed bad payload"}, fixture.ErrBad},
		"dead-lettered": {fixture.Check().DeadLetter(memory.NewTopic("dead").Sink()), []string{"bad"}, journal{"1.1 dead-lettered bad payload"}, nil},
		"retried and skipped": {fixture.Check().Retry(twice).Skip(), []string{"bad", "x"},
			journal{"1.1 retried bad payload", "1.2 skipped bad payload", "2.1 succeeded <nil>"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var j journal
				assert.ErrorIs(t, run(test.stage, test.values, on("check", hooks{After: func(c *interceptor.Call) {
					j.add("%d.%d %v %v", c.Number(), c.Attempt(), c.Result(), c.Err())
				}})), test.err)
				assert.Equal(t, test.want, j)
			})
		})
	}
}

func TestAfterSeesARedelivery(t *testing.T) {
	var j journal
	failOnce := hooks{Before: func(c *interceptor.Call) error {
		if c.Number() == 1 {
			return fixture.ErrBad
		}
		return nil
	}}
	require.NoError(t, run(fixture.Check().Redeliver(), []string{"x"}, on("check", j.hooks("a")), on("check", failOnce)))
	assert.Equal(t, journal{"a before", "a redelivered", "a before", "a succeeded"}, j)
}

func TestAfterSeesAnAttemptThatTheDrainCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		p := fixture.Start(fixture.Must(fixture.Read("x"), stuck(), fixture.End()).Intercept(on("check", j.hooks("a"))))
		synctest.Wait()
		p.Stop()
		assert.Error(t, p.Wait())
		assert.Equal(t, journal{"a before", "a abandoned"}, j)
	})
}

func stuck() topology.Stage[string] {
	return topology.Map("check", in, out, func(ctx context.Context, s string) (string, error) {
		<-ctx.Done()
		return s, ctx.Err()
	})
}

func TestAFailingHookFailsTheAttempt(t *testing.T) {
	beforeFailed := journal{"outer before", "outer retried", "outer before", "outer skipped"}
	for name, test := range map[string]struct {
		hooks hooks
		want  journal
	}{
		"error in Before": {hooks{
			Before: func(*interceptor.Call) error { return fixture.ErrBad },
			After:  func(*interceptor.Call) { t.Error("After ran though its Before failed") },
		}, beforeFailed},
		"panic in Before": {hooks{Before: func(*interceptor.Call) error { panic(fixture.ErrBad) }}, beforeFailed},
		"panic in After": {hooks{After: func(*interceptor.Call) { panic(fixture.ErrBad) }}, journal{
			"outer before", "inner before", "handler", "inner succeeded", "outer retried",
			"outer before", "inner before", "handler", "inner succeeded", "outer skipped",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var j journal
				cause := hooks{After: func(c *interceptor.Call) { assert.ErrorIs(t, c.Err(), fixture.ErrBad) }}
				require.NoError(t, run(j.stage().Retry(twice).Skip(), []string{"x"}, on("check", cause),
					on("check", j.hooks("outer")), on("check", test.hooks), on("check", j.hooks("inner")), on("end", j.hooks("end"))))
				assert.Equal(t, test.want, j)
			})
		})
	}
}

func TestAPanicInAfterWithdrawsWithheldOutputs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		echo := topology.Process("check", in, out, func(ctx context.Context, m message.Message[string], e message.Emitter[string]) error {
			return e.Emit(ctx, message.Child(m, m.Payload))
		})
		require.NoError(t, run(echo.Retry(twice), []string{"x"}, on("end", j.hooks("end")), on("check", hooks{After: func(c *interceptor.Call) {
			if c.Attempt() == 1 {
				panic("once")
			}
		}})))
		assert.Equal(t, journal{"end before", "end succeeded"}, j)
	})
}

func TestAPanicInAfterOnAFailureStillSettlesTheMessage(t *testing.T) {
	var j journal
	require.NoError(t, run(fixture.Check().Skip(), []string{"bad", "x"}, on("check", j.hooks("a")), on("check", hooks{After: func(c *interceptor.Call) {
		if c.Err() != nil {
			panic("on failure")
		}
	}})))
	assert.Equal(t, journal{"a before", "a skipped", "a before", "a succeeded"}, j)
}

func TestAfterSeesAHandlersPanic(t *testing.T) {
	var cause error
	panics := topology.Map("check", in, out, func(context.Context, string) (string, error) { panic("oops") })
	require.NoError(t, run(panics.Skip(), []string{"x"}, on("check", hooks{After: func(c *interceptor.Call) { cause = c.Err() }})))
	var p *ack.PanicError
	require.ErrorAs(t, cause, &p)
	assert.Equal(t, "oops", p.Value)
}

func TestEachAttemptHasItsOwnTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var j journal
		require.NoError(t, run(stuck().Timeout(time.Second).Retry(twice).Skip(), []string{"x"}, on("check", hooks{
			Before: func(c *interceptor.Call) error {
				deadline, _ := c.Context().Deadline()
				j.add("%v left", deadline.Sub(c.StartClock()))
				return nil
			},
			After: func(c *interceptor.Call) { j.add("%v %v", c.Result(), errors.Is(c.Err(), context.DeadlineExceeded)) },
		})))
		assert.Equal(t, journal{"1s left", "retried true", "1s left", "skipped true"}, j)
	})
}

func TestStartSpansTheRun(t *testing.T) {
	var j journal
	h := j.hooks("a")
	h.Start = func(stats func() pipeline.StageStats) func() {
		j.add("start %s %d", stats().Name, stats().Succeeded)
		return func() { j.add("stop %d", stats().Succeeded) }
	}
	noStop := hooks{Start: func(func() pipeline.StageStats) func() { return nil }}
	require.NoError(t, run(fixture.Check(), []string{"x"}, on("check", h), on("check", noStop)))
	assert.Equal(t, journal{"start check 0", "a before", "a succeeded", "stop 1"}, j)
}

func TestAPanicInStartStopsThePipeline(t *testing.T) {
	broken := hooks{Start: func(func() pipeline.StageStats) func() { panic(fixture.ErrBad) }}
	assert.ErrorIs(t, run(fixture.Check(), []string{"x"}, on("check", broken)), fixture.ErrBad)
}

func TestANodeHasOneInstance(t *testing.T) {
	var j journal
	require.NoError(t, run(fixture.Check().Concurrency(4), []string{"x", "y"}, interceptor.New(func(n topology.Node) hooks {
		j.add("%s", n.Name())
		return hooks{}
	})))
	assert.Equal(t, journal{"read", "check", "end"}, j)
}

func TestInterceptLeavesTheOriginalUnchanged(t *testing.T) {
	var j journal
	original := fixture.Must(fixture.Read("x"), fixture.Check(), fixture.End()).Intercept(on("check", j.hooks("kept")))
	original.Intercept(on("check", j.hooks("added")), interceptor.Initializer(refuseAll))
	require.NoError(t, fixture.Run(original))
	assert.Equal(t, journal{"kept before", "kept succeeded"}, j)
}

func TestResultNamesAnUnknownValue(t *testing.T) {
	assert.Equal(t, "result(99)", interceptor.Result(99).String())
}
