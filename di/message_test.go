package di_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/di"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func TestCleanedUpOnceUnderEveryOutcome(t *testing.T) {
	returns := func(err error) stage {
		return topology.Map("second", mid, out, func(_ context.Context, p string) (string, error) { return p, err })
	}
	for name, tc := range map[string]struct {
		second stage
		want   ack.Status
	}{
		"success":     {returns(nil), ack.Succeeded},
		"filter":      {topology.Filter("second", mid, out, func(msg) bool { return false }), ack.Succeeded},
		"skip":        {returns(errBoom).Skip(), ack.Skipped},
		"dead letter": {returns(errBoom).DeadLetter(memory.NewTopic("dead").Sink()), ack.DeadLettered},
		"failure":     {returns(errBoom), ack.Failed},
		"panic":       {topology.Map("second", mid, out, func(context.Context, string) (string, error) { panic(errBoom) }), ack.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			scope, l := newScope(t)
			err := run(t,
				topology.MapMessage("first", in, mid, di.Map(scope, (*resource).pass)),
				tc.second,
				topology.Consume("third", out, di.Consume(scope, (*resource).consume)).Buffer(4))
			assert.Equal(t, tc.want == ack.Failed, err != nil)
			l.expect(tc.want)
		})
	}
}

func TestCleanUpWaitsForItsUsers(t *testing.T) {
	// Each user holds the resource until work returns.
	handler := func(m msg, work func()) { work() }
	staged := func(m msg, work func()) {
		s := m.StageAck()
		go func() {
			work()
			s.Ack()
		}()
	}
	passDeadline := func(_ *oneRecord, p *pipeline.Pipeline) {
		p.Stop()
		time.Sleep(21 * time.Second)
	}
	revoke := func(src *oneRecord, _ *pipeline.Pipeline) { src.revoke() }
	for name, tc := range map[string]struct {
		user      func(msg, func())
		interrupt func(*oneRecord, *pipeline.Pipeline)
		want      ack.Status
	}{
		"staged ack":                 {staged, func(*oneRecord, *pipeline.Pipeline) {}, ack.Succeeded},
		"staged ack, drain":          {staged, func(_ *oneRecord, p *pipeline.Pipeline) { p.Stop() }, ack.Succeeded},
		"staged ack, revocation":     {staged, revoke, ack.Abandoned},
		"handler, revocation":        {handler, revoke, ack.Abandoned},
		"handler, drain deadline":    {handler, passDeadline, ack.Abandoned},
		"staged ack, drain deadline": {staged, passDeadline, ack.Abandoned},
		"handler that outlives the run": {handler, func(_ *oneRecord, p *pipeline.Pipeline) {
			p.Stop()
			<-p.Done()
		}, ack.Abandoned},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				scope, l := newScope(t)
				src, done := &oneRecord{endless: true}, make(chan struct{})
				p := start(t, src, topology.Consume("use", in, di.Consume(scope, func(r *resource, _ context.Context, m msg) error {
					tc.user(m, func() {
						<-done
						r.use()
					})
					return nil
				})))
				synctest.Wait()
				tc.interrupt(src, p)
				time.Sleep(time.Second)
				close(done)
				synctest.Wait()
				p.Stop()
				<-p.Done()
				l.expect(tc.want)
			})
		})
	}
}

func TestTheScopeOfAForgottenStagedAckEndsWithTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scope, l := newScope(t)
		var staged *ack.Staged
		p := start(t, &oneRecord{endless: true}, topology.Consume("forget", in, di.Consume(scope, func(_ *resource, _ context.Context, m msg) error {
			staged = m.StageAck()
			return nil
		})))
		synctest.Wait()
		p.Stop()
		assert.ErrorIs(t, p.Wait(), ack.ErrAbandoned)
		l.expect(ack.Abandoned)
		staged.Ack()
		synctest.Wait()
		l.expect(ack.Abandoned)
	})
}

func TestEachChildHasItsOwn(t *testing.T) {
	scope, l := newScope(t)
	require.NoError(t, run(t,
		topology.Process("split", in, out, di.Process(scope, func(_ *resource, ctx context.Context, m msg, out emitter) error {
			for _, next := range []msg{m, m, message.Child(m, "child"), message.New("bare")} {
				assert.NoError(t, out.Emit(ctx, next))
			}
			return nil
		})),
		topology.Consume("use", out, di.Consume(scope, (*resource).consume))))
	l.expect(ack.Succeeded, ack.Succeeded, ack.Succeeded)
}

func TestOnlyAMessageInFlightHasAScope(t *testing.T) {
	scope, l := newScope(t)
	unused, _ := newScope(t)
	var kept msg
	require.NoError(t, run(t, topology.Consume("use", in, di.Consume(scope, func(_ *resource, _ context.Context, m msg) error {
		for _, early := range []msg{message.New("bare"), message.Child(m, "child")} {
			_, err := scope.Get(early.Envelope)
			assert.ErrorContains(t, err, "in no pipeline yet")
			assert.True(t, ack.IsPermanent(err))
		}
		kept = m
		return nil
	}))))
	for _, s := range []*di.MessageScope[*resource]{scope, unused} {
		_, err := s.Get(kept.Envelope)
		assert.ErrorIs(t, err, ack.ErrSettled)
	}
	l.expect(ack.Succeeded)
}

func TestABuildCanBeTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, builds := &ledger{t: t}, 0
		scope := di.PerMessage(l, func(l *ledger, e message.Envelope) (*resource, func(), error) {
			switch builds++; builds {
			case 1:
				return nil, func() { t.Error("the clean-up of a failed build ran") }, errBoom
			case 2:
				panic(errBoom)
			}
			return l.build(e)
		})
		require.NoError(t, run(t, topology.Consume("use", in, di.Consume(scope, (*resource).consume)).Retry(topology.Backoff{})))
		l.expect(ack.Succeeded)
	})
}

func TestConcurrentUsersShareOneBuild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, builds := &ledger{t: t}, 0
		scope := di.PerMessage(l, func(l *ledger, e message.Envelope) (*resource, func(), error) {
			time.Sleep(time.Second)
			if builds++; builds == 1 {
				return nil, nil, errBoom
			}
			return l.build(e)
		})
		got := make([]*resource, 16)
		require.NoError(t, run(t, topology.Consume("use", in, func(_ context.Context, m msg) error {
			var wg sync.WaitGroup
			for i := range got {
				wg.Go(func() { got[i], _ = scope.Get(m.Envelope) })
			}
			wg.Wait()
			return nil
		})))
		l.expect(ack.Succeeded)
		counts := map[*resource]int{}
		for _, r := range got {
			counts[r]++
		}
		assert.Equal(t, map[*resource]int{nil: 1, l.all[0]: 15}, counts)
	})
}

func TestABuildThatOutlastsTheHandlerIsCleanedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, building := &ledger{t: t}, make(chan struct{})
		scope := di.PerMessage(l, func(l *ledger, e message.Envelope) (*resource, func(), error) {
			close(building)
			time.Sleep(time.Second)
			return l.build(e)
		})
		require.NoError(t, run(t, topology.Consume("use", in, func(_ context.Context, m msg) error {
			go func() { _, _ = scope.Get(m.Envelope) }()
			<-building
			return nil
		})))
		l.expect(ack.Succeeded)
	})
}

func TestAScopeIsCleanedUpBeforeThoseThatItUses(t *testing.T) {
	inner, l := newScope(t)
	cleaned := 0
	outer := di.PerMessage(inner, func(inner *di.MessageScope[*resource], e message.Envelope) (*resource, func(), error) {
		r, err := inner.Get(e)
		return r, func() {
			r.use()
			cleaned++
		}, err
	})
	require.NoError(t, run(t, topology.Consume("use", in, di.Consume(outer, (*resource).consume))))
	l.expect(ack.Succeeded)
	assert.Equal(t, 1, cleaned)
}
