package pipeline_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/topology"
)

func TestMalformedInputIsCommittedOnlyOnceItsDeadLetterIsConfirmed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bad := message.Record{Key: []byte("k"), Value: []byte("{oops"), Headers: message.Headers{{Key: "h", Value: []byte{0, 255}}}}
		topic := memory.NewTopic("numbers")
		topic.Append(message.Record{Value: []byte("1")}, bad, message.Record{Value: []byte("2")})
		topic.Close()
		sink, letters, back := &fakeSink{}, &fakeSink{flight: takes(time.Millisecond)}, time.Now().Add(time.Minute)
		letters.write = func(_ context.Context, w *connector.Write) error {
			if time.Now().Before(back) {
				return errDown
			}
			letters.keep(recordOf(w))
			return nil
		}
		p := start(t, topology.Read("read", topic.Source(), ints, in).Retry(topology.Backoff{}).DeadLetter(letters), sink.stage(in))
		time.Sleep(30 * time.Second)
		assert.EqualValues(t, 1, topic.Committed())
		require.NoError(t, p.Wait())
		assert.EqualValues(t, 3, topic.Committed())
		assert.Equal(t, []int{1, 2}, sink.numbers())

		require.Len(t, letters.all(), 1)
		letter := letters.all()[0]
		assert.Equal(t, bad.Key, letter.Key)
		assert.Equal(t, bad.Value, letter.Value)
		assert.Equal(t, bad.Headers[0], letter.Headers[0])
		assert.Equal(t, "read", header(letter, topology.HeaderStage))
		assert.Equal(t, "1", header(letter, topology.HeaderAttempts), "a decoding error is permanent")
		assert.Equal(t, "memory numbers[0]@1", header(letter, topology.HeaderOrigin))
		assert.Contains(t, header(letter, topology.HeaderError), "invalid JSON")
	})
}

func TestADeadLetterThatFailsStopsThePipeline(t *testing.T) {
	src, part := finite(3)
	letters := &fakeSink{write: func(context.Context, *connector.Write) error { return errors.New("refused") }}
	err := start(t, src.stage(), topology.Defaults().DeadLetter(letters),
		topology.Map("check", in, out, failOn(1, errBoom)), new(fakeSink).stage(out)).Wait()
	require.ErrorContains(t, err, `stage "dead-letter" failed on fake numbers[0]@1: refused`)
	assert.Equal(t, 1, part.commit())
}

func TestDeadLettersIgnoreTargets(t *testing.T) {
	target := topology.MapMessage("target", in, mid, func(_ context.Context, m msg) (msg, error) {
		return m.WithTopic("elsewhere").WithKey([]byte("other")), nil
	})
	check := topology.Consume("check", mid, func(context.Context, msg) error { return errBoom })

	src, _ := finite(1)
	letters := &fakeSink{}
	require.NoError(t, start(t, src.stage(), target, check.DeadLetter(letters)).Wait())
	assert.Equal(t, "results", letters.all()[0].Origin.Topic)
	assert.Nil(t, letters.all()[0].Key)

	src, _ = finite(1)
	failed := topology.NewChannel[topology.Failed[int]]("failed")
	p := start(t, src.stage(), target, check.DeadLetterTo(failed),
		topology.Consume("inspect", failed, func(_ context.Context, m message.Message[topology.Failed[int]]) error {
			assert.Equal(t, topology.Failed[int]{Stage: "check", Origin: "fake numbers[0]@0", Attempts: 1, Cause: "boom", Err: errBoom}, m.Payload)
			_, targeted := metadata.Get[message.Target](m)
			assert.False(t, targeted)
			return nil
		}))
	require.NoError(t, p.Wait())
	assert.EqualValues(t, 1, p.Stats().Stage("inspect").Succeeded)
}

func TestATypedDeadLetterNeverHasAMadeUpInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := &fakeSource{}
		failed := topology.NewChannel[topology.Failed[int]]("failed")
		p := ready(t, src.stage(), topology.Consume("c", in, func(_ context.Context, m msg) error {
			s := message.Child(m, "part").StageAck()
			go s.Nack(errBoom)
			return nil
		}).DeadLetterTo(failed), topology.Consume("dl", failed, func(context.Context, message.Message[topology.Failed[int]]) error {
			return nil
		}))
		part := src.assign(&partition{})
		part.deliver(42)
		assert.ErrorContains(t, p.Wait(), "take the staged acknowledgement on the input")
		assert.Zero(t, part.commit())
	})
}

type myErr struct{ text string }

func (e *myErr) Error() string { return e.text }

func TestATypedNilErrorIsDeadLettered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, sink, dl := &fakeSource{}, &fakeSink{}, &fakeSink{}
		p := ready(t, src.stage(), topology.Map("m", in, out, failOn(1, (*myErr)(nil))).DeadLetter(dl), sink.stage(out))
		part := src.assign(&partition{})
		part.deliver(0, 1, 2)
		time.Sleep(time.Minute)
		assert.Equal(t, 3, part.commit(), "letters %v health %+v", dl.numbers(), p.Health().Oldest)
	})
}
