package event_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/interceptor/logging"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

func TestFailedSendNamesItsEvent(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var lines logbook
		out := broker{before: func(_ context.Context, r message.Record) error {
			return map[string]error{"bad": errBoom}[header(r, "ce_id")]
		}}
		c := publishing(memstore.New(), &out, topicOf().Source(), "billing")
		logger := slog.New(slog.NewTextHandler(&lines, &slog.HandlerOptions{Level: slog.LevelDebug}))
		c.Interceptors = []topology.Interceptor{logging.New(logger, logging.Payloads[any](99)).On(topology.Named("deliver:out"))}
		c.Outbox.Retry.Attempts = 2
		r := newRig(t, c).run()
		r.publish(placed{Pad: "secret"}, event.WithID("bad"), event.WithProcessID("p"))
		r.publish(placed{Pad: "secret"}, event.WithID("good"), event.WithProcessID("q"))
		pass(time.Minute)

		assert.JSONEq(t, `{"n":0,"pad":"secret"}`, string(out.all()[0].Value))
		assert.Regexp(t, `deliver:out event=placed event_id=bad process_id=p .* error=boom`, lines.String())
		assert.Regexp(t, `deliver:out event=placed event_id=good process_id=q .* outcome=succeeded`, lines.String())
		for _, want := range []string{
			`WARN msg="a delivery has failed" event=placed event_id=bad process_id=p route=out attempts=1 due=`,
			`WARN msg="a delivery is parked" event=placed event_id=bad process_id=p route=out attempts=2 error=boom`,
			`WARN msg="a delivery is parked" event=placed event_id=good process_id=q route=out attempts=2 error="not every`,
		} {
			assert.Contains(t, r.log.String(), want)
		}
		assert.NotContains(t, r.log.String()+lines.String(), "secret")
	})
}

func TestLifecycleIsLogged(t *testing.T) {
	bubble(t, func(t *testing.T) {
		r := newRig(t, outbox(memstore.New(), new(broker)), event.On("h", new(list[placed]).take)).run()
		pass(time.Minute)
		require.Equal(t, 1, r.log.count(), "an idle bus is quiet")
		later := time.Now().Add(time.Hour)
		_, err := r.store.Lease(t.Context(), "out", "another", later, later)
		require.NoError(t, err)
		pass(time.Minute)
		require.NoError(t, r.stop())

		lines := r.log.all()
		require.Len(t, lines, 3)
		assert.Contains(t, lines[0], `INFO msg="event bus started" service=orders types=[placed] routes=[out] inputs=[] handlers=map[placed:[h]]`)
		assert.Regexp(t, `WARN msg="lease lost to another instance" .*route=out`, lines[1])
		assert.Contains(t, lines[2], `INFO msg="event bus stopped" service=orders failed=false`)
	})
}
