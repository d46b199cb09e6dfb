package message_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline/pipelinetest"
	"github.com/braid-go/braid/topology"
)

func header(name, value string) message.Header {
	return message.Header{Key: name, Value: []byte(value)}
}

var record = message.Record{
	Key: []byte("k"), Value: []byte("v"), Time: time.Unix(1, 0),
	Headers: message.Headers{header("a", "1"), header("b", "2"), header("a", "3")},
}

func TestATargetChangesOnlyWhatItSetsAndIsInherited(t *testing.T) {
	r := run(t, between(emitting(func(m text) []text {
		return []text{
			message.Child(m.WithTopic("other").WithHeader("a", []byte("4")), "v").WithKey(nil),
			m.WithTarget(message.Target{DropHeaders: true, Time: time.Unix(2, 0)}).WithKey([]byte{}).WithHeader("c", nil),
			m,
		}
	})), pipelinetest.Records("read", record))

	pipelinetest.Output[string](r, "write").ExpectTopics("other", "to", "to").ExpectHeader("a", "4", "", "3")
	got := r.Records("write")
	for i := range got {
		got[i].Origin = message.Origin{}
	}
	assert.Equal(t, []message.Record{
		{Value: record.Value, Time: record.Time, Headers: message.Headers{header("b", "2"), header("a", "4")}},
		{Value: record.Value, Time: time.Unix(2, 0), Key: []byte{}, Headers: message.Headers{{Key: "c"}}},
		record,
	}, got)
}

func TestAJoinOfDifferingTargetsFailsAtTheSinkUnlessAStageChooses(t *testing.T) {
	for part, set := range map[string]func(text, string) text{
		"topics": text.WithTopic,
		"keys":   func(m text, v string) text { return m.WithKey([]byte(v)) },
		"headers": func(m text, v string) text {
			return m.WithTarget(message.Target{DropHeaders: true, Headers: message.Headers{header("h", v)}})
		},
	} {
		r := run(t, []topology.AnyStage{write.Skip(), emitting(func(m text) []text {
			j := message.Join("j", set(m, "x").Envelope, set(m, m.Payload[:1]).Envelope)
			if m.Payload == "y, chosen" {
				j = set(j, "z")
			}
			return []text{message.Join("j", m.Envelope, j.Envelope)}
		})}, pipelinetest.Values("read", "x", "y", "y, chosen"))

		r.ExpectOutcomes("read", ack.Succeeded, ack.Skipped, ack.Succeeded)
		assert.ErrorContains(t, r.Outcomes("read")[1].Err, "different "+part)
	}
}

func TestADeadLetterSinkIgnoresTheTarget(t *testing.T) {
	r := run(t, []topology.AnyStage{
		write.DeadLetter(memory.NewTopic("dlq").Sink()),
		emitting(func(m text) []text { return []text{message.Child(m, "bad").WithTopic("other").WithKey(nil)} }),
	}, pipelinetest.Records("read", record), refuseBad)

	require.Len(t, r.DeadLetters(), 1)
	letter := r.DeadLetters()[0].Record
	assert.Equal(t, "dlq", letter.Origin.Topic)
	assert.Equal(t, record.Key, letter.Key)
	assert.Equal(t, record.Headers, letter.Headers[:3])
}

func TestATombstoneStaysOneOnlyWhileItsPayloadIsZero(t *testing.T) {
	r := run(t, between(topology.MapMessage("revive", in, out, func(_ context.Context, m text) (text, error) {
		assert.True(t, m.Tombstone())
		return message.WithPayload(m, string(m.Key())), nil
	})), pipelinetest.Records("read", message.Record{}, message.Record{Key: []byte("back")}))
	assert.Nil(t, r.Records("write")[0].Value)
	assert.Equal(t, []byte("back"), r.Records("write")[1].Value)
}

func TestPrintingMetadataRevealsNoKeyValueOrHeader(t *testing.T) {
	secret := []byte("secret")
	m := message.New(0).With(message.Record{Key: secret, Value: secret}).WithKey(secret).WithHeader("token", secret)
	assert.NotRegexp(t, "secret|115 101", m.Metadata().String())
}
