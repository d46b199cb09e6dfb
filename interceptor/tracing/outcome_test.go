package tracing_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor/tracing"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

var errRefused = errors.New("refused")

func work(f func(context.Context, message.Message[string]) error) topology.Stage[string] {
	return topology.Consume("work", orders, f)
}

func refuse(context.Context, message.Message[string]) error { return errRefused }

func TestEverySpanEndsWithItsOutcome(t *testing.T) {
	failsOnce := func() topology.Stage[string] {
		errs := []error{errRefused, nil}
		return work(func(context.Context, message.Message[string]) (err error) {
			err, errs = errs[0], errs[1:]
			return err
		})
	}
	panics := work(func(context.Context, message.Message[string]) error { panic("oops") })
	hangs := work(func(ctx context.Context, _ message.Message[string]) error {
		<-ctx.Done()
		return ctx.Err()
	})
	staged := func(f func(*ack.Staged)) topology.Stage[string] {
		return work(func(_ context.Context, m message.Message[string]) error {
			f(m.StageAck())
			return nil
		})
	}
	for name, c := range map[string]struct {
		stage          topology.AnyStage
		message, spans string
	}{
		"retried":     {failsOnce().Retry(topology.Backoff{}), "", "work (retried)\n  work"},
		"skipped":     {work(refuse).Skip(), " (skipped)", "work (skipped)"},
		"failed":      {work(refuse), " (failed)", "work (failed)"},
		"redelivered": {failsOnce().Redeliver(), " (failed)", "work (redelivered)\nprocess in\n  read\n  work"},
		"panicked":    {panics.Retry(topology.Backoff{Attempts: 2}), " (failed)", "work (retried)\n  work (failed)"},
		"timed out":   {hangs.Timeout(time.Second), " (failed)", "work (failed)"},
		"abandoned":   {hangs, " (abandoned)", "work (abandoned)"},
		"nacked":      {staged(func(s *ack.Staged) { s.Nack(errRefused) }), " (failed)", "work"},
		"forgotten":   {staged(func(*ack.Staged) {}), " (abandoned)", "work"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t)
				p := r.start(read(nil), c.stage)
				time.Sleep(time.Minute)
				p.Stop()
				<-p.Done()
				r.assertTree("process in" + c.message + "\n  read\n  " + c.spans + "\n")
				assert.Equal(t, c.message != "", r.recorder.Started()[0].Status().Code == codes.Error)
			})
		})
	}
}

func TestADeadLetterContinuesTheTrace(t *testing.T) {
	for _, h := range []message.Headers{nil, headers("Traceparent", upstream(1))} {
		r, letters := newRig(t), memory.NewTopic("letters")
		r.run(read(h), work(refuse).DeadLetter(letters.Sink()))
		r.assertTree(`
process in (dead-lettered)
  read
  work (dead-lettered)
  message dead-letter
    send letters
`)
		sent := letters.Records()[0].Headers
		got, _ := sent.Get("traceparent")
		assert.Equal(t, traceparent(r.span("send letters")), string(got))
		assert.Len(t, sent, 5, "the letter's four and ours")
	}
}

// slowSink is pipelined, and answers each write with err after a second.
type slowSink struct{ err error }

func (slowSink) Info() connector.Info {
	return connector.Info{System: "slow", Topic: "out", MaxBatch: 8}
}

func (s slowSink) Open(context.Context, connector.Host) (connector.Writer, error) { return s, nil }

func (s slowSink) Write(context.Context, []connector.Write) error {
	time.Sleep(time.Second)
	return s.err
}

func (slowSink) Close(context.Context) error { return nil }

func TestAPipelinedSendEndsAtTheConfirmation(t *testing.T) {
	for outcome, err := range map[string]error{"succeeded": nil, "failed": errRefused} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			require.ErrorIs(t, r.start(read(nil), topology.Write("write", orders, codec.String(), slowSink{err})).Wait(), err)
			assert.Equal(t, time.Second, r.length("send out"))
			assert.Equal(t, outcome, attributes(r.span("send out"))["braid.outcome"])
		})
	}
}

func TestAnErrorsTextIsRecordedOnlyOnRequest(t *testing.T) {
	spans := func(options ...tracing.Option) []sdktrace.ReadOnlySpan {
		r := newRig(t)
		r.options = options
		r.run(read(nil), work(func(_ context.Context, m message.Message[string]) error {
			_, err := strconv.Atoi(m.Payload)
			return err
		}).Skip())
		assert.Equal(t, "*errors.errorString", attributes(r.span("process in"))["error.type"])
		return r.recorder.Ended()
	}
	for _, s := range spans() {
		assert.NotContains(t, fmt.Sprint(s.Name(), attributes(s), s.Status(), s.Events()), "secret")
	}
	assert.Contains(t, spans(tracing.ErrorText())[1].Status().Description, "invalid syntax")
}
