package broker_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/kafkatest"
)

// owner calls the groups stale whose names begin so.
type owner struct {
	outage    error
	forgotten []string
}

func (o *owner) Stale(_ context.Context, group, _ string, _ bool) (bool, error) {
	return strings.HasPrefix(group, "stale"), o.outage
}

func (o *owner) Forget(_ context.Context, group, _ string, _ int32) error {
	o.forgotten = append(o.forgotten, group)
	return nil
}

func TestAStaleOffsetGoesWhenItAloneKeepsRecords(t *testing.T) {
	l, o := embed(t, t.TempDir()), &owner{outage: errors.New("no database")}
	l.CreateTopic("t", 1, "segment.bytes=1")
	l.send("t", "a", "b", "c", "d", "e")
	for group, at := range map[string]int64{"stale": 1, "stale-ahead": 3, "foreign": 2} {
		l.Commit(group, "t", kafkatest.Offsets{0: at})
	}
	l = l.killed()
	l.embedded.SetOwner(o)
	expire := func() string {
		require.NoError(t, l.embedded.Expire(t.Context(), 1))
		return strings.Join(l.values("t"), "")
	}
	assert.Equal(t, "bcde", expire())

	o.outage = nil
	assert.Equal(t, "cde", expire())
	assert.Equal(t, []string{"stale"}, o.forgotten)
	assert.Empty(t, l.killed().Committed("stale", "t"))
	assert.Equal(t, kafkatest.Offsets{0: 3}, l.Committed("stale-ahead", "t"))

	l.Commit("foreign", "t", kafkatest.Offsets{0: 5})
	member := l.Client(kgo.ConsumerGroup("stale-ahead"), kgo.ConsumeTopics("t"), kgo.DisableAutoCommit())
	require.NoError(t, member.PollFetches(t.Context()).Err())
	assert.Equal(t, "de", expire(), "a group that subscribes is never stale")
}
