package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/faults/check"
	"github.com/braid-go/braid/internal/faults/worker"
)

func TestAPlanFollowsItsSeed(t *testing.T) {
	first := plan(scenarios[0], 1, 100)
	assert.Equal(t, first, plan(scenarios[0], 1, 100))
	assert.NotEqual(t, first, plan(scenarios[0], 2, 100))
}

func TestAPlanHasEveryKindAndKeepsItsWorkers(t *testing.T) {
	for _, s := range scenarios {
		if s.broken {
			continue
		}
		for seed := range uint64(50) {
			for _, z := range []size{s.short, s.full} {
				kinds, brokers, workers := map[kind]bool{}, map[string]bool{}, firstWorkers
				killed := map[worker.Role]bool{}
				for _, f := range plan(s, seed, z.faults) {
					if f.kind == killWorker {
						killed[f.role] = true
					}
					kinds[f.kind] = true
					if f.broker != "" {
						brokers[f.broker] = true
					}
					workers += map[kind]int{join: 1, leave: -1}[f.kind]
					require.InDelta(t, firstWorkers, workers, 1)
				}
				for _, k := range append(s.shape().deck, killBroker, restartBroker) {
					require.Contains(t, kinds, k)
				}
				require.Len(t, killed, len(s.shape().roles))
				require.Len(t, brokers, len(s.brokers))
			}
		}
	}
}

func TestEachScenarioForbidsWhatItPromises(t *testing.T) {
	results := map[string]check.Result{
		"clean": {}, "lost": {Lost: 1}, "reordered": {Reordered: 1}, "duplicated": {Duplicated: 1}, "foreign": {Foreign: 1},
		"rolled back": {RolledBack: 1},
	}
	passes := map[string][]string{}
	for _, s := range scenarios {
		for name, result := range results {
			if s.judge(result) == nil {
				passes[string(s.route)] = append(passes[string(s.route)], name)
			}
		}
	}
	assert.ElementsMatch(t, []string{"clean", "duplicated"}, passes["kafka"])
	assert.ElementsMatch(t, []string{"clean"}, passes["kafka-exactly-once"])
	assert.ElementsMatch(t, []string{"clean", "duplicated", "reordered"}, passes["rabbitmq"])
	assert.ElementsMatch(t, []string{"clean", "duplicated", "reordered"}, passes["bridge"])
	assert.ElementsMatch(t, []string{"clean", "duplicated"}, passes["outbox"])
	assert.ElementsMatch(t, []string{"lost"}, passes["commit-early"])
}

func TestParse(t *testing.T) {
	o, err := parse([]string{"--short"})
	require.NoError(t, err)
	assert.Len(t, o.runs, len(scenarios))
	assert.Equal(t, 5*time.Minute, o.limit)

	o, err = parse([]string{"bridge", "--seed=7", "--faults=5", "--limit=1m"})
	require.NoError(t, err)
	require.Len(t, o.runs, 1)
	assert.Equal(t, size{100_000, 5}, o.runs[0].size)
	assert.EqualValues(t, 7, o.runs[0].seed)
	assert.Equal(t, time.Minute, o.limit)

	for arg, want := range map[string]string{"kafak": "choose from kafka,", "--faults=-1": "at least one fault", "--messages=5": "for each"} {
		_, err := parse([]string{arg})
		assert.ErrorContains(t, err, want)
	}
}
