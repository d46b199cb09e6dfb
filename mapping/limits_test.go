package mapping_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/mapping"
)

// numbered repeats a text, with a number in the place of each #.
func numbered(text string, n int) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return all.String()
}

func TestAliasesAreBounded(t *testing.T) {
	for text, want := range map[string]string{
		doubling("[*a%d, *a%[1]d]", 60):                                  "larger than 1 MiB",
		doubling("{<<: *a%d, <<: *a%[1]d}", 60):                          "larger than 1 MiB",
		"name: &a " + strings.Repeat("x", 600_000) + "\ndescription: *a": "larger than 1 MiB",
		"a: &a [*a]":     "deeper than 128",
		"a: &a {<<: *a}": "deeper than 128",
	} {
		_, err := mapping.ParseDefinition([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestAPayloadCannotBeMultipliedWithoutEnd(t *testing.T) {
	long := `{"l":[` + strings.Repeat("1,", 50_000) + `1],"o":{"a":"` + strings.Repeat("0", 1<<20) + `"}}`
	for spec, want := range map[string]string{
		numbered("o.a>x#; ", 70):          "larger than 64 MiB",
		"l[*]>x[*].l; o>x[*].o>TO_LONG":   "larger than 64 MiB",
		numbered("l[*].k#>x[*].k#; ", 99): "more than 4 million values",
	} {
		_, err := compile(t, strings.TrimSuffix(spec, "; ")).Append(nil, []byte(long))
		assert.ErrorContains(t, err, want, spec)
	}
}

func TestMemoryIsLinear(t *testing.T) {
	const one = "fieldMappings: [{sourceField: a, destinationField: b, "
	for name, input := range map[string]func(n int) (definition, payload string){
		"keys": func(n int) (string, string) { return one + "defaultValue: {" + numbered("k#: , ", n) + "}}]", "{}" },
		"block keys": func(n int) (string, string) {
			return "fieldMappings:\n- destinationField: b\n  defaultValue:\n" + numbered("    k#:\n", n), "{}"
		},
		"aliases": func(n int) (string, string) {
			return one + "defaultValue: [&a {a: 1}" + strings.Repeat(", *a, {<<: *a}", n) + "]}]", "{}"
		},
		"mappings": func(n int) (string, string) {
			return "fieldMappings:\n" + numbered("- {sourceField: a.b.k#, destinationField: k#, conversion: MASK}\n", n/3), "{}"
		},
		"elements": func(n int) (string, string) {
			return `fieldMappings: [{sourceField: "a[*].x", destinationField: "b[*].y", conversion: MASK}, {sourceField: a, destinationField: c}]`,
				`{"a":[` + strings.Repeat(`{"x":"secret"},`, n) + "1]}"
		},
		"members": func(n int) (string, string) {
			return one + "conversion: FLATTEN}]", `{"a":{` + numbered(`"k#":1,`, n) + `"z":1}}`
		},
	} {
		allocated := func(n int) float64 {
			definition, payload := input(n)
			var before, after runtime.MemStats
			runtime.GC() // Twice empties the pools.
			runtime.GC()
			runtime.ReadMemStats(&before)
			d, err := mapping.ParseDefinition([]byte(definition))
			require.NoError(t, err, name)
			m, err := mapping.Compile(d.FieldMappings)
			require.NoError(t, err, name)
			_, err = m.Append(nil, []byte(payload))
			require.NoError(t, err, name)
			runtime.ReadMemStats(&after)
			return float64(after.TotalAlloc - before.TotalAlloc)
		}
		ratio := allocated(3000) / allocated(300)
		t.Logf("%s: %.1fx", name, ratio)
		assert.Less(t, ratio, 20.0, "%s: ten times the input, with room for the steps in which slices grow", name)
	}
}
