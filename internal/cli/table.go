package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/braid-go/braid/internal/platform/web"
)

// maxBrief is the most characters of a long text that a list shows.
const maxBrief = 80

// print writes an answer for people, or as JSON if that is asked for or render is nil.
func (a answer[T]) print(c *call, render func(*table, T)) error {
	if c.json || render == nil {
		return printJSON(c.out, a.raw)
	}
	t := &table{tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)}
	render(t, a.value)
	return t.w.Flush()
}

// printJSON changes only the spacing and the escapes, so every value stays as it is.
func printJSON(w io.Writer, raw []byte) error {
	var indented, out bytes.Buffer
	if len(raw) > 0 {
		if err := json.Indent(&indented, bytes.TrimSpace(raw), "", "  "); err != nil {
			return err
		}
	}
	for line := range strings.Lines(indented.String()) {
		out.WriteString(safe(strings.TrimSuffix(line, "\n")) + "\n")
	}
	_, err := out.WriteTo(w)
	return err
}

// table aligns rows. Everything that it prints is safe for a terminal.
type table struct{ w *tabwriter.Writer }

func (t *table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if at, ok := cell.(time.Time); ok {
			cell = at.UTC().Format(time.RFC3339)
		}
		texts[i] = safe(fmt.Sprint(cell))
	}
	fmt.Fprintln(t.w, strings.TrimRight(strings.Join(texts, "\t"), "\t"))
}

func (t *table) line(format string, args ...any) { t.row(fmt.Sprintf(format, args...)) }

// pageFooter says how to see the rest of a list.
func pageFooter[T any](t *table, p web.Page[T]) {
	if p.Number+1 < p.TotalPages {
		t.line("%d of %d: --page %d has the next.", len(p.Content), p.TotalElements, p.Number+1)
	}
}

// safe writes the characters that could steer a terminal, or hide text, as JSON escapes.
func safe(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

func brief(text []byte) string {
	if runes := bytes.Runes(text); len(runes) > maxBrief {
		return string(runes[:maxBrief-1]) + "…"
	}
	return string(text)
}
