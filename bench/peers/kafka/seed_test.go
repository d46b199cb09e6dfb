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

// seed fills the source. Record i has i as its key, the partitions take turns, and
// one record in ten of each is too old.
func (j *job) seed(size int) {
	client := j.client()
	defer client.Close()
	values, now := events(size), time.Now()
	for i := range j.records {
		at := now
		if i/partitions%10 == 0 {
			at = now.Add(-2 * maxAge)
		}
		client.Produce(j.Context(), &kgo.Record{
			Topic: j.from, Partition: int32(i % partitions), Timestamp: at,
			Key: strconv.AppendInt(nil, int64(i), 10), Value: values[i%len(values)],
		}, j.succeed)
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
