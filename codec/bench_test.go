package codec_test

import (
	"testing"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/codec/internal/codectest"
)

func BenchmarkCodecs(b *testing.B) {
	type line struct {
		SKU      string
		Quantity int
	}
	b.Run("bytes", func(b *testing.B) { codectest.Benchmark(b, codec.Bytes(), []byte("two teas")) })
	b.Run("string", func(b *testing.B) { codectest.Benchmark(b, codec.String(), "two teas") })
	b.Run("json", func(b *testing.B) { codectest.Benchmark(b, codec.JSON[line](), line{"tea", 2}) })
}
