package kafka

import (
	"errors"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	decompressor  = kgo.DefaultDecompressor()
	errOverBudget = errors.New("the fetch buffer is full")
)

// budget bounds what the client decompresses between two polls. The client's own
// limits count compressed bytes, which can be a ten-thousandth of the rest.
//
// It refuses to decompress beyond its limit, and the client fetches those batches
// again after a pause. To make that rare, it also fits the size of fetches to
// how well the records compress.
type budget struct {
	limit   int64
	in, out atomic.Int64 // compressed and decompressed bytes since the last poll

	fetchBytes, maxFetchBytes int64
	partitionBytes            int32
}

// Decompress implements [kgo.Decompressor].
func (b *budget) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if b.out.Load() >= b.limit {
		return nil, errOverBudget
	}
	dst, err := decompressor.Decompress(src, codec)
	b.in.Add(int64(len(src)))
	b.out.Add(int64(len(dst)))
	return dst, err
}

// start takes the client's configured fetch sizes as the most to ask for.
func (b *budget) start(client *kgo.Client) {
	fetchBytes, _ := client.OptValue(kgo.FetchMaxBytes).(int32)
	b.partitionBytes, _ = client.OptValue(kgo.FetchMaxPartitionBytes).(int32)
	b.maxFetchBytes = int64(fetchBytes)
	b.resize(client, b.limit/32)
}

// renew is called after each poll. It aims the next fetches at half the limit.
func (b *budget) renew(client *kgo.Client) {
	switch in, out := b.in.Swap(0), b.out.Swap(0); {
	case out > b.limit/2:
		b.resize(client, min(b.fetchBytes, in)*(b.limit/2)/out)
	case out < b.limit/4:
		b.resize(client, 2*b.fetchBytes)
	}
}

func (b *budget) resize(client *kgo.Client, fetchBytes int64) {
	b.fetchBytes = min(max(fetchBytes, 1), b.maxFetchBytes)
	client.UpdateFetchMaxBytes(int32(b.fetchBytes), b.partitionBytes)
}
