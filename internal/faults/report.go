package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/braid-go/braid/internal/faults/check"
)

// hit is the state of a run at the moment of a fault, in inputs.
type hit struct {
	kind     kind
	complete int // at the destination
	inFlight int // confirmed at the source, and not yet at the destination
}

// report is what a run has done and found.
type report struct {
	check.Result
	hits []hit
}

// String needs at least one hit.
func (r report) String() string {
	var moved, inFlight []int
	counts := map[kind]int{}
	complete := 0
	for _, h := range r.hits {
		counts[h.kind]++
		moved, complete = append(moved, h.complete-complete), h.complete
		inFlight = append(inFlight, h.inFlight)
	}
	var kinds []string
	for _, k := range slices.Sorted(maps.Keys(counts)) {
		kinds = append(kinds, fmt.Sprintf("%d %s", counts[k], k))
	}
	return fmt.Sprintf(`  faults:                %s
  moved between faults:  %s; %d before the last
  in flight at a fault:  %s
  messages complete:     %d
  outputs:               %d lost, %d duplicated, %d reordered, %d foreign
`, strings.Join(kinds, ", "), spread(moved), complete, spread(inFlight), r.Complete, r.Lost, r.Duplicated, r.Reordered, r.Foreign)
}

func spread(values []int) string {
	slices.Sort(values)
	return fmt.Sprintf("least %d, median %d, most %d", values[0], values[len(values)/2], values[len(values)-1])
}
