package pipelinetest

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Result is what a run has done. Use it on the test's goroutine.
type Result struct {
	// Err is the pipeline's error: see [ExpectError].
	Err error
	// Stats is the stages' counters at the end.
	Stats pipeline.Stats

	rig *rig
}

// Outcomes returns how each input of that name ended, in the order in which they
// were given. One that a stop kept out is abandoned. Each is delivered once, so
// one that a stage returned for redelivery has failed.
func (r *Result) Outcomes(input string) []ack.Outcome {
	r.rig.t.Helper()
	return slices.Clone(r.rig.entry(input).outcomes)
}

// Committed returns how many inputs of that name were committed, and so would not
// be delivered again.
func (r *Result) Committed(input string) int {
	r.rig.t.Helper()
	e := r.rig.entry(input)
	if e.inlet != nil {
		r.rig.check(fmt.Errorf("%q is an inlet, which commits nothing: use Outcomes", input))
	}
	return e.committed
}

// Records returns what the named sink has written. An origin names the topic written to.
func (r *Result) Records(sink string) []message.Record {
	r.rig.t.Helper()
	return slices.Clone(r.rig.sink(sink).records)
}

// DeadLetter is a record in a dead-letter sink, and what its headers say.
type DeadLetter struct {
	// Record is the letter as it was written.
	Record message.Record
	// Stage is the stage that failed, Cause its error and Origin where the message came from.
	Stage, Cause, Origin string
	// Attempts is how often the stage tried.
	Attempts int
}

// DeadLetters returns what was written to all the dead-letter sinks. The letters
// of DeadLetterTo are ordinary outputs instead.
func (r *Result) DeadLetters() (letters []DeadLetter) {
	for _, x := range r.rig.letters {
		for _, record := range x.records {
			header := func(name string) string {
				value, _ := record.Headers.Get(name)
				return string(value)
			}
			attempts, _ := strconv.Atoi(header(topology.HeaderAttempts))
			letters = append(letters, DeadLetter{record, header(topology.HeaderStage), header(topology.HeaderError), header(topology.HeaderOrigin), attempts})
		}
	}
	return letters
}

// ExpectOutcomes checks the status of each of [Result.Outcomes].
func (r *Result) ExpectOutcomes(input string, want ...ack.Status) {
	r.rig.t.Helper()
	got := r.Outcomes(input)
	if !slices.EqualFunc(got, want, func(o ack.Outcome, s ack.Status) bool { return o.Status == s }) {
		r.rig.t.Errorf("pipelinetest: the outcomes of %q differ\n got: %q\nwant: %q", input, got, want)
	}
}

// ExpectCommitted checks [Result.Committed].
func (r *Result) ExpectCommitted(input string, want int) {
	r.rig.t.Helper()
	if got := r.Committed(input); got != want {
		r.rig.t.Errorf("pipelinetest: %d inputs of %q were committed, want %d; the outcomes are %q", got, input, want, r.Outcomes(input))
	}
}

// ExpectDeadLetters checks the values of [Result.DeadLetters].
func (r *Result) ExpectDeadLetters(values ...string) {
	r.rig.t.Helper()
	expect(r.rig, "the dead letters", each(r.DeadLetters(), func(l DeadLetter) string { return string(l.Record.Value) }), values)
}

// expect fails the test, with the first difference, unless the lists are deeply equal.
func expect[V any](r *rig, what string, got, want []V) {
	r.t.Helper()
	at := 0
	for at < min(len(got), len(want)) && reflect.DeepEqual(got[at], want[at]) {
		at++
	}
	if at < max(len(got), len(want)) {
		r.t.Errorf("pipelinetest: %s differ at index %d\n got %d: %s\nwant %d: %s", what, at, len(got), show(got), len(want), show(want))
	}
}

func show[V any](values []V) string {
	return "[" + strings.Join(each(values, func(v V) string {
		switch any(v).(type) {
		case string, []byte:
			return fmt.Sprintf("%q", any(v))
		}
		return fmt.Sprintf("%+v", v)
	}), ", ") + "]"
}

func each[V, W any](values []V, f func(V) W) (all []W) {
	for _, v := range values {
		all = append(all, f(v))
	}
	return all
}
