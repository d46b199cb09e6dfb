package msgpack_test

import (
	"bytes"
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/codec/internal/codectest"
	"github.com/braid-go/braid/codec/msgpack"
)

func ExampleNew() {
	type line struct {
		SKU string `msgpack:"sku"`
	}
	c := msgpack.New[line]()
	data, _ := c.Encode(context.Background(), "lines", line{SKU: "tea"})
	back, _ := c.Decode(context.Background(), "lines", data)
	fmt.Printf("%x %v\n", data, back)
	// Output: 81a3736b75a3746561 {tea}
}

type order struct {
	ID     int64
	Count  uint64
	Note   string
	Blob   []byte
	Price  float64
	Weight float32
	Paid   bool
	At     time.Time
	Tags   map[string]int32
	Parts  []order
}

func randomOrder(r *rand.Rand) order {
	o := order{
		ID: int64(r.Uint64()) >> r.IntN(64), Count: r.Uint64() >> r.IntN(64),
		Note: strings.Repeat(codectest.Text(r), r.IntN(9)), Blob: []byte("x" + codectest.Text(r)),
		Price: r.NormFloat64(), Weight: r.Float32(), Paid: r.IntN(2) == 0,
		At:   time.Unix(r.Int64N(1<<35), r.Int64N(2)*r.Int64N(1e9)).UTC(),
		Tags: map[string]int32{},
	}
	for range r.IntN(24) {
		o.Tags[codectest.Text(r)] = r.Int32()
	}
	for r.IntN(3) == 0 {
		o.Parts = append(o.Parts, randomOrder(r))
	}
	return o
}

func TestRoundTrip(t *testing.T) {
	codectest.RoundTrips(t, msgpack.New[order](), randomOrder, func(a, b order) bool { return assert.ObjectsAreEqual(a, b) })
}

func TestWideLengths(t *testing.T) {
	c := msgpack.New[[]any]()
	for _, n := range []int{16, 256, 1 << 16} {
		want := append(make([]any, n), strings.Repeat("x", n), make([]byte, n))
		data, err := c.Encode(t.Context(), "", want)
		require.NoError(t, err)
		got, err := c.Decode(t.Context(), "", data)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestTombstones(t *testing.T) { codectest.KeepsTombstones(t, msgpack.New[*string](), new("")) }

func TestBadRecords(t *testing.T) {
	codectest.Refuses(t, msgpack.New[any](), map[string][]byte{
		"empty":         {},
		"reserved":      {0xc1},
		"trailing":      {1, 2},
		"long array":    {0xdd, 0xff, 0xff, 0xff, 0xff},
		"long map":      {0xdf, 0xff, 0xff, 0xff, 0xff},
		"long string":   {0xdb, 0xff, 0xff, 0xff, 0xff},
		"long ext":      {0xc9, 0xff, 0xff, 0xff, 0xff, 1},
		"deep":          append(bytes.Repeat([]byte{0x91}, 1<<20), 0),
		"nested claims": append(bytes.Repeat([]byte{0xdc, 0xff, 0xff}, 900), make([]byte, 1<<16)...),
		"array as key":  {0x81, 0x90, 1},
	})
	codectest.Refuses(t, msgpack.New[int8](), map[string][]byte{"overflow": {0xcd, 1, 0}, "text": []byte("\xa6secret")})
}

func BenchmarkCodec(b *testing.B) {
	codectest.Benchmark(b, msgpack.New[order](), randomOrder(rand.New(rand.NewPCG(1, 2))))
}

func TestAValueThatWouldBeLostIsRefused(t *testing.T) {
	type invoice struct{ Totals []*big.Int }
	_, err := msgpack.New[invoice]().Encode(t.Context(), "", invoice{[]*big.Int{big.NewInt(7)}})
	assert.ErrorContains(t, err, "cannot write big.Int")
}
