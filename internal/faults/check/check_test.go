package check_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/internal/faults/check"
)

const inputs = 3 * check.Keys

func output(n, branch int) string {
	return fmt.Sprintf(`{"n":%d,"branch":%d,"worker":%d}`, n, branch, branch+1)
}

func at(n, branch int) int { return n*check.Branches + branch }

func faultless() (log []string) {
	for n := range inputs {
		log = append(log, output(n, 0), output(n, 1))
	}
	return log
}

func tally(log []string) *check.Tally {
	t := check.NewTally(inputs, check.Branches)
	for _, value := range log {
		t.Add([]byte(value))
	}
	return t
}

func swapped(i, j int) []string {
	log := faultless()
	log[i], log[j] = log[j], log[i]
	return log
}

func without(i int) []string { return slices.Delete(faultless(), i, i+1) }

func TestResult(t *testing.T) {
	for name, c := range map[string]struct {
		log  []string
		want check.Result
	}{
		"faultless":            {faultless(), check.Result{Complete: inputs}},
		"empty":                {nil, check.Result{Lost: 2 * inputs}},
		"one branch lost":      {without(at(7, 1)), check.Result{Complete: inputs - 1, Lost: 1}},
		"the last output lost": {without(at(inputs-1, 1)), check.Result{Complete: inputs - 1, Lost: 1}},
		"a duplicate hides no loss": {
			append(without(at(7, 1)), output(7, 0)),
			check.Result{Complete: inputs - 1, Lost: 1, Duplicated: 1},
		},
		"a replay is in order": {
			slices.Concat(faultless()[:4000], faultless()[10:]),
			check.Result{Complete: inputs, Duplicated: 3990},
		},
		"keys overtake each other":     {swapped(at(1, 0), at(2, 0)), check.Result{Complete: inputs}},
		"branches overtake each other": {swapped(at(1, 0), at(1, 1)), check.Result{Complete: inputs}},
		"a key out of order":           {swapped(at(1, 0), at(1+check.Keys, 0)), check.Result{Complete: inputs, Reordered: 1}},
		"a replay fills a gap": {
			slices.Concat(without(at(7, 0)), faultless()),
			check.Result{Complete: inputs, Duplicated: 2*inputs - 1, Reordered: 1},
		},
		"foreign records": {
			append(faultless(), "", "{}", "null", `{"n":1}`, output(-1, 0), output(inputs, 0), output(0, 2)),
			check.Result{Complete: inputs, Foreign: 7},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := tally(c.log).Result()
			assert.Equal(t, c.want.Lost+c.want.Reordered > 0, len(got.Examples) > 0)
			got.Examples = nil
			assert.Equal(t, c.want, got)
		})
	}
}

func TestAnEventCountsOnlyFromTheTransactionThatCommittedIt(t *testing.T) {
	event := func(n int, transaction string) string {
		return fmt.Sprintf(`{"n":%d,"branch":0,"transaction":%q}`, n, transaction)
	}
	for name, c := range map[string]struct {
		log  []string
		want check.Result
	}{
		"faultless":            {[]string{event(0, "a"), event(1, "b")}, check.Result{Complete: 2, Lost: 1}},
		"duplicated":           {[]string{event(0, "a"), event(0, "a")}, check.Result{Complete: 1, Lost: 2, Duplicated: 1}},
		"before its retry":     {[]string{event(0, "x"), event(0, "a")}, check.Result{Complete: 1, Lost: 2, RolledBack: 1}},
		"in its retry's stead": {[]string{event(0, "x")}, check.Result{Lost: 3, RolledBack: 1}},
		"never committed":      {[]string{event(2, ""), event(2, "a")}, check.Result{Lost: 3, RolledBack: 2}},
		"a second branch":      {[]string{output(0, 1)}, check.Result{Lost: 3, Foreign: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			counted := check.NewTally(3, 1).Committed(map[int]string{0: "a", 1: "b"}).Blank()
			for _, value := range c.log {
				counted.Add([]byte(value))
			}
			got := counted.Result()
			got.Examples = nil
			assert.Equal(t, c.want, got)
		})
	}
}

func TestProgressPassesALoss(t *testing.T) {
	assert.Equal(t, check.Progress{Complete: inputs - 1, Passed: inputs}, tally(without(0)).Progress())
	assert.Zero(t, tally([]string{output(0, 0)}).Progress())
}

func TestWritersAreThoseSinceTheLastCall(t *testing.T) {
	counted := tally(faultless())
	assert.Equal(t, map[int]bool{1: true, 2: true}, counted.Writers())
	assert.Empty(t, counted.Writers())
}

func TestInput(t *testing.T) {
	key, value := check.Input(check.Keys + 7)
	assert.Equal(t, "7", string(key))
	assert.JSONEq(t, `{"n":1007,"key":"7"}`, string(value))
}
