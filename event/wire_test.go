package event_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/event"
)

// decimal is a format that has only the number.
type decimal struct{}

func (decimal) Encode(_ context.Context, _ string, p placed) ([]byte, error) {
	if p.N < 0 {
		return nil, errBoom
	}
	return strconv.AppendInt(nil, int64(p.N), 10), nil
}

func (decimal) Decode(_ context.Context, _ string, data []byte) (p placed, err error) {
	p.N, err = strconv.Atoi(string(data))
	return p, err
}

func TestFormatsAreToldApart(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var got list[placed]
		topic, kind := topicOf(), placedType(event.None, "out")
		kind.Codecs = map[string]codec.Codec[placed]{"Text/Decimal": decimal{}}
		c := event.Config{Types: types(kind), Routes: routes{"out": topic.Sink()}, Inputs: inputs{"in": topic.Source()}}
		newRig(t, c, event.On("h", got.take)).run()
		var r *rig
		formats := []string{event.JSON, event.MessagePack, "text/decimal"}
		for n, format := range formats {
			kind.Format = format
			r = newRig(t, event.Config{Types: types(kind), Routes: c.Routes}).run()
			r.publish(placed{N: n})
		}
		assert.Equal(t, formats, headers(topic.Records(), "content-type"))
		topic.Append(placedRecord("a", `{"n":3}`), placedRecord("b", `{"n":4}`, "content-type", "Application/JSON; charset=utf-8"))
		pass(time.Second)
		assert.Equal(t, []placed{{N: 0}, {N: 1}, {N: 2}, {N: 3}, {N: 4}}, got.all())

		_, err := r.Publish(t.Context(), placed{N: -1})
		assert.ErrorIs(t, err, errBoom)
	})
}
