package main

import (
	"context"
	"errors"
	"log"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/examples/internal/demo"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/pipeline"
)

func assertRuns(t *testing.T, brokers ...string) {
	var printed strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&printed)
	require.NoError(t, demo.Run(t.Context(), strings.Join(brokers, ","), run, topics...))

	assert.Equal(t, 3, strings.Count(printed.String(), "stage1"))
	for _, want := range []string{
		`stage1 +payload 123-value1`, `stage2 +message 124-value2 has key key2`, `stage3 +event 125 came from source_topic\[0\]@\d`,
		`Read 6 outputs`, `target_topic +key1 +123-value1`, `target_topic-child +key3 +125-value3`,
		`task 125 running: +not committed`, `task 125 done: +committed`,
	} {
		assert.Regexp(t, want, printed.String())
	}
}

func TestRunsOnItsOwn(t *testing.T) { assertRuns(t) }

func TestRunsTwiceOnACluster(t *testing.T) {
	c := kafkatest.New(t)
	t.Cleanup(func() { _, _ = c.Admin.DeleteTopics(context.Background(), topics...) })
	assertRuns(t, c.Brokers...)
	assertRuns(t, c.Brokers...)
}

func TestNothingIsCommittedUnlessAllTheWorkSucceeds(t *testing.T) {
	for name, failing := range map[string]struct {
		topic string
		task  error
	}{
		"the parent": {topic: targetTopic},
		"the child":  {topic: childTopic},
		"the task":   {task: errors.New("the service said no")},
	} {
		t.Run(name, func(t *testing.T) {
			c := kafkatest.NewFake(t, kfake.SeedTopics(1, topics...))
			c.Produce(sourceTopic, kafkatest.Records("123-value1")...)
			want := failing.task
			if failing.topic != "" {
				c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: failing.topic, Err: kerr.InvalidRecord, Count: -1})
				want = kerr.InvalidRecord
			}
			topology, err := app(c.Brokers, "group", func(context.Context, Event) error { return failing.task })
			require.NoError(t, err)
			assert.ErrorIs(t, pipeline.Run(c.Context(), topology), want)
			assert.Empty(t, c.Committed("group", sourceTopic))
		})
	}
}
