package connectortest

import (
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/pipeline"
)

// checkDrain stops while a handler runs. What it finishes afterwards must be
// committed, and what was fetched but never begun must come again.
func checkDrain(c *check) {
	values, got := c.writeTen(), new(seen)
	wait, open := c.gate()
	p := c.start(reading(c.Source).InFlight(4, 0), got.stage(on(values[0], wait)))
	c.awaitValues(p, got, values[0])
	p.Stop()
	open()
	require.NoError(c.t, c.wait(p))

	left := values[len(got.All()):]
	assert.ElementsMatch(c.t, left, c.rest(left...))
}

func checkIdleStop(c *check) {
	p := c.start(reading(c.Source), writing(c.Sink))
	c.awaitReady(p)
	c.stop(p)
}

func checkReopening(c *check) {
	for round := range 3 {
		// This one is stopped while it opens.
		c.stop(c.start(reading(c.Source), writing(c.Sink)))

		value := strconv.Itoa(round)
		c.write(recordsOf(value)...)
		assert.Equal(c.t, []string{value}, c.read(1).Values())
	}
}

func (c *check) needOutages() {
	if c.Cut == nil {
		c.t.Skip("Topic.Cut is nil")
	}
}

// cut begins an outage, which ends with the check at the latest.
func (c *check) cut() (restore func()) {
	restore = sync.OnceFunc(c.Cut())
	c.t.Cleanup(restore)
	return restore
}

func (c *check) awaitOutage(p *pipeline.Pipeline) {
	c.t.Helper()
	c.await(p, "the outage to be reported", func() bool { return !p.Health().Ready })
	require.True(c.t, p.Health().Live, "an outage must not end the pipeline: %+v", p.Health())
}

func checkSinkOutage(c *check) {
	c.needOutages()
	values := rig.Numbers(0, 10)
	p, input := c.startWriting()
	input.Append(recordsOf(values[:5]...)...)
	c.awaitConfirmed(p, input)

	restore := c.cut()
	input.Append(recordsOf(values[5:]...)...)
	c.awaitOutage(p)
	require.EqualValues(c.t, 5, input.Committed(), "the sink has confirmed records that cannot have reached the broker")

	restore()
	c.awaitConfirmed(p, input)
	c.awaitReady(p)
	c.stop(p)
	assert.Equal(c.t, values, rig.Firsts(c.rest(values...)))
}

// checkSourceOutage has records finish during the outage, when they cannot be committed.
func checkSourceOutage(c *check) {
	c.needOutages()
	values, got := c.writeTen(), new(seen)
	wait, open := c.gate()
	p := c.start(reading(c.Source), got.stage(on(values[4], wait)))
	c.awaitValues(p, got, values[4])
	c.awaitReady(p)

	restore := c.cut()
	open()
	c.awaitOutage(p)
	restore()

	c.write(recordsOf("later")...)
	values = append(values, "later")
	c.awaitValues(p, got, values...)
	c.awaitReady(p)
	c.stop(p)
	assert.Equal(c.t, values, rig.Firsts(got.Values()))
}

// checkStopInOutage accepts any error, since the last commit may fail.
func checkStopInOutage(c *check) {
	c.needOutages()
	c.config.DrainTimeout, c.config.CloseTimeout = time.Millisecond, time.Second
	source := c.start(reading(c.Source), new(seen).stage(nil))
	sink, input := c.startWriting()
	c.awaitReady(source)
	c.awaitReady(sink)

	c.cut()
	input.Append(recordsOf("unconfirmed")...)
	for _, p := range []*pipeline.Pipeline{source, sink} {
		c.awaitOutage(p)
		p.Stop()
		_ = c.wait(p)
	}
	assert.Zero(c.t, input.Committed(), "a write that was cut short was confirmed")
}
