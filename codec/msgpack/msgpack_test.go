package msgpack_test

import (
	"bytes"
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"strings"
	"sync"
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

type base struct{ ID int }

func TestNoPartOfAValueIsLeftOut(t *testing.T) {
	type (
		promoted struct {
			base
			Note string
		}
		stamped struct {
			time.Time
			Note string
		}
		accented struct{ Étage int }
	)
	refused := func(_ []byte, err error) { t.Helper(); assert.ErrorContains(t, err, "cannot write") }
	refused(msgpack.New[promoted]().Encode(t.Context(), "", promoted{base: base{7}}))
	refused(msgpack.New[stamped]().Encode(t.Context(), "", stamped{Time: time.Unix(7, 0)}))
	refused(msgpack.New[accented]().Encode(t.Context(), "", accented{7}))
	refused(msgpack.New[map[netip.Addr]int]().Encode(t.Context(), "", map[netip.Addr]int{netip.IPv6Loopback(): 7}))
	refused(msgpack.New[map[string]any]().Encode(t.Context(), "", map[string]any{"totals": []any{big.NewInt(7)}}))

	_, err := msgpack.New[promoted]().Decode(t.Context(), "", []byte("\x81\xa2ID\x07"))
	assert.ErrorContains(t, err, "cannot read")

	type fine struct {
		base       `msgpack:"-"`
		sync.Mutex `msgpack:"-"`
		Extra      any
	}
	_, err = msgpack.New[*fine]().Encode(t.Context(), "", &fine{Extra: []any{time.Unix(7, 0), nil, base{7}}})
	assert.NoError(t, err)
}

func TestNilDoesNotBecomeATombstone(t *testing.T) {
	c := msgpack.New[*base]()
	value, err := c.Decode(t.Context(), "", []byte{0xc0})
	require.NoError(t, err)
	assert.Equal(t, &base{}, value)
}

func TestAFractionIsNotCutToAnInteger(t *testing.T) {
	type line struct {
		Count int
		Price float64
	}
	read := func(count any) (line, error) {
		data, err := msgpack.New[any]().Encode(t.Context(), "", map[string]any{"Count": count, "Price": 0.25})
		require.NoError(t, err)
		return msgpack.New[line]().Decode(t.Context(), "", data)
	}
	for _, count := range []any{1.5, float32(-0.5)} {
		_, err := read(count)
		assert.ErrorContains(t, err, "does not fit")
	}
	got, err := read(2.0)
	require.NoError(t, err)
	assert.Equal(t, line{2, 0.25}, got)
}

func FuzzUntyped(f *testing.F) {
	codectest.Fuzz(f, msgpack.New[any](), nil, []byte("\x82\xa1a\x92\x01\xc0\xa1b\xd6\xff\x00\x00\x00\x01"), []byte{0xdd, 0xff, 0xff, 0xff, 0xff})
}

func FuzzTyped(f *testing.F) {
	c := msgpack.New[order]()
	data, err := c.Encode(f.Context(), "", order{Price: 0.5, Tags: map[string]int32{"a": 1}, Parts: []order{{}}})
	require.NoError(f, err)
	codectest.Fuzz(f, c, nil, data)
}

func TestAFractionIsFoundWhereverAnIntegerIs(t *testing.T) {
	type (
		Inner struct{ Deep int8 }
		tree  []tree
		whole struct {
			Inner
			Tagged  *int `msgpack:"n,omitempty"`
			List    [][]int
			Values  map[string]int
			Keys    map[int]string
			Structs map[string][]Inner
			Tree    tree
		}
		object = map[string]any
	)
	for _, number := range []float64{1, 1.5} {
		check := func(value any, decode func([]byte) error) {
			data, err := msgpack.New[any]().Encode(t.Context(), "", value)
			require.NoError(t, err)
			assert.Equal(t, number == 1, decode(data) == nil, "%v", value)
		}
		for _, value := range []object{
			{"Deep": number}, {"n": number}, {"List": [][]any{{1, number}}}, {"Values": object{"a": number}},
			{"Keys": map[float64]string{number: "a"}}, {"Structs": object{"a": []object{{"Deep": number}}}},
		} {
			check(value, decoder[whole](t))
		}
		check(number, decoder[int](t))
		check(object{"a": []any{number}}, decoder[map[string][]int](t))
	}
}

func decoder[T any](t *testing.T) func([]byte) error {
	c := msgpack.New[T]()
	return func(data []byte) error {
		_, err := c.Decode(t.Context(), "", data)
		return err
	}
}

func TestAFractionInAFloatFieldCostsNothing(t *testing.T) {
	decode := decoder[order](t)
	allocations := func(price float64) float64 {
		data, err := msgpack.New[order]().Encode(t.Context(), "", order{Price: price, Tags: map[string]int32{"a": 1}, Parts: []order{{Price: price}}})
		require.NoError(t, err)
		return testing.AllocsPerRun(10, func() { require.NoError(t, decode(data)) })
	}
	assert.LessOrEqual(t, allocations(1.5), allocations(1))
}

func TestTextDoesNotFitAList(t *testing.T) {
	for _, data := range []string{"\xa1a", "\xc4\x01a"} {
		assert.ErrorContains(t, decoder[[]string](t)([]byte(data)), "does not fit")
		assert.ErrorContains(t, decoder[[2]int](t)([]byte(data)), "does not fit")
	}
}
