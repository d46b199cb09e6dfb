package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/braid-go/braid/internal/faults/client"
	"github.com/braid-go/braid/internal/faults/worker"
)

// hit is the state of a run at the moment of a fault, in inputs.
type hit struct {
	kind     kind
	role     worker.Role
	complete int // at the destination
	inFlight int // confirmed at the source, and not yet at the destination
}

// report is what a run has done and found.
type report struct {
	client.Findings
	hits []hit
}

// String needs at least one hit.
func (r report) String() string {
	var moved, inFlight []int
	counts, kills := map[kind]int{}, map[worker.Role]int{}
	complete := 0
	for _, h := range r.hits {
		counts[h.kind]++
		if h.kind == killWorker {
			kills[h.role]++
		}
		moved, complete = append(moved, h.complete-complete), h.complete
		inFlight = append(inFlight, h.inFlight)
	}
	text := fmt.Sprintf(`  faults:                %s
  moved between faults:  %s; %d before the last
  in flight at a fault:  %s
  messages complete:     %d
  outputs:               %d lost, %d duplicated, %d reordered, %d foreign
`, list(counts), spread(moved), complete, spread(inFlight), r.Complete, r.Lost, r.Duplicated, r.Reordered, r.Foreign)
	if o := r.Outbox; o != nil {
		text += fmt.Sprintf(`  kills:                 %s
  transactions:          %d committed, %d rolled back on purpose, %d by a fault
  events committed:      %d, relayed as %d records
  events rolled back:    %d, handled %d times
`, list(kills), o.Committed.Transactions, o.Refused.Transactions, o.Interrupted.Transactions,
			o.Committed.Events, o.Relayed, o.Refused.Events+o.Interrupted.Events, r.RolledBack)
	}
	return text
}

func list[Name ~string](counts map[Name]int) string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		entries = append(entries, fmt.Sprintf("%d %s", counts[name], name))
	}
	return strings.Join(entries, ", ")
}

func spread(values []int) string {
	slices.Sort(values)
	return fmt.Sprintf("least %d, median %d, most %d", values[0], values[len(values)/2], values[len(values)-1])
}
