package soaktest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyLastingGrowthIsAFault(t *testing.T) {
	for name, c := range map[string]struct {
		extra func(i float64) Sample // on top of a steady level, for i from 0 to 99
		want  []string
	}{
		"steady":    {extra: func(float64) Sample { return Sample{} }},
		"warm-up":   {extra: func(i float64) Sample { return Sample{min(i, 20) * mebibyte, min(i, 20), min(i, 20)} }},
		"shrinking": {extra: func(i float64) Sample { return Sample{(100 - i) * mebibyte, 100 - i, 100 - i} }},
		"sawtooth":  {extra: func(i float64) Sample { return Sample{Heap: float64(int(i)%10) * 5 * mebibyte} }},
		"late spike": {extra: func(i float64) Sample {
			return Sample{Heap: max(0, i-92) * 100 * mebibyte}
		}},
		"slight drift":   {extra: func(i float64) Sample { return Sample{i * mebibyte / 25, i / 5, i / 10} }},
		"heap leak":      {func(i float64) Sample { return Sample{Heap: i * mebibyte / 10} }, []string{"bytes of heap"}},
		"goroutine leak": {func(i float64) Sample { return Sample{Goroutines: i / 3} }, []string{"goroutines"}},
		"two leaks":      {func(i float64) Sample { return Sample{Goroutines: i, Files: i / 5} }, []string{"goroutines", "open files"}},
	} {
		t.Run(name, func(t *testing.T) {
			var taken []Sample
			for i := range 100 {
				extra := c.extra(float64(i))
				taken = append(taken, Sample{20*mebibyte + extra.Heap, 100 + extra.Goroutines, 30 + extra.Files})
			}
			var grown []string
			for _, fault := range fifths(taken).growth() {
				measure, _, _ := strings.Cut(fault, " grew")
				grown = append(grown, measure)
			}
			assert.Equal(t, c.want, grown)
		})
	}
}
