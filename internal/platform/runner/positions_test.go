package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/kafkatest"
)

// pauseAfter runs a pipeline over some records, pauses it, and returns its group.
func (f *fixture) pauseAfter(values ...string) (group string) {
	f.start()
	f.create(f.definition(false, "TO_LONG"))
	f.deploy(1)
	f.send(values...)
	require.Len(f, f.outputs(), len(values))
	f.do(200, "POST", "/pause", "")
	deployments, err := f.catalog.Deployments(f.Context())
	require.NoError(f, err)
	return deployments[f.name].Group
}

func TestAPauseOutlastsKafkasMemoryOfTheGroup(t *testing.T) {
	eachFixture(t, func(f *fixture) {
		group := f.pauseAfter(`{"n":1}`, `{"n":2}`)
		require.NoError(f, f.cluster.DeleteGroup(f.Context(), group)) // as Kafka does after a week
		f.send(`{"n":3}`)
		f.do(200, "POST", "/resume", "")
		assert.ElementsMatch(f, []string{`{"m":1}`, `{"m":2}`, `{"m":3}`}, kafkatest.Values(f.outputs()))

		f.do(204, "DELETE", "", "")
		left, err := f.catalog.Positions(f.Context(), group)
		require.NoError(f, err)
		assert.Empty(f, left)
	})
}

func TestSavedOffsetsSkipNothingOfATopicThatWasCreatedAnew(t *testing.T) {
	eachFixture(t, func(f *fixture) {
		group := f.pauseAfter(`{"n":1}`)
		require.NoError(f, f.cluster.DeleteGroup(f.Context(), group))
		positions, err := f.catalog.Positions(f.Context(), group)
		require.NoError(f, err)
		require.Len(f, positions, 1)
		positions[0].TopicID = "another"
		require.NoError(f, f.cluster.Restore(f.Context(), group, positions))
		assert.Empty(f, f.kafka.Committed(group, f.in))
	})
}

func TestOnlyAFormerSourceIsAbandoned(t *testing.T) {
	eachFixture(t, func(f *fixture) {
		group, former := f.pauseAfter(`{"n":1}`), f.in
		abandoned := func(group, topic string) bool {
			is, err := f.catalog.Abandoned(f.Context(), group, topic)
			require.NoError(f, err)
			return is
		}
		assert.False(f, abandoned(group, former), "a pause keeps its place")
		f.in = f.kafka.Topic(1)
		f.do(200, "PUT", "", f.definition(false, "TO_LONG"))
		f.deploy(2)
		assert.True(f, abandoned(group, former))
		assert.False(f, abandoned(group, f.in))
		assert.False(f, abandoned("a-group-of-a-user", former))

		positions, err := f.catalog.Positions(f.Context(), group)
		require.NoError(f, err)
		require.Len(f, positions, 1)
		require.NoError(f, f.catalog.ForgetPosition(f.Context(), group, former, positions[0].Partition))
		positions, err = f.catalog.Positions(f.Context(), group)
		require.NoError(f, err)
		assert.Empty(f, positions)

		f.do(204, "DELETE", "", "")
		assert.True(f, abandoned(group, f.in))
	})
}
