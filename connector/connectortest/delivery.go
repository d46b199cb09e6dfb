package connectortest

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

var errRefused = errors.New("refused on purpose")

func refuse(context.Context, msg) error { return errRefused }

// writeTen writes ten records, and returns their values.
func (c *check) writeTen() []string {
	c.t.Helper()
	values := rig.Numbers(0, 10)
	c.write(recordsOf(values...)...)
	return values
}

// checkConfirmation looks at the broker as soon as each write is confirmed, with the
// sink still open, so that a flush in Close cannot hide a buffer.
func checkConfirmation(c *check) {
	p, input := c.startWriting()
	for round := range 10 {
		input.Append(recordsOf(rig.Numbers(0, 1+round*round)...)...)
		c.awaitConfirmed(p, input)
		require.Equal(c.t, len(input.Records()), c.Stored(), "the sink has confirmed records that the broker does not hold")
	}
	c.stop(p)
}

// checkFinishedPrefix leaves one record unfinished while those after it finish. They
// may come again or not, since some brokers can acknowledge a single record.
func checkFinishedPrefix(c *check) {
	values, got := c.writeTen(), new(seen)
	c.config.DrainTimeout = time.Millisecond
	p := c.start(reading(c.Source), got.stage(on(values[4], func(ctx context.Context, m msg) error {
		staged := m.StageAck()
		context.AfterFunc(ctx, func() { staged.Nack(ctx.Err()) })
		return nil
	})))
	c.awaitValues(p, got, values...)
	p.Stop()
	require.ErrorIs(c.t, c.wait(p), ack.ErrAbandoned)

	c.config.DrainTimeout = never
	assert.Subset(c.t, values[4:], c.rest(values[4]), "the finished prefix was not committed")
}

func checkRestartAfterFailure(c *check) {
	values := c.writeTen()
	require.ErrorIs(c.t, c.wait(c.start(reading(c.Source), new(seen).stage(on(values[4], refuse)))), errRefused)
	assert.ElementsMatch(c.t, values[4:], c.rest(values[4:]...))
}

func checkRedelivery(c *check) {
	if !c.Source.Info().Redelivers {
		c.t.Skip("Info.Redelivers is not set")
	}
	values, got := c.writeTen(), new(seen)
	var deliveries atomic.Int32
	p := c.start(reading(c.Source), got.stage(on(values[4], func(context.Context, msg) error {
		if deliveries.Add(1) < 3 {
			return errRefused
		}
		return nil
	})).Redeliver())
	c.await(p, "a third delivery", func() bool { return deliveries.Load() >= 3 })
	c.awaitValues(p, got, values...)
	c.stop(p)
	assert.ElementsMatch(c.t, append(values, values[4], values[4]), got.Values())
	c.expectAllCommitted()
}

func checkDeadLetters(c *check) {
	values, got, letters := c.writeTen(), new(seen), newCheck(c.t, c.Harness)
	p := c.start(reading(c.Source), got.stage(on(values[4], refuse)).DeadLetter(letters.Sink))
	c.awaitValues(p, got, values...)
	c.stop(p)
	c.expectAllCommitted()

	require.Equal(c.t, 1, letters.Stored(), "dead letters")
	letter := letters.read(1).All()[0]
	assert.Equal(c.t, values[4], string(letter.Payload))
	if c.Lacks[Headers] == "" {
		assert.Subset(c.t, letter.Headers(), message.Headers{
			{Key: topology.HeaderStage, Value: []byte("handle")},
			{Key: topology.HeaderError, Value: []byte(errRefused.Error())},
			{Key: topology.HeaderOrigin, Value: []byte(got.All()[4].Origin().String())},
		})
	}
}
