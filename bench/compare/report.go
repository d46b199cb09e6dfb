package main

import (
	"fmt"
	"html"
	"io"
	"math"
	"slices"
	"strings"
)

// sample is the figures of one measurement, one for each round.
type sample []float64

func (s sample) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s sample) String() string {
	digits := 0
	if s.median() < 10 {
		digits = 2
	}
	if len(s) == 1 {
		return fmt.Sprintf("%.*f", digits, s[0])
	}
	return fmt.Sprintf("%.*f (%.*f–%.*f)", digits, s.median(), digits, slices.Min(s), digits, slices.Max(s))
}

// row is one comparison with its figures.
type row struct {
	workload
	comparison
	own, other sample
}

// ratio is how many times better Braid is.
func (r row) ratio() float64 { return r.other.median() / r.own.median() }

func (r row) missed() bool { return r.ratio() < r.target }

func rowsOf(all []workload, samples map[measurement]sample) (rows []row) {
	for _, w := range all {
		for _, c := range w.against {
			best := sample{c.constant}
			for i, m := range c.settings {
				if i == 0 || samples[m].median() < best.median() {
					best = samples[m]
				}
			}
			rows = append(rows, row{w, c, samples[w.braid], best})
		}
	}
	return rows
}

var unitNames = map[string]string{"ns/op": "ns", "cpu-ns/record": "CPU ns", "p99-us": "p99 µs", "cpu-percent": "% CPU"}

// report prints a Markdown table, and last the ratio that is furthest from its
// target. It returns how many targets were missed.
func report(w io.Writer, rows []row) (missed int) {
	var b strings.Builder
	b.WriteString("| Workload | Unit | Braid | Against | Its figure | Ratio | Target |\n|---|---|--:|---|--:|--:|--:|\n")
	var worst *row
	for i, r := range rows {
		target := ""
		if r.target > 0 {
			if target = fmt.Sprintf("%.3g", r.target); r.missed() {
				target, missed = "**missed** "+target, missed+1
			}
			if worst == nil || r.ratio()/r.target < worst.ratio()/worst.target {
				worst = &rows[i]
			}
		}
		fmt.Fprintf(&b, "| %s | %s | %v | %s | %v | %.2f | %s |\n", r.title, unitNames[r.braid.unit], r.own, r.peer, r.other, r.ratio(), target)
	}
	if worst != nil {
		fmt.Fprintf(&b, "\nWorst: %s against %s, %.2f for a target of %.3g.\n", worst.name, worst.peer, worst.ratio(), worst.target)
	}
	_, _ = io.WriteString(w, b.String()) // there is nowhere else to say it
	return missed
}

// chart draws the ratios to other programs as bars on a logarithmic scale, in SVG.
func chart(rows []row) string {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return r.target == 0 || !slices.Contains([]string{"Benthos", "Watermill", "Kafka Streams", "channels", "hand-written loop"}, r.peer)
	})
	const top, step, level, doubling = 44, 22, 560.0, 56.0
	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="900" height="%d" font-family="sans-serif" font-size="12">`+"\n", top+step*len(rows)+12)
	b.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	b.WriteString(`<text x="12" y="22" font-size="14" font-weight="bold">How many times better Braid is (logarithmic; the line is level)</text>` + "\n")
	for i, r := range rows {
		y, length, colour := top+step*i, doubling*math.Log2(r.ratio()), "#2a7f62"
		if length < 0 {
			colour = "#b5651d"
		}
		label := html.EscapeString(strings.ReplaceAll(r.title, "`", "") + ": " + r.peer)
		fmt.Fprintf(&b, `<text x="12" y="%d">%s</text><rect x="%.0f" y="%d" width="%.0f" height="14" fill="%s"/><text x="%.0f" y="%d">%.2f</text>`+"\n",
			y+11, label, level+min(length, 0), y, math.Abs(length), colour, level+max(length, 0)+6, y+11, r.ratio())
	}
	fmt.Fprintf(&b, `<path d="M%.0f %d v%d" stroke="#444"/>`+"\n</svg>\n", level, top-4, step*len(rows))
	return b.String()
}
