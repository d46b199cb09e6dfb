package topology

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// drawing is a topology as boxes and arrows. A box is known by its index, so
// that the user's names appear only in labels.
type drawing struct {
	boxes  []box
	arrows []arrow
}

type box struct {
	lines []string
	outer bool // messages enter or leave here
}

type arrow struct {
	from, to int
	lines    []string
	dashed   bool
}

func (t *Topology) drawing() drawing {
	var (
		d       drawing
		nodes   = slices.Collect(t.Nodes())
		readers = map[string][]int{}
	)
	for i, n := range nodes {
		b := box{lines: []string{n.Name(), string(n.Kind())}, outer: n.Kind() == KindInlet}
		if info, ok := n.Connector(); ok {
			b.outer = true
			if where := strings.TrimSpace(info.System + " " + info.Topic); where != "" {
				b.lines[1] += ": " + where
			}
		}
		d.boxes = append(d.boxes, b)
		for _, in := range n.Inputs() {
			readers[in.Channel] = append(readers[in.Channel], i)
		}
	}
	for from, n := range nodes {
		for _, out := range n.Outputs() {
			for _, to := range readers[out.Channel] {
				d.arrows = append(d.arrows, arrow{from, to, []string{out.Channel, typeName(out)}, out.DeadLetters})
			}
		}
	}
	return d
}

// typeName returns an edge's type as a program would spell it.
func typeName(e Edge) string {
	return strings.ReplaceAll(importPath.ReplaceAllString(e.Type.String(), ""), "[]uint8", "[]byte")
}

// importPath matches the directories that reflection puts before a type argument's package.
var importPath = regexp.MustCompile(`[\w.~-]+/`)

// label escapes the lines and joins them. A character that does not print becomes a space.
func label(lines []string, newline string, escape func(rune) string) string {
	var b strings.Builder
	for i, line := range lines {
		if i > 0 {
			b.WriteString(newline)
		}
		for _, r := range line {
			if !unicode.IsGraphic(r) {
				r = ' '
			}
			b.WriteString(escape(r))
		}
	}
	return b.String()
}

// Mermaid draws the topology as a Mermaid flowchart. A box has a stage's name, kind
// and connector; an arrow has a channel's name and type, and is dashed for dead
// letters. The same topology always gives the same text.
func (t *Topology) Mermaid() string {
	text := func(lines []string) string { return label(lines, "<br/>", escapeMermaid) }
	var b strings.Builder
	d := t.drawing()
	b.WriteString("flowchart LR\n")
	for i, box := range d.boxes {
		left, right := "[", "]"
		if box.outer {
			left, right = "([", "])"
		}
		fmt.Fprintf(&b, "  n%d%s\"%s\"%s\n", i, left, text(box.lines), right)
	}
	for _, a := range d.arrows {
		line := "-->"
		if a.dashed {
			line = "-.->"
		}
		fmt.Fprintf(&b, "  n%d %s|\"%s\"| n%d\n", a.from, line, text(a.lines), a.to)
	}
	return b.String()
}

// escapeMermaid keeps a character from being read as Mermaid, HTML, Markdown or mathematics.
func escapeMermaid(r rune) string {
	if strings.ContainsRune("\"#&<>|`%\\*$~", r) {
		return fmt.Sprintf("#%d;", r)
	}
	return string(r)
}

// Graphviz draws what [Topology.Mermaid] does, in the DOT language.
func (t *Topology) Graphviz() string {
	text := func(lines []string) string { return label(lines, `\n`, escapeGraphviz) }
	var b strings.Builder
	d := t.drawing()
	b.WriteString("digraph topology {\n  rankdir=LR;\n  node [shape=box];\n")
	for i, box := range d.boxes {
		style := ""
		if box.outer {
			style = ", style=rounded"
		}
		fmt.Fprintf(&b, "  n%d [label=\"%s\"%s];\n", i, text(box.lines), style)
	}
	for _, a := range d.arrows {
		style := ""
		if a.dashed {
			style = ", style=dashed"
		}
		fmt.Fprintf(&b, "  n%d -> n%d [label=\"%s\"%s];\n", a.from, a.to, text(a.lines), style)
	}
	b.WriteString("}\n")
	return b.String()
}

func escapeGraphviz(r rune) string {
	switch r {
	case '"', '\\':
		return `\` + string(r)
	case '&': // labels may have HTML entities
		return "&amp;"
	}
	return string(r)
}
