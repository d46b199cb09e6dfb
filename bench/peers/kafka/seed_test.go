//go:build unix

package kafka

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// seed fills the source with records of which one in ten is too old.
func (j *job) seed(size int) {
	values, now := events(size), time.Now()
	j.produceAll(func(i int, chosen bool) *kgo.Record {
		r := &kgo.Record{Timestamp: now, Value: values[i%len(values)]}
		if !chosen {
			r.Timestamp = now.Add(-2 * maxAge)
		}
		return r
	})
}

// produceAll fills the source. Record i has i as its key, the partitions take turns, and
// nine records in ten of each are to be chosen.
func (j *job) produceAll(record func(i int, chosen bool) *kgo.Record) {
	client := j.client()
	defer client.Close()
	for i := range j.records {
		r := record(i, i/partitions%10 != 0)
		r.Topic, r.Partition, r.Key = j.from, int32(i%partitions), strconv.AppendInt(nil, int64(i), 10)
		client.Produce(j.Context(), r, j.succeed)
	}
	require.NoError(j, client.Flush(j.Context()))
}

// events returns JSON text, with fixed names and random values, cut to the size.
// Their number is a prime, and so large that none repeats within a codec's window.
func events(size int) [][]byte {
	random := rand.New(rand.NewPCG(1, 2))
	states := []string{"created", "paid", "packed", "shipped", "delivered", "returned"}
	values := make([][]byte, 4099)
	for i := range values {
		var text []byte
		for len(text) < size {
			text = fmt.Appendf(text, `{"order":"%012x","customer":%d,"status":%q,"amount":%.2f,"currency":"EUR"}`,
				random.Uint64N(1<<48), random.IntN(1e6), states[random.IntN(len(states))], 500*random.Float64())
		}
		values[i] = text[:size]
	}
	return values
}
