package soaktest

import (
	"fmt"
	"slices"
	"strings"
)

const (
	mebibyte = 1 << 20
	// tolerance is the share by which a measure may grow, on top of its slack.
	tolerance = 0.1
)

// Sample is what a process holds at one moment.
type Sample struct {
	// Heap is the live heap, in bytes.
	Heap float64
	// Goroutines is how many exist, and Files how many descriptors are open.
	Goroutines, Files float64
}

// String has fixed widths, so that samples line up.
func (s Sample) String() string {
	return fmt.Sprintf("%8.2f MiB of heap %5.0f goroutines %4.0f files", s.Heap/mebibyte, s.Goroutines, s.Files)
}

// measures each have a slack, which covers the noise of a small value.
var measures = []struct {
	name  string
	of    func(*Sample) *float64
	slack float64
}{
	{"bytes of heap", func(s *Sample) *float64 { return &s.Heap }, mebibyte},
	{"goroutines", func(s *Sample) *float64 { return &s.Goroutines }, 5},
	{"open files", func(s *Sample) *float64 { return &s.Files }, 5},
}

// medians has the median of each measure in each fifth of a run.
type medians [5]Sample

// fifths needs at least five samples.
func fifths(taken []Sample) (m medians) {
	for i := range m {
		part := taken[i*len(taken)/len(m) : (i+1)*len(taken)/len(m)]
		for _, measure := range measures {
			var values []float64
			for _, s := range part {
				values = append(values, *measure.of(&s))
			}
			slices.Sort(values)
			*measure.of(&m[i]) = values[len(values)/2]
		}
	}
	return m
}

// growth names each measure that has grown. The first fifth is left out, since buffers and caches fill in it.
func (m medians) growth() (faults []string) {
	for _, measure := range measures {
		second, last := *measure.of(&m[1]), *measure.of(&m[4])
		if limit := second*(1+tolerance) + measure.slack; last > limit {
			faults = append(faults, fmt.Sprintf("%s grew from %.0f in the second fifth to %.0f in the last: the limit is %.0f", measure.name, second, last, limit))
		}
	}
	return faults
}

func (m medians) String() string {
	var rows []string
	for i, s := range m {
		rows = append(rows, fmt.Sprintf("%d/5 %s", i+1, s))
	}
	return strings.Join(rows, "\n")
}
