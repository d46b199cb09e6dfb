package avro_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/codec/internal/codectest"
	"github.com/braid-go/braid/codec/registry"
	"github.com/braid-go/braid/codec/registry/avro"
	"github.com/braid-go/braid/codec/registry/internal/registrytest"
)

// A reader with a newer schema fills in what the writer did not know.
func ExampleNew() {
	fake := srfake.New()
	defer fake.Close()
	client, _ := registry.New(registry.Config{URLs: []string{fake.URL()}, Register: true})

	type line struct {
		SKU      string `avro:"sku"`
		Quantity int    `avro:"quantity"`
	}
	writer, _ := avro.New[line](client, `{"type": "record", "name": "Line", "fields": [
		{"name": "sku", "type": "string"}]}`)
	reader, _ := avro.New[line](client, `{"type": "record", "name": "Line", "fields": [
		{"name": "sku", "type": "string"},
		{"name": "quantity", "type": "int", "default": 1}]}`)

	data, _ := writer.Encode(context.Background(), "lines", line{SKU: "tea"})
	back, _ := reader.Decode(context.Background(), "lines", data)
	fmt.Printf("%x %v\n", data, back)
	// Output: 000000000106746561 {tea 1}
}

const orderSchema = `{"type":"record","name":"Order","namespace":"shop","fields":[
	{"name":"ID","type":"long"},
	{"name":"Note","type":["null","string"]},
	{"name":"Price","type":"double"},
	{"name":"Weight","type":"float"},
	{"name":"Paid","type":"boolean"},
	{"name":"At","type":{"type":"long","logicalType":"timestamp-micros"}},
	{"name":"State","type":{"type":"enum","name":"State","symbols":["NEW","SENT"]}},
	{"name":"Code","type":{"type":"fixed","name":"Code","size":2}},
	{"name":"Tags","type":{"type":"map","values":"bytes"}},
	{"name":"Parts","type":{"type":"array","items":"Order"}}]}`

type order struct {
	ID     int64
	Note   *string
	Price  float64
	Weight float32
	Paid   bool
	At     time.Time
	State  string
	Code   [2]byte
	Tags   map[string]string
	Parts  []order
}

func randomOrder(r *rand.Rand) order {
	o := order{
		ID: int64(r.Uint64()) >> r.IntN(64), Price: r.NormFloat64(), Weight: r.Float32(), Paid: r.IntN(2) == 0,
		At: time.UnixMicro(r.Int64N(1 << 52)).UTC(), State: "SENT", Code: [2]byte{byte(r.Uint32())},
		Tags: map[string]string{codectest.Text(r): codectest.Text(r)}, Parts: []order{},
	}
	if r.IntN(2) == 0 {
		o.Note = new(codectest.Text(r))
	}
	for r.IntN(3) == 0 {
		o.Parts = append(o.Parts, randomOrder(r))
	}
	return o
}

// start returns a codec for schema, and a registry in which writers have the ids from 1.
func start[T any](t testing.TB, schema string, writers ...sr.Schema) codec.Codec[T] {
	fake, client := registrytest.Start(t, registry.Config{Register: true})
	for i, writer := range writers {
		fake.SeedSchema(fmt.Sprint("s", i+1), 1, i+1, writer)
	}
	c, err := avro.New[T](client, schema)
	require.NoError(t, err)
	return c
}

func TestRoundTrip(t *testing.T) {
	codectest.RoundTrips(t, start[order](t, orderSchema), randomOrder, func(a, b order) bool { return assert.ObjectsAreEqual(a, b) })
}

func TestTombstones(t *testing.T) {
	codectest.KeepsTombstones(t, start[*string](t, `"string"`), new(""))
}

func TestResolvesReferencesAndEvolution(t *testing.T) {
	type sale struct{ Price struct{ Cents int64 } }
	c := start[sale](t, `{"type":"record","name":"a.Sale","fields":[{"name":"Price","aliases":["cost"],"type":
			{"type":"record","name":"Money","fields":[{"name":"Cents","type":"long"}]}}]}`,
		sr.Schema{Schema: `{"type":"record","name":"a.Money","fields":[{"name":"Cents","type":"int"}]}`},
		sr.Schema{
			Schema:     `{"type":"record","name":"a.Sale","fields":[{"name":"gone","type":{"type":"array","items":"int"}},{"name":"cost","type":"Money"}]}`,
			References: []sr.SchemaReference{{Name: "a.Money", Subject: "s1", Version: 1}},
		})
	// The array has a block with a size and one without.
	got, err := c.Decode(t.Context(), "", registrytest.Frame(2, 1, 2, 8, 2, 8, 0, 14))
	require.NoError(t, err)
	assert.EqualValues(t, 7, got.Price.Cents)

	_, err = c.Decode(t.Context(), "", registrytest.Frame(1, 14))
	assert.ErrorContains(t, err, "schema id 1 cannot be read as a.Sale")
	assert.True(t, ack.IsPermanent(err))
}

func TestBadRecords(t *testing.T) {
	const tree = `{"type":"record","name":"T","fields":[{"name":"c","type":{"type":"array","items":"T"}}]}`
	huge := binary.AppendVarint(nil, 1<<40)
	codectest.Refuses(t, start[any](t, tree, sr.Schema{Schema: tree}), map[string][]byte{
		"empty":         registrytest.Frame(1),
		"trailing":      registrytest.Frame(1, 0, 0),
		"long array":    registrytest.Frame(1, huge...),
		"wrong size":    registrytest.Frame(1, 1, 6, 0, 0),
		"deep":          registrytest.Frame(1, bytes.Repeat([]byte{2}, 1<<20)...),
		"nested claims": registrytest.Frame(1, append(bytes.Repeat(binary.AppendVarint(nil, 1<<16), 400), make([]byte, 1<<16)...)...),
		"tiny blocks":   registrytest.Frame(1, append(bytes.Repeat([]byte{2, 0}, 1<<17), 0)...),
	})
	const nulls = `{"type":"array","items":"null"}`
	codectest.Refuses(t, start[any](t, nulls, sr.Schema{Schema: nulls}), map[string][]byte{
		"items of no size": registrytest.Frame(1, append(huge, 0)...),
	})
	const uuid = `{"type":"string","logicalType":"uuid"}`
	codectest.Refuses(t, start[[16]byte](t, uuid, sr.Schema{Schema: uuid}), map[string][]byte{
		"not a UUID":      registrytest.Frame(1, []byte("\x0csecret")...),
		"long string":     registrytest.Frame(1, huge...),
		"negative length": registrytest.Frame(1, 1),
	})
}

func TestAValueOutsideTheSchemaIsNotQuoted(t *testing.T) {
	_, err := start[order](t, orderSchema).Encode(t.Context(), "orders", order{State: "secret"})
	assert.ErrorContains(t, err, "State")
	assert.NotContains(t, err.Error(), "secret")
}

func BenchmarkCodec(b *testing.B) {
	codectest.Benchmark(b, start[order](b, orderSchema), randomOrder(rand.New(rand.NewPCG(1, 2))))
}

func TestASchemaOfBytesHasNoLengthPrefix(t *testing.T) {
	for _, schema := range []string{`"bytes"`, `{"type":"bytes"}`} {
		c := start[[]byte](t, schema)
		for _, value := range []string{"", "tea", strings.Repeat("x", 200)} {
			data, err := c.Encode(t.Context(), "blobs", []byte(value))
			require.NoError(t, err)
			assert.Equal(t, registrytest.Frame(1, []byte(value)...), data)
			got, err := c.Decode(t.Context(), "blobs", registrytest.Frame(1, []byte(value)...))
			require.NoError(t, err)
			assert.Equal(t, value, string(got))
		}
	}
}

func FuzzDecode(f *testing.F) {
	c := start[order](f, orderSchema)
	data, err := c.Encode(f.Context(), codectest.Topic, order{State: "NEW", Tags: map[string]string{"a": "b"}, Parts: []order{{State: "SENT"}}})
	require.NoError(f, err)
	codectest.Fuzz(f, c, data[:5], data[5:])
}

// The reader drops every field but one, so the decoder skips what the check has walked.
func FuzzSkippedFields(f *testing.F) {
	c := start[struct{ ID int64 }](f, `{"type":"record","name":"shop.Order","fields":[{"name":"ID","type":"long"}]}`, sr.Schema{Schema: orderSchema})
	codectest.Fuzz(f, c, registrytest.Frame(1), make([]byte, 21))
}

func TestANullValueIsANilPointer(t *testing.T) {
	const optional = `["null","string"]`
	value, err := start[*string](t, optional, sr.Schema{Schema: optional}).Decode(t.Context(), "", registrytest.Frame(1, 0))
	require.NoError(t, err)
	assert.Nil(t, value)
}
