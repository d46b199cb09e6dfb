package memory_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

type text = message.Message[string]

var errBoom = errors.New("boom")

// start copies one topic to another, through a stage that may fail.
func start(t *testing.T, from, to *memory.Topic, policy topology.AnyStage, f func(text) (text, error)) *pipeline.Pipeline {
	t.Helper()
	in, out := topology.NewChannel[string]("in"), topology.NewChannel[string]("out")
	top, err := topology.New(policy,
		topology.Read("read", from.Source(), codec.String(), in),
		topology.MapMessage("work", in, out, func(_ context.Context, m text) (text, error) { return f(m) }),
		topology.Write("write", out, codec.String(), to.Sink()))
	require.NoError(t, err)
	return pipeline.Start(t.Context(), top, pipeline.Config{Logger: slog.New(slog.DiscardHandler)})
}

func pass(m text) (text, error) { return m, nil }

func failOnce(value string) func(text) (text, error) {
	return func(m text) (text, error) {
		if m.Payload == value {
			value = ""
			return m, errBoom
		}
		return m, nil
	}
}

func TestRecordsAreCarriedFaithfullyAndInOrderAcrossBatches(t *testing.T) {
	from, to := memory.NewTopic("t"), memory.NewTopic("t")
	from.Append(
		message.Record{},
		message.Record{Key: []byte{}, Value: []byte{}, Time: time.Unix(1, 2)},
		message.Record{Headers: message.Headers{{Key: "a"}, {Key: "a", Value: []byte{0xff}}, {Key: "b", Value: []byte{}}}})
	for i := range 3000 {
		from.Append(message.Record{Value: fmt.Append(nil, i)})
	}
	from.Close()
	require.NoError(t, start(t, from, to, topology.Defaults(), pass).Wait())
	assert.Equal(t, from.Records(), to.Records())
	assert.EqualValues(t, 3003, from.Committed())
}

func TestAPipelineThatIsStartedAgainGoesOnFromTheLastCommit(t *testing.T) {
	from, to, work := memory.Of("from", "a", "b", "c"), memory.NewTopic("to"), failOnce("b")
	require.ErrorIs(t, start(t, from, to, topology.Defaults(), work).Wait(), errBoom)
	assert.EqualValues(t, 1, from.Committed())
	o, _ := from.Outcome(1)
	assert.Equal(t, ack.Failed, o.Status)

	require.NoError(t, start(t, from, to, topology.Defaults(), work).Wait())
	assert.Equal(t, []string{"a", "b", "c"}, to.Values())
}

func TestARedeliveredRecordComesBackLastEvenInAClosedTopic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, to := memory.Of("from", "a", "b"), memory.NewTopic("to")
		require.NoError(t, start(t, from, to, topology.Defaults().Redeliver(), failOnce("a")).Wait())
		assert.Equal(t, []string{"b", "a"}, to.Values())
	})
}

func TestAnOpenTopicIsReadUntilItIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, to := memory.NewTopic("from"), memory.NewTopic("to")
		p := start(t, from, to, topology.Defaults(), func(m text) (text, error) { return m.WithTopic("elsewhere"), nil })
		synctest.Wait()
		from.Append(message.Record{Value: []byte("late")})
		require.NoError(t, to.WaitFor(t.Context(), 1))
		assert.True(t, p.Health().Ready)

		from.Close()
		require.NoError(t, p.Wait())
		assert.Equal(t, "memory elsewhere[0]@0", to.Records()[0].Origin.String())
	})
}

func Example() {
	from, to := memory.Of("from", "a", "b"), memory.NewTopic("to")
	letters := topology.NewChannel[string]("letters")
	t, _ := topology.New(
		topology.Read("read", from.Source(), codec.String(), letters),
		topology.Write("write", letters, codec.String(), to.Sink()),
	)
	err := pipeline.Run(context.Background(), t) // it ends because Of closes the topic
	fmt.Println(to.Values(), from.Committed(), err)
	// Output: [a b] 2 <nil>
}
