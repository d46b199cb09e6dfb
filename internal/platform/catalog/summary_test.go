package catalog

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/platformtest"
)

func TestSummaryAsksKafkaOnceForAllPipelines(t *testing.T) {
	t.Parallel()
	cluster, k := platformtest.Cluster(t)
	c, err := Open(t.Context(), platformtest.SQLite(t), cluster)
	require.NoError(t, err)
	const pipelines = 20
	k.CreateTopic("in", 1)
	k.Produce("in", kafkatest.Numbered(pipelines, 1)...)
	want := map[string]int64{}
	for i := range int64(pipelines) {
		d, err := parse([]byte(definition(fmt.Sprint("p", i), "in", "out")), "")
		require.NoError(t, err)
		_, err = c.create(t.Context(), d)
		require.NoError(t, err)
		_, err = c.deploy(t.Context(), d.Name, 1, "")
		require.NoError(t, err)
		e, err := c.get(t.Context(), d.Name)
		require.NoError(t, err)
		if want[d.Name] = pipelines - i; i > 0 {
			k.Commit(e.group(), "in", kafkatest.Offsets{0: i})
		}
	}
	var requests atomic.Int64
	k.Fake.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
		if r.Key() != int16(kmsg.ApiVersions) {
			requests.Add(1)
		}
		return nil, nil, false
	})
	lag, counts, err := c.Summary(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want, lag)
	assert.EqualValues(t, pipelines, counts["pipelines"])
	// Each broker gets one request for offsets and two for ends. The others find the brokers.
	assert.LessOrEqual(t, requests.Load(), int64(3*len(k.Brokers)+5))
}
