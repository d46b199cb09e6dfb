package pipeline_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func probe(t *testing.T, h http.Handler) (status int, health pipeline.Health) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &health))
	return w.Code, health
}

func TestAStallNamesTheMessageItsAgeAndTheBranchThatHoldsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logs
		src, _ := finite(3)
		fork, k := topology.NewBroadcast[int]("fork"), &keeper{keeps: func(n int) bool { return n == 1 }}
		p := startWith(t, pipeline.Config{Logger: log.logger()}, topology.Read("read", src, ints, fork),
			topology.Map("left", fork, in, identity), k.stage(), new(fakeSink).stage(fork))

		time.Sleep(4 * time.Minute)
		assert.Contains(t, log.String(), `origin="fake numbers[0]@1" age=1m0s stage=keep`)
		status, _ := probe(t, pipeline.Liveness(p.Health))
		assert.Equal(t, http.StatusOK, status)

		time.Sleep(2 * time.Minute)
		status, health := probe(t, pipeline.Liveness(p.Health))
		assert.Equal(t, http.StatusServiceUnavailable, status)
		assert.Equal(t, &pipeline.Unsettled{
			Origin: "fake numbers[0]@1", Age: 6 * time.Minute, Stage: "keep", State: "waiting for a staged acknowledgement",
		}, health.Oldest)
		k.ack(1)
		require.NoError(t, p.Wait())
	})
}

func TestIdleSlowAndCutOffPipelinesAreLive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := &fakeSource{}
		p := ready(t, src.stage(), topology.Consume("slow", in, func(context.Context, msg) error {
			time.Sleep(time.Minute)
			return nil
		}))
		time.Sleep(time.Hour)
		assert.Equal(t, pipeline.Health{Ready: true, Live: true}, p.Health())

		src.assign(&partition{}).deliver(upTo(30)...)
		time.Sleep(20*time.Minute + time.Second)
		assert.True(t, p.Health().Live, "its messages are old, but they move")

		src.feed.Report(errBoom)
		time.Sleep(time.Hour)
		status, health := probe(t, pipeline.Readiness(p.Health))
		assert.Equal(t, http.StatusServiceUnavailable, status)
		assert.Equal(t, pipeline.Health{Live: true, Reason: `stage "read" is waiting: boom`}, health)
		require.ErrorContains(t, p.WaitReady(within(t, time.Second)), "boom")

		time.AfterFunc(time.Second, func() { src.feed.Report(nil) })
		require.NoError(t, p.WaitReady(t.Context()))
		p.Stop()
		require.NoError(t, p.Wait())
		assert.False(t, p.Health().Live)
	})
}

func TestStatisticsCountEachStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, _ := finite(10)
		p := start(t, src.stage(),
			topology.Filter("even", in, mid, func(m msg) bool { return m.Payload%2 == 0 }),
			topology.Map("check", mid, out, failOn(4, errBoom)).Retry(topology.Backoff{}).DeadLetter(&fakeSink{}).Concurrency(2),
			new(fakeSink).stage(out))
		require.NoError(t, p.Wait())
		assert.Equal(t, pipeline.Stats{
			{Name: "read", Kind: "source", Received: 10, Succeeded: 10, Committed: 10},
			{Name: "even", Kind: "filter", Received: 10, Succeeded: 5, Filtered: 5},
			{Name: "check", Kind: "map", Received: 5, Succeeded: 4, Retried: 2, DeadLettered: 1},
			{Name: "write", Kind: "sink", Received: 4, Succeeded: 4},
			{Name: "dead-letter", Kind: "sink", Received: 1, Succeeded: 1},
		}, p.Stats())
	})
}

func TestHealthAndStatisticsCanBeReadUnderLoad(t *testing.T) {
	src, part := finite(20_000)
	forward := func(ctx context.Context, m msg, out message.Emitter[int]) error {
		return out.Emit(ctx, message.Child(m, m.Payload))
	}
	p := start(t, src.stage(), topology.Process("a", in, mid, forward).Concurrency(3), topology.Map("b", mid, out, identity), new(fakeSink).stage(out))
	for p.Health().Live {
		assert.LessOrEqual(t, p.Stats().Stage("write").Received, int64(20_000))
	}
	require.NoError(t, p.Wait())
	assert.Equal(t, 20_000, part.commit())
}

func TestABusySinkDoesNotHideAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, sink := &fakeSource{}, &fakeSink{}
		sink.write = func(context.Context, *connector.Write) error { time.Sleep(100 * time.Millisecond); return nil }
		p := ready(t, src.stage(), topology.MapMessage("m", in, out, func(_ context.Context, m msg) (msg, error) {
			if m.Payload == -1 {
				m.StageAck() // forgotten
			}
			return m, nil
		}), sink.stage(out))
		a, b := src.assign(&partition{}), src.assign(&partition{id: 1})
		a.deliver(-1)
		b.deliver(upTo(10000)...)
		time.Sleep(10*time.Minute + 50*time.Millisecond)
		assert.False(t, p.Health().Live, "%+v", p.Health().Oldest)
	})
}

func TestAnIdleSourceIsReadyAgainAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, calls := &fakeSource{}, 0
		src.read = func(ctx context.Context) error {
			if calls++; calls == 1 {
				return errDown
			}
			<-ctx.Done()
			return ctx.Err()
		}
		p := start(t, src.stage(), (&fakeSink{}).stage(in))
		time.Sleep(time.Hour)
		assert.NoError(t, p.WaitReady(within(t, time.Second)))
	})
}
