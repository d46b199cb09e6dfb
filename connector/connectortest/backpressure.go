package connectortest

import (
	"context"
	"sync/atomic"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/internal/rig"
)

// checkBackPressure holds the pipeline up. The engine slows a source by not calling
// Read, so Read must return, and nothing may be delivered between its calls unless
// the broker's prefetch bounds it.
func checkBackPressure(c *check) {
	values, got, source := rig.Numbers(0, 500), new(seen), &watched{Source: c.Source}
	c.write(recordsOf(values[:250]...)...)
	wait, open := c.gate()
	p := c.start(reading(source).InFlight(4, 0), got.stage(on(values[0], wait)))
	c.awaitValues(p, got, values[0])
	c.await(p, "Read to return while the pipeline is full", func() bool { return !source.reading.Load() || source.paused.Load() })

	c.write(recordsOf(values[250:]...)...)
	open()
	c.awaitValues(p, got, values...)
	c.stop(p)
	assert.Equal(c.t, values, got.Values())
	if c.Source.Info().Prefetch == 0 {
		assert.False(c.t, source.unasked.Load(), "records were delivered outside Read, where nothing limits them")
	}
	c.expectAllCommitted()
}

// watched is a source that notes when it delivers.
type watched struct {
	connector.Source
	reading, paused, unasked atomic.Bool
}

func (w *watched) Open(ctx context.Context, feed connector.Feed) (connector.Reader, error) {
	r, err := w.Source.Open(ctx, watchedFeed{feed, w})
	if err != nil {
		return nil, err
	}
	return watchedReader{r, w}, nil
}

type watchedReader struct {
	connector.Reader
	source *watched
}

func (r watchedReader) Read(ctx context.Context) error {
	r.source.reading.Store(true)
	defer r.source.reading.Store(false)
	return r.Reader.Read(ctx)
}

type watchedFeed struct {
	connector.Feed
	source *watched
}

func (f watchedFeed) Assign(p connector.Partition) connector.Assignment {
	if pause := p.Pause; pause != nil {
		p.Pause = func(paused bool) {
			f.source.paused.Store(paused)
			pause(paused)
		}
	}
	return watchedAssignment{f.Feed.Assign(p), f.source}
}

type watchedAssignment struct {
	connector.Assignment
	source *watched
}

func (a watchedAssignment) Deliver(b connector.Batch) {
	if !a.source.reading.Load() {
		a.source.unasked.Store(true)
	}
	a.Assignment.Deliver(b)
}
