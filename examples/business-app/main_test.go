package main

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/examples/business-app/corporate"
	"github.com/braid-go/braid/examples/internal/demo"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/pipeline"
)

// TestMain keeps the tests' spans from a collector that the developer has set up.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			_ = os.Unsetenv(name)
		}
	}
	m.Run()
}

func assertRuns(t *testing.T, brokers ...string) {
	var printed strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&printed)
	require.NoError(t, demo.Run(t.Context(), strings.Join(brokers, ","), run, topics...))

	assert.Equal(t, 3, strings.Count(printed.String(), "stage1  payload"))
	assert.Equal(t, 3, strings.Count(printed.String(), "closed: succeeded"))
	for _, want := range []string{
		`stage1 +payload 123-value1`, `stage2 +message 124-value2 has key key2`, `stage3 +event 125 came from source_topic\[0\]@\d`,
		`Read 6 outputs`, `target_topic +key1 +123-value1`, `target_topic-child +key3 +125-value3`,
		`task 125 running: +not committed`, `task 125 done: +committed`,
		`flowchart`, `stage=stage3 .*outcome=succeeded`, `(?s)task 125 running.*job 125 closed.*task 125 done`,
		`(?s)spans of the first message:.*process source_topic.*├─ .*stage1.*stage6.*send target_topic-child`,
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
			topology, err := app(c.Brokers, "group", func(context.Context, corporate.EventMetadata) error { return failing.task })
			require.NoError(t, err)
			assert.ErrorIs(t, pipeline.Run(c.Context(), corporate.Apply(topology, slog.New(slog.DiscardHandler), nil)), want)
			assert.Empty(t, c.Committed("group", sourceTopic))
		})
	}
}

func TestARecordWithNoEventIDIsRefused(t *testing.T) {
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, topics...))
	c.Produce(sourceTopic, kafkatest.Records("anonymous")...)
	topology, err := app(c.Brokers, "group", nil)
	require.NoError(t, err)
	assert.ErrorContains(t, pipeline.Run(c.Context(), corporate.Apply(topology, slog.New(slog.DiscardHandler), nil)), "event id")
}
