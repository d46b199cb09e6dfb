// Package codectest has the checks that every codec's tests share.
package codectest

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Topic is the topic that the checks use.
const Topic = "orders"

// Text returns a short random string, which may be empty.
func Text(r *rand.Rand) string {
	alphabet := []rune("abcXYZ 09\"é世🙂")
	text := make([]rune, r.IntN(40))
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

// RoundTrips checks that generated values come back equal, and that decoding a
// damaged record does not panic.
func RoundTrips[T any](t *testing.T, c codec.Codec[T], generate func(*rand.Rand) T, equal func(a, b T) bool) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		want := generate(r)
		data, err := c.Encode(t.Context(), Topic, want)
		require.NoError(t, err)
		got, err := c.Decode(t.Context(), Topic, data)
		require.NoError(t, err)
		require.True(t, equal(want, got), "value %d: wrote %v, read %v", i, want, got)

		if len(data) > 0 {
			data[r.IntN(len(data))] = byte(r.Uint32())
			_, err = c.Decode(t.Context(), Topic, data)
			require.False(t, ack.IsUnavailable(err), "value %d: %v", i, err)
		}
	}
}

// KeepsTombstones checks that the zero T, a nil pointer, is written as null, and
// that a null and the given value stay apart through a pipeline.
func KeepsTombstones[T any](t *testing.T, c codec.Codec[T], empty T) {
	t.Helper()
	data, err := c.Encode(t.Context(), Topic, *new(T))
	require.NoError(t, err)
	require.Nil(t, data)
	data, err = c.Encode(t.Context(), Topic, empty)
	require.NoError(t, err)
	require.NotNil(t, data)

	from, to, values := memory.NewTopic("in"), memory.NewTopic(Topic), topology.NewChannel[T]("values")
	from.Append(message.Record{}, message.Record{Value: data})
	from.Close()
	graph, err := topology.New(topology.Read("read", from.Source(), c, values), topology.Write("write", values, c, to.Sink()))
	require.NoError(t, err)
	require.NoError(t, pipeline.Run(t.Context(), graph))
	require.Len(t, to.Records(), 2)
	assert.Nil(t, to.Records()[0].Value)
	assert.Equal(t, data, to.Records()[1].Value)
}

// Refuses checks that each record is a bad message, and is found to be one with
// little memory and without quoting the word "secret".
func Refuses[T any](t *testing.T, c codec.Codec[T], records map[string][]byte) {
	t.Helper()
	for name, data := range records {
		_, allocated, err := decode(t, c, data)
		require.Error(t, err, name)
		assert.False(t, ack.IsUnavailable(err), name)
		assert.NotContains(t, err.Error(), "secret", name)
		assert.Less(t, allocated, uint64(1<<20), name)
	}
}

// Benchmark measures both directions on one value.
func Benchmark[T any](b *testing.B, c codec.Codec[T], value T) {
	data, err := c.Encode(b.Context(), Topic, value)
	require.NoError(b, err)
	run := func(name string, op func() error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if err := op(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("encode", func() error { _, err := c.Encode(b.Context(), Topic, value); return err })
	run("decode", func() error { _, err := c.Decode(b.Context(), Topic, data); return err })
}

// Fuzz checks that no record makes c panic, passes for an outage, or takes memory
// out of proportion to its size, and that what is read can be written. Each record
// begins with header.
func Fuzz[T any](f *testing.F, c codec.Codec[T], header []byte, bodies ...[]byte) {
	for _, body := range bodies {
		f.Add(body)
	}
	_, _ = c.Decode(f.Context(), Topic, header) // fetches the schema, if there is one
	f.Fuzz(func(t *testing.T, body []byte) {
		data := slices.Concat(header, body)
		value, allocated, err := decode(t, c, data)
		require.Less(t, allocated, uint64(1<<20+1024*len(data)))
		require.False(t, ack.IsUnavailable(err), "%v", err)
		if err == nil {
			_, err = c.Encode(t.Context(), Topic, value)
			require.NoError(t, err)
		}
	})
}

func decode[T any](t *testing.T, c codec.Codec[T], data []byte) (value T, allocated uint64, err error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	value, err = c.Decode(t.Context(), Topic, data)
	runtime.ReadMemStats(&after)
	return value, after.TotalAlloc - before.TotalAlloc, err
}
