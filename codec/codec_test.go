package codec_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

type account struct {
	ID    uint64
	Next  *account `json:",omitempty"`
	Extra any      `json:",omitempty"`
}

// survives checks that the values come out of a pipeline as they went in.
func survives[T any](t *testing.T, c codec.Codec[T], values ...[]byte) {
	t.Helper()
	in, out, ch := memory.NewTopic("in"), memory.NewTopic("out"), topology.NewChannel[T]("values")
	for _, v := range values {
		in.Append(message.Record{Value: v})
	}
	in.Close()
	top, err := topology.New(topology.Read("read", in.Source(), c, ch), topology.Write("write", ch, c, out.Sink()))
	require.NoError(t, err)
	require.NoError(t, pipeline.Run(t.Context(), top))

	var got [][]byte
	for _, r := range out.Records() {
		got = append(got, r.Value)
	}
	assert.Equal(t, values, got, "%T", c)
}

func TestEveryCodecKeepsATombstoneApartFromAZeroValue(t *testing.T) {
	survives(t, codec.Bytes(), nil, []byte{}, []byte{0})
	survives(t, codec.String(), nil, []byte{}, []byte("\xff\x00"))
	survives(t, codec.JSON[int](), nil, []byte("0"))
	survives(t, codec.JSON[account](), nil, []byte(`{"ID":0}`))
	survives(t, codec.JSON[*account](), nil, []byte(`{"ID":0}`))
	survives(t, codec.JSON[map[string]int](), nil, []byte("{}"), []byte("null"))
	survives(t, codec.JSON[any](), nil, []byte("null"))
	survives(t, codec.JSON[json.RawMessage](), nil, []byte("null"))
}

func TestJSONKeepsEveryDigitOfALargeNumber(t *testing.T) {
	const digits = "123456789012345678901234567890.000000000000000001"
	survives(t, codec.JSON[any](), []byte(digits), []byte("1e400"))
	survives(t, codec.JSON[map[string][]any](), []byte(`{"n":[9007199254740993]}`))
	survives(t, codec.JSON[account](), []byte(`{"ID":18446744073709551615,"Next":{"ID":1,"Extra":`+digits+`}}`))
}

func TestJSONIgnoresAByteOrderMark(t *testing.T) {
	typed, err := codec.JSON[int]().Decode(t.Context(), "", []byte("\uFEFF7"))
	require.NoError(t, err)
	assert.Equal(t, 7, typed)
	untyped, err := codec.JSON[any]().Decode(t.Context(), "", []byte("\uFEFF7"))
	require.NoError(t, err)
	assert.Equal(t, json.Number("7"), untyped)
}

func TestJSONRejectsAnythingButOneValueThatFits(t *testing.T) {
	for _, data := range []string{"", "\uFEFF", "{", `{"ID":1} {"ID":2}`, `{"ID":-1}`, `{"ID":18446744073709551616}`, "[]"} {
		_, err := codec.JSON[account]().Decode(t.Context(), "", []byte(data))
		assert.ErrorContains(t, err, "invalid JSON for codec_test.account", "%q", data)
	}
}

func TestJSONWritesANilPointerAsATombstoneAndRefusesWhatItCannotWrite(t *testing.T) {
	data, err := codec.JSON[*account]().Encode(t.Context(), "", nil)
	require.NoError(t, err)
	assert.Nil(t, data)
	_, err = codec.JSON[*account]().Encode(t.Context(), "", &account{Extra: math.NaN()})
	assert.Error(t, err)
}

func TestJSONNeverTakesNullForATombstone(t *testing.T) {
	null := []byte("null")
	survives(t, codec.JSON[*json.RawMessage](), nil, null)
	survives(t, codec.JSON[*[]int](), nil, null, []byte("[]"))
	survives(t, codec.JSON[*any](), nil, null)
	survives(t, codec.JSON[**account](), nil, null)

	data, err := codec.JSON[*map[string]int]().Encode(t.Context(), "", new(map[string]int))
	require.NoError(t, err)
	assert.Equal(t, null, data)
	value, err := codec.JSON[*account]().Decode(t.Context(), "", []byte(" null\n"))
	require.NoError(t, err)
	assert.Equal(t, &account{}, value)
}
