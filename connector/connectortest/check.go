package connectortest

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

type msg = message.Message[[]byte]

const (
	tick = 5 * time.Millisecond
	// never is a deadline that no check reaches, so that a stop cannot pass by running out of time.
	never = 24 * time.Hour
	// marker is the value of a record that shows where a topic ends.
	marker = "end"
)

var channel = topology.NewChannel[[]byte]("records")

// check is one subtest, with a topic of its own.
type check struct {
	Harness
	Topic
	t      *testing.T
	config pipeline.Config
}

func newCheck(t *testing.T, h Harness) *check {
	topic := h.NewTopic(t)
	require.True(t, topic.Source != nil && topic.Sink != nil && topic.Stored != nil, "a Topic needs Source, Sink and Stored")
	return &check{h, topic, t, pipeline.Config{
		DrainTimeout: never, CloseTimeout: never, Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}}
}

// start runs a pipeline. When the check ends, it is stopped and must leave no goroutine.
func (c *check) start(stages ...topology.AnyStage) (p *pipeline.Pipeline) {
	c.t.Helper()
	top, err := topology.New(stages...)
	require.NoError(c.t, err)
	running := track(c.t.Context(), func(ctx context.Context) { p = pipeline.Start(ctx, top, c.config) })
	c.t.Cleanup(func() {
		assert.EventuallyWithT(c.t, func(t *assert.CollectT) {
			assert.Empty(t, running(), "goroutines outlive the pipeline")
		}, c.Patience, tick)
	})
	return p
}

// await waits for something that p is to bring about, and fails at once if p ends without it.
func (c *check) await(p *pipeline.Pipeline, what string, happened func() bool) {
	c.t.Helper()
	deadline := time.After(c.Patience)
	for ticks := time.Tick(tick); !happened(); {
		select {
		case <-ticks:
		case <-p.Done():
			require.True(c.t, happened(), "waited for %s, but the pipeline ended with error %v", what, p.Wait())
		case <-deadline:
			require.FailNow(c.t, "waited in vain for "+what, "health: %+v", p.Health())
		}
	}
}

func (c *check) awaitReady(p *pipeline.Pipeline) {
	c.t.Helper()
	c.await(p, "readiness", func() bool { return p.Health().Ready })
}

func (c *check) awaitValues(p *pipeline.Pipeline, got *seen, want ...string) {
	c.t.Helper()
	c.await(p, "records that were written and not finished", func() bool {
		values := got.Values()
		return !slices.ContainsFunc(want, func(v string) bool { return !slices.Contains(values, v) })
	})
}

// wait returns p's error once it has ended.
func (c *check) wait(p *pipeline.Pipeline) error {
	c.t.Helper()
	c.await(p, "the pipeline to end", func() bool {
		select {
		case <-p.Done():
			return true
		default:
			return false
		}
	})
	return p.Wait()
}

func (c *check) stop(p *pipeline.Pipeline) {
	c.t.Helper()
	p.Stop()
	require.NoError(c.t, c.wait(p))
}

func reading(source connector.Source) topology.Stage[[]byte] {
	return topology.Read("read", source, codec.Bytes(), channel)
}

func writing(sink connector.Sink) topology.Stage[[]byte] {
	return topology.Write("write", channel, codec.Bytes(), sink)
}

// startWriting starts a pipeline that copies the topic returned to the sink. What
// that topic has committed, the sink has confirmed.
func (c *check) startWriting() (*pipeline.Pipeline, *memory.Topic) {
	c.t.Helper()
	input := memory.NewTopic("input")
	return c.start(reading(input.Source()), writing(c.Sink)), input
}

func (c *check) awaitConfirmed(p *pipeline.Pipeline, input *memory.Topic) {
	c.t.Helper()
	n := int64(len(input.Records()))
	c.await(p, "the sink's confirmations", func() bool { return input.Committed() == n })
}

// write opens the sink, writes the records and closes it.
func (c *check) write(records ...message.Record) {
	c.t.Helper()
	p, input := c.startWriting()
	input.Append(records...)
	input.Close()
	require.NoError(c.t, c.wait(p))
}

// read opens the source, commits at least n records and closes it.
func (c *check) read(n int) *seen {
	c.t.Helper()
	got := new(seen)
	p := c.start(reading(c.Source), got.stage(nil))
	c.await(p, strconv.Itoa(n)+" records", func() bool { return len(got.All()) >= n })
	c.stop(p)
	return got
}

// rest returns the values that are not committed, which must include want, and commits them.
func (c *check) rest(want ...string) []string {
	c.t.Helper()
	c.write(recordsOf(marker)...)
	got := new(seen)
	p := c.start(reading(c.Source), got.stage(nil))
	c.awaitValues(p, got, append([]string{marker}, want...)...)
	c.stop(p)
	return slices.DeleteFunc(got.Values(), func(v string) bool { return v == marker })
}

func (c *check) expectAllCommitted() {
	c.t.Helper()
	assert.Empty(c.t, c.rest(), "finished records were delivered again")
}

func recordsOf(values ...string) []message.Record { return memory.Of("input", values...).Records() }

// seen collects the messages that reach a stage.
type seen struct{ rig.Seen }

// stage returns the stage that notes each message and then, if there is one, calls handle.
func (s *seen) stage(handle func(context.Context, msg) error) topology.Stage[[]byte] {
	return topology.Consume("handle", channel, func(ctx context.Context, m msg) error {
		if err := s.Add(ctx, m); handle == nil {
			return err
		}
		return handle(ctx, m)
	})
}

// on returns a handler that calls handle for one value, and finishes the others.
func on(value string, handle func(context.Context, msg) error) func(context.Context, msg) error {
	return func(ctx context.Context, m msg) error {
		if string(m.Payload) != value {
			return nil
		}
		return handle(ctx, m)
	}
}

// gate returns a handler that waits until open is called, or the check ends.
func (c *check) gate() (handle func(context.Context, msg) error, open func()) {
	opened, open := context.WithCancel(c.t.Context())
	return func(context.Context, msg) error {
		<-opened.Done()
		return nil
	}, open
}
