package main

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePeersBestSettingCountsAndTheWorstRatioComesLast(t *testing.T) {
	of := timed("")
	rows := rowsOf([]workload{{"w", "A <workload>", of("braid"), []comparison{
		vs("Benthos", 4, of("slow"), of("fast")),
		vs("channels", atMost(2), of("bare")),
	}}}, map[measurement]sample{of("braid"): {90, 100, 500}, of("slow"): {900}, of("fast"): {300}, of("bare"): {60}})

	var out strings.Builder
	assert.Equal(t, 1, report(&out, rows))
	assert.Contains(t, out.String(), "| A <workload> | ns | 100 (90–500) | Benthos | 300 | 3.00 | **missed** 4 |")
	assert.Contains(t, out.String(), "| channels | 60 | 0.60 | 0.5 |")
	assert.True(t, strings.HasSuffix(out.String(), "Worst: w against Benthos, 3.00 for a target of 4.\n"), out.String())
	assert.NoError(t, xml.Unmarshal([]byte(chart(rows)), new(struct{})))
}

func TestACheckCannotPassByLeavingAWorkloadOut(t *testing.T) {
	t.Setenv(rabbitEnv, "")
	chosen, err := choose(options{only: "fork,rabbit*", rounds: 1})
	require.NoError(t, err)
	assert.Len(t, chosen, 1)
	_, err = choose(options{only: "fork,rabbit*", rounds: 1, check: true})
	assert.ErrorContains(t, err, rabbitEnv)
	_, err = choose(options{only: "spoon", rounds: 1})
	assert.ErrorContains(t, err, "chain, boundary")
}

func TestAFigureIsFoundByItsUnit(t *testing.T) {
	value, err := figure("BenchmarkCopy-2 \t 1\t 9 ns/op\t 391.5 cpu-ns/record\n", "cpu-ns/record")
	require.NoError(t, err)
	assert.InDelta(t, 391.5, value, 0)
	_, err = figure("--- SKIP", "ns/op")
	assert.Error(t, err)
}
