package protobuf_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/braid-go/braid/codec/internal/codectest"
	"github.com/braid-go/braid/codec/protobuf"
)

func ExampleNew() {
	c := protobuf.New[*wrapperspb.StringValue]()
	data, _ := c.Encode(context.Background(), "names", wrapperspb.String("tea"))
	back, _ := c.Decode(context.Background(), "names", data)
	fmt.Printf("%x %s\n", data, back.GetValue())
	// Output: 0a03746561 tea
}

func list(values ...*structpb.Value) *structpb.Value {
	return structpb.NewListValue(&structpb.ListValue{Values: values})
}

func randomValue(r *rand.Rand) *structpb.Value {
	switch r.IntN(3) {
	case 0:
		return list(randomValue(r), randomValue(r))
	case 1:
		return structpb.NewNumberValue(r.NormFloat64())
	}
	return structpb.NewStringValue(codectest.Text(r))
}

func TestRoundTrip(t *testing.T) {
	codectest.RoundTrips(t, protobuf.New[*structpb.Value](), randomValue, func(a, b *structpb.Value) bool { return proto.Equal(a, b) })
}

func TestTombstones(t *testing.T) {
	codectest.KeepsTombstones(t, protobuf.New[*emptypb.Empty](), &emptypb.Empty{})
}

func TestUnknownFieldsAreKept(t *testing.T) {
	c := protobuf.New[*emptypb.Empty]()
	value, err := c.Decode(t.Context(), "", []byte{8, 7})
	require.NoError(t, err)
	data, err := c.Encode(t.Context(), "", value)
	require.NoError(t, err)
	assert.Equal(t, []byte{8, 7}, data)
}

func TestBadRecords(t *testing.T) {
	nested := list()
	for range 600 {
		nested = list(nested)
	}
	deep, err := proto.Marshal(nested)
	require.NoError(t, err)
	codectest.Refuses(t, protobuf.New[*structpb.Value](), map[string][]byte{
		"deep":        deep,
		"deep groups": bytes.Repeat([]byte{0x7b}, 1<<20),
		"long string": {0x1a, 0xff, 0xff, 0xff, 0xff, 0x07},
		"not UTF-8":   []byte("\x1a\x07secret\xff"),
	})
}

func BenchmarkCodec(b *testing.B) {
	codectest.Benchmark(b, protobuf.New[*structpb.Value](), list(structpb.NewStringValue("tea"), structpb.NewNumberValue(2)))
}
