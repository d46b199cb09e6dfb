package protobuf_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/braid-go/braid/codec/internal/codectest"
	"github.com/braid-go/braid/codec/registry"
	"github.com/braid-go/braid/codec/registry/internal/registrytest"
	"github.com/braid-go/braid/codec/registry/protobuf"
)

func ExampleNew() {
	fake := srfake.New()
	defer fake.Close()
	client, _ := registry.New(registry.Config{URLs: []string{fake.URL()}, Register: true})

	c := protobuf.New[*wrapperspb.StringValue](client)
	data, _ := c.Encode(context.Background(), "names", wrapperspb.String("tea"))
	back, _ := c.Decode(context.Background(), "names", data)
	fmt.Printf("id %x, index %x, value %s\n", data[1:5], data[5:7], back.GetValue())
	// Output: id 00000001, index 020e, value tea
}

func randomEvent(r *rand.Rand) *trace.Span_Event {
	return &trace.Span_Event{Name: codectest.Text(r), TimeUnixNano: r.Uint64()}
}

func TestRoundTripOfANestedMessageWithImports(t *testing.T) {
	fake, client := registrytest.Start(t, registry.Config{Register: true})
	c := protobuf.New[*trace.Span_Event](client)
	data, err := c.Encode(t.Context(), codectest.Topic, &trace.Span_Event{})
	require.NoError(t, err)
	assert.Equal(t, []byte{4, 6, 0}, data[5:], "the index [3 0], after its length, in zigzag")

	registered, ok := fake.GetSchema("orders-value", 1)
	require.True(t, ok)
	const common, resource = "opentelemetry/proto/common/v1/common.proto", "opentelemetry/proto/resource/v1/resource.proto"
	assert.Equal(t, []sr.SchemaReference{{Name: common, Subject: common, Version: 1}, {Name: resource, Subject: resource, Version: 1}}, registered.References)

	codectest.RoundTrips(t, c, randomEvent, func(a, b *trace.Span_Event) bool { return proto.Equal(a, b) })
}

func TestTheFirstMessageHasAnIndexOfOneByteAndBuiltInsNoReference(t *testing.T) {
	_, client := registrytest.Start(t, registry.Config{Register: true})
	data, err := protobuf.New[*apipb.Api](client).Encode(t.Context(), "apis", &apipb.Api{})
	require.NoError(t, err)
	assert.Equal(t, registrytest.Frame(1, 0), data)
}

func TestTombstones(t *testing.T) {
	_, client := registrytest.Start(t, registry.Config{Register: true})
	codectest.KeepsTombstones(t, protobuf.New[*apipb.Api](client), &apipb.Api{})
}

func TestTheIndexIsThatOfTheWritersSchema(t *testing.T) {
	fake, client := registrytest.Start(t, registry.Config{})
	for i, text := range []string{
		`syntax = "proto3"; package opentelemetry.proto.trace.v1;
		message Span { map<string, string> tags = 1; message Other {} message Event { string name = 2; } }`,
		`syntax = "proto3"; message Other {}`,
		`not a schema`,
	} {
		fake.SeedSchema(fmt.Sprint("s", i), 1, i+1, sr.Schema{Schema: text, Type: sr.TypeProtobuf})
	}
	c := protobuf.New[*trace.Span_Event](client)
	got, err := c.Decode(t.Context(), "", registrytest.Frame(1, 4, 0, 2, 0x12, 1, 'x'))
	require.NoError(t, err)
	assert.Equal(t, "x", got.GetName())

	codectest.Refuses(t, c, map[string][]byte{
		"another message": registrytest.Frame(1, 4, 0, 0),
		"no index":        registrytest.Frame(1),
		"negative count":  registrytest.Frame(1, 1),
		"long index":      registrytest.Frame(1, 0xfe, 0xff, 0xff, 0xff, 0x7f),
		"long field":      registrytest.Frame(1, 4, 0, 2, 0x12, 0xff, 0xff, 0xff, 0x7f),
		"another schema":  registrytest.Frame(2, 0),
		"invalid schema":  registrytest.Frame(3, 0),
	})
}

func BenchmarkCodec(b *testing.B) {
	_, client := registrytest.Start(b, registry.Config{Register: true})
	codectest.Benchmark(b, protobuf.New[*trace.Span_Event](client), randomEvent(rand.New(rand.NewPCG(1, 2))))
}

func FuzzDecode(f *testing.F) {
	_, client := registrytest.Start(f, registry.Config{Register: true})
	c := protobuf.New[*trace.Span_Event](client)
	data, err := c.Encode(f.Context(), codectest.Topic, &trace.Span_Event{Name: "tea"})
	require.NoError(f, err)
	codectest.Fuzz(f, c, data[:5], data[5:], []byte{0xfe, 0xff, 0xff, 0xff, 0x7f})
}
