package di_test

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
	"github.com/braid-go/braid/di"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// journal notes what happens to the attempts of a scope, and downstream of it.
type journal struct {
	events   []string
	finisher func() error
}

func (j *journal) note(event string) { j.events = append(j.events, event) }

func (j *journal) scope() *di.AttemptScope[*journal] {
	return di.PerAttempt(j, func(context.Context, *journal, message.Envelope) (*journal, func(), error) {
		return j, func() { j.note("clean up") }, nil
	}, func(j *journal, _ context.Context, cause error) error {
		j.note(fmt.Sprint("finish: ", cause))
		if j.finisher != nil {
			return j.finisher()
		}
		return nil
	})
}

// stages returns each kind of stage with an output, around a handler.
func (j *journal) stages(handle func() error) map[string]stage {
	return map[string]stage{
		"map": topology.MapMessage("work", in, out, di.Map(j.scope(), func(_ *journal, _ context.Context, p string) (string, error) {
			return p, handle()
		})),
		"process": topology.Process("work", in, out, di.Process(j.scope(), func(_ *journal, ctx context.Context, m msg, out emitter) error {
			return errors.Join(out.Emit(ctx, m), handle())
		})),
	}
}

func (j *journal) downstream() stage {
	return topology.Consume("next", out, func(context.Context, msg) error {
		j.note("output")
		return nil
	})
}

func TestTheFinisherRunsOnceAndBeforeTheOutputs(t *testing.T) {
	succeed, fail, explode := func() error { return nil }, func() error { return errBoom }, func() error { panic(errBoom) }
	dawdle := func() error {
		time.Sleep(time.Hour)
		return nil
	}
	for name, tc := range map[string]struct {
		handler, finisher func() error
		timeout           time.Duration
		cause             string
		want              error
	}{
		"success":         {succeed, succeed, 0, "<nil>", nil},
		"error":           {fail, succeed, 0, "boom", errBoom},
		"panic":           {explode, succeed, 0, "the handler panicked", errBoom},
		"timeout":         {dawdle, succeed, time.Second, "context deadline exceeded", context.DeadlineExceeded},
		"finisher fails":  {succeed, fail, 0, "<nil>", errBoom},
		"finisher panics": {succeed, explode, 0, "<nil>", errBoom},
		"both fail":       {fail, func() error { return errors.ErrUnsupported }, 0, "boom", errBoom},
	} {
		for _, kind := range []string{"map", "process"} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					j := &journal{finisher: tc.finisher}
					assert.ErrorIs(t, run(t, j.stages(tc.handler)[kind].Timeout(tc.timeout), j.downstream()), tc.want)
					want := []string{"finish: " + tc.cause, "clean up"}
					if tc.want == nil {
						want = append(want, "output")
					}
					assert.Equal(t, want, j.events)
				})
			})
		}
	}
}

func TestAFinishersErrorIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := new(journal)
		j.finisher = func() error {
			j.finisher = nil
			return errBoom
		}
		require.NoError(t, run(t, j.stages(func() error { return nil })["process"].Retry(topology.Backoff{}), j.downstream()))
		assert.Equal(t, []string{"finish: <nil>", "clean up", "finish: <nil>", "clean up", "output"}, j.events)
	})
}

func TestARevokedAttemptIsRolledBack(t *testing.T) {
	j, src := new(journal), new(oneRecord)
	work := j.stages(func() error {
		src.revoke()
		return nil
	})["map"]
	require.NoError(t, start(t, src, work, j.downstream()).Wait())
	assert.Equal(t, []string{"finish: " + ack.ErrAbandoned.Error(), "clean up"}, j.events)
}

func TestAFailedBuildIsNotFinished(t *testing.T) {
	scope := di.PerAttempt(0, func(context.Context, int, message.Envelope) (*resource, func(), error) {
		return nil, nil, errBoom
	}, func(*resource, context.Context, error) error { panic("finished") })
	assert.ErrorIs(t, run(t, topology.Consume("use", in, di.Consume(scope, (*resource).consume))), errBoom)
}

func TestNoOutputGetsPastTheFinisher(t *testing.T) {
	for _, when := range []string{"in the call", "after the call"} {
		t.Run(when, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				j := &journal{finisher: func() error { return errBoom }}
				work := di.Process(j.scope(), func(_ *journal, ctx context.Context, m msg, out emitter) error {
					s := m.StageAck()
					emit := func() {
						assert.ErrorContains(t, out.Via(s).Emit(ctx, message.New("booked")), "per-attempt scope")
						s.Ack()
					}
					if when == "in the call" {
						emit()
					} else {
						time.AfterFunc(time.Second, emit)
					}
					return nil
				})
				assert.ErrorContains(t, run(t, topology.Process("work", in, out, work).Skip(), j.downstream()), "per-attempt scope")
				assert.NotContains(t, j.events, "output")
			})
		})
	}
}

func TestNoSideOutputGetsPastTheFinisher(t *testing.T) {
	j := &journal{finisher: func() error { return errBoom }}
	work := di.Process(j.scope(), func(_ *journal, ctx context.Context, m msg, main emitter) error {
		s := m.StageAck()
		defer s.Ack()
		return topology.To(out, main).Via(s).Emit(ctx, message.New("booked"))
	})
	rest := topology.Consume("rest", mid, func(context.Context, msg) error { return nil })
	assert.ErrorContains(t, run(t, topology.Process("work", in, mid, work).AlsoTo(out).Skip(), rest, j.downstream()), "per-attempt scope")
	assert.NotContains(t, j.events, "output")
}
