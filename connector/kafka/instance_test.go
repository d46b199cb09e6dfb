package kafka_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/pipeline"
)

func TestEveryInstanceGetsEveryRecordFromItsStart(t *testing.T) {
	f := setUp(t, 2)
	f.Produce(f.topic, kafkatest.Records("old")...)
	config := f.sourceConfig()
	config.EveryInstance = true
	assert.True(t, kafka.NewSource(config).Info().EveryInstance)
	source := read(config)
	var got [2]rig.Seen
	instances := []*pipeline.Pipeline{f.Join(source, consume(got[0].Add)), f.Join(source, consume(got[1].Add))}

	f.Produce(f.topic, kafkatest.Numbered(10, 2)...)
	for i, p := range instances {
		rig.Eventually(t, func() bool { return len(got[i].Values()) >= 10 })
		require.NoError(t, f.Stop(p))
		assert.ElementsMatch(t, rig.Numbers(0, 10), got[i].Values())
	}
	groups, err := f.Admin.ListGroups(f.Context())
	require.NoError(t, err)
	for name := range groups {
		assert.NotContains(t, name, f.group)
	}
}

func TestEveryInstanceReadsALaterTopicFromItsBeginning(t *testing.T) {
	f := setUp(t, 1)
	config := f.sourceConfig(kgo.MetadataMaxAge(time.Second))
	config.Topics, config.Pattern, config.EveryInstance = nil, "^"+f.topic, true
	var got rig.Seen
	f.Join(read(config), consume(got.Add))

	f.CreateTopic(f.topic+"-later", 1)
	f.Produce(f.topic+"-later", kafkatest.Records("first")...)
	rig.Eventually(t, func() bool { return len(got.Values()) == 1 })
}

func TestEveryInstanceRefusesWhatNeedsALastingGroup(t *testing.T) {
	err := kafka.NewSource(kafka.SourceConfig{EveryInstance: true, ExactlyOnce: true, UntilCaughtUp: true}).Info().Err
	assert.ErrorContains(t, err, "EveryInstance is set as well as ExactlyOnce")
	assert.ErrorContains(t, err, "EveryInstance is set as well as UntilCaughtUp")
}
