package logging_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor/internal/fixture"
	"github.com/braid-go/braid/interceptor/logging"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

type card string

func (card) LogValue() slog.Value { return slog.StringValue("****") }

type payment struct{ Card card }

func (p payment) LogValue() slog.Value { return slog.GroupValue(slog.Any("card", p.Card)) }

func TestAPayloadStaysRedactedInAGroupABatchAndADeadLetter(t *testing.T) {
	var (
		parsed  = topology.NewChannel[payment]("parsed")
		checked = topology.NewChannel[payment]("checked")
		refused = topology.NewChannel[topology.Failed[payment]]("refused")
		done    = topology.NewChannel[int]("done")
		log     strings.Builder
	)
	top := fixture.Must(
		fixture.Read("4111-good", "4111-bad"),
		topology.Map("parse", fixture.In, parsed, func(_ context.Context, s string) (payment, error) { return payment{card(s)}, nil }),
		topology.Map("check", parsed, checked, func(_ context.Context, p payment) (payment, error) {
			if p.Card == "4111-bad" {
				return p, fixture.ErrBad
			}
			return p, nil
		}).DeadLetterTo(refused),
		topology.ProcessBatch("charge", checked, done, topology.Batching{Count: 2},
			func(context.Context, message.Batch[payment], message.Emitter[int]) error { return nil }),
		topology.Consume("end", done, func(context.Context, message.Message[int]) error { return nil }),
		topology.Consume("review", refused, func(context.Context, message.Message[topology.Failed[payment]]) error { return nil }),
	)
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	require.NoError(t, fixture.Run(top.Intercept(
		logging.New(logger, logging.Payloads[any](1000)).On(topology.Named("check", "charge", "review")))))

	lines := strings.Split(strings.TrimSpace(log.String()), "\n")
	require.Len(t, lines, 4)
	for _, line := range lines {
		assert.Contains(t, line, "card=****")
		assert.NotContains(t, line, "4111")
	}
}

func TestASourceDoesNotLogTheBytesThatItsPayloadWouldRedact(t *testing.T) {
	var log strings.Builder
	payments := topology.NewChannel[payment]("payments")
	top := fixture.Must(
		topology.Read("read", memory.Of("in", `{"Card":"4111"}`).Source(), codec.JSON[payment](), payments),
		topology.Consume("end", payments, func(context.Context, message.Message[payment]) error { return nil }),
	)
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	require.NoError(t, fixture.Run(top.Intercept(logging.New(logger, logging.Payloads[payment](1000)))))
	assert.Contains(t, log.String(), "card=****")
	assert.NotContains(t, log.String(), "4111")
}
