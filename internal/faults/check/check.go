// Package check counts the messages that a run has lost, duplicated or reordered.
// It uses no part of Braid, so that a fault there cannot hide itself.
//
// The input is the numbers from 0 up, dealt to [Keys] keys in turn. The
// destination should hold one copy of each from each branch. An input that is an
// event counts only if it comes from the transaction that committed it.
package check

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"
)

const (
	// Keys is the number of keys.
	Keys = 1000
	// Branches is the number of outputs that each input of a fork has, and the most that any has.
	Branches = 2
)

// Input returns the key and the value of input n.
func Input(n int) (key, value []byte) {
	key = strconv.AppendInt(nil, int64(n%Keys), 10)
	return key, fmt.Appendf(nil, `{"n":%d,"key":"%s"}`, n, key)
}

// Result is what a destination holds. All but Complete count outputs.
type Result struct {
	// Complete counts the inputs that have arrived through every branch.
	Complete int
	// Lost counts the outputs that are missing.
	Lost int
	// Duplicated counts the copies beyond the first.
	Duplicated int
	// Reordered counts the first copies that came after a later message of the same
	// key and branch.
	Reordered int
	// Foreign counts the records that are the output of no input.
	Foreign int
	// RolledBack counts the outputs of events whose transaction did not commit.
	RolledBack int
	// Examples describe the first few outputs that were lost, reordered or rolled back.
	Examples []string
}

// Progress is how far a run has come, in inputs.
type Progress struct {
	// Complete is as in [Result].
	Complete int
	// Passed counts the inputs up to the latest that has arrived of each key, through
	// every branch. Unlike Complete, a loss does not hold it back.
	Passed int
}

const maxExamples = 5

// Tally takes the records of a destination, in order. It is safe for concurrent use.
type Tally struct {
	branches int
	commits  map[int]string // nil unless the inputs are events

	mu      sync.Mutex
	seen    [][Branches]bool
	reached [Keys][Branches]int // how many of the key's inputs lie at or before the latest seen
	writers map[int]bool
	result  Result
}

// NewTally returns a tally that expects the outputs of so many inputs from so many branches.
func NewTally(inputs, branches int) *Tally {
	return &Tally{
		branches: branches,
		seen:     make([][Branches]bool, inputs),
		writers:  map[int]bool{},
		result:   Result{Lost: inputs * branches},
	}
}

// Blank returns an empty tally that expects what t does.
func (t *Tally) Blank() *Tally { return t.Committed(t.commits) }

// Committed is like [Tally.Blank] for inputs that are events. It takes the
// transaction that committed each, as the database has it.
func (t *Tally) Committed(commits map[int]string) *Tally {
	blank := NewTally(len(t.seen), t.branches)
	blank.commits = commits
	return blank
}

// Add counts a record by its value.
func (t *Tally) Add(value []byte) {
	out := struct {
		N, Branch, Worker int
		Transaction       string
	}{N: -1, Branch: -1}
	err := json.Unmarshal(value, &out)

	t.mu.Lock()
	defer t.mu.Unlock()
	r := &t.result
	if err != nil || out.N < 0 || out.N >= len(t.seen) || out.Branch < 0 || out.Branch >= t.branches {
		r.Foreign++
		return
	}
	t.writers[out.Worker] = true
	if committed, ok := t.commits[out.N]; t.commits != nil && (!ok || committed != out.Transaction) {
		r.RolledBack++
		t.example("message %d of transaction %s was rolled back", out.N, out.Transaction)
		return
	}
	seen := &t.seen[out.N]
	if seen[out.Branch] {
		r.Duplicated++
		return
	}
	seen[out.Branch] = true
	r.Lost--
	if !slices.Contains(seen[:t.branches], false) {
		r.Complete++
	}
	reached := &t.reached[out.N%Keys][out.Branch]
	if place := out.N/Keys + 1; place > *reached {
		*reached = place
	} else {
		r.Reordered++
		t.example("message %d of branch %d came late, from worker %d", out.N, out.Branch, out.Worker)
	}
}

func (t *Tally) example(format string, args ...any) {
	if len(t.result.Examples) < maxExamples {
		t.result.Examples = append(t.result.Examples, fmt.Sprintf(format, args...))
	}
}

// Progress returns how far the run has come.
func (t *Tally) Progress() Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := Progress{Complete: t.result.Complete}
	for _, reached := range &t.reached {
		p.Passed += slices.Min(reached[:t.branches])
	}
	return p
}

// Writers returns the workers whose outputs have arrived since the last call.
func (t *Tally) Writers() map[int]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	writers := t.writers
	t.writers = map[int]bool{}
	return writers
}

// Result returns the counts, in which whatever has not arrived is lost.
func (t *Tally) Result() Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.result
	var lost []string
	for n := 0; n < len(t.seen) && len(lost) < maxExamples; n++ {
		for branch, seen := range t.seen[n][:t.branches] {
			if !seen {
				lost = append(lost, fmt.Sprintf("message %d of branch %d is missing", n, branch))
			}
		}
	}
	r.Examples = append(lost, r.Examples...)
	return r
}
