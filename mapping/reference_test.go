package mapping_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The reference works on trees: it hides first, and then looks paths up in what is left.

type gone struct{}

func hide(v any, path []any, how func(any) any) any {
	if len(path) == 0 {
		return how(v)
	}
	switch v := v.(type) {
	case map[string]any:
		for key := range v {
			if path[0] == key {
				v[key] = hide(v[key], path[1:], how)
			}
		}
	case []any:
		for i := range v {
			if path[0] == i || path[0] == "*" {
				v[i] = hide(v[i], path[1:], how)
			}
		}
	}
	return v
}

func lookUp(v any, path []any) any {
	if len(path) == 0 {
		return v
	}
	switch v := v.(type) {
	case map[string]any:
		if child, ok := v[fmt.Sprint(path[0])]; ok {
			return lookUp(child, path[1:])
		}
	case []any:
		if i, ok := path[0].(int); ok && i < len(v) {
			return lookUp(v[i], path[1:])
		}
		if path[0] == "*" {
			all := []any{}
			for _, element := range v {
				all = append(all, lookUp(element, path[1:]))
			}
			return all
		}
	}
	return gone{}
}

// sweep removes what is gone, and empty arrays, which an exclusion may or may not leave.
func sweep(v any) any {
	switch v := v.(type) {
	case map[string]any:
		for key := range v {
			if v[key] = sweep(v[key]); v[key] == (gone{}) {
				delete(v, key)
			}
		}
	case []any:
		for i := range v {
			v[i] = sweep(v[i])
		}
		if v = slices.DeleteFunc(v, func(e any) bool { return e == gone{} }); len(v) > 0 {
			return v
		}
		return gone{}
	}
	return v
}

func randomJSON(r *rand.Rand, depth int) string {
	if depth == 0 || r.IntN(6) == 0 {
		return []string{`null`, `""`, `0`, `false`, `-1.5e2`, `"é\"]}"`, `"text"`}[r.IntN(7)]
	}
	object, parts := r.IntN(3) > 0, make([]string, r.IntN(5))
	for i := range parts {
		if parts[i] = randomJSON(r, depth-1); object {
			parts[i] = []string{`"a":`, `"b" : `, `"\u0061":`, `"c.d":`}[r.IntN(4)] + parts[i]
		}
	}
	if object {
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "[ " + strings.Join(parts, ",\n") + "]"
}

func randomPath(r *rand.Rand) (steps []any, text string) {
	for range 1 + r.IntN(3) {
		i := r.IntN(7)
		steps = append(steps, []any{"a", "a", "b", "c.d", "*", 0, 1}[i])
		text += []string{".a", ".a", ".b", `["c.d"]`, "[*]", "[0]", "[1]"}[i]
	}
	return steps, strings.TrimPrefix(text, ".")
}

func TestAgainstReference(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		payload := randomJSON(r, 4)
		var tree, got any
		require.NoError(t, json.Unmarshal([]byte(payload), &tree))
		var spec []string
		for range r.IntN(3) {
			steps, text := randomPath(r)
			tree = hide(tree, steps, func(any) any { return gone{} })
			spec = append(spec, "!"+text)
		}
		want := map[string]any{}
		for i := range 1 + r.IntN(4) {
			steps, text := randomPath(r)
			copied := lookUp(tree, steps)
			want[fmt.Sprint("f", i)] = clone(copied)
			spec = append(spec, fmt.Sprint(text, ">f", i))
		}
		out, err := compile(t, strings.Join(spec, "; ")).Append(nil, []byte(payload))
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(out, &got))
		require.Equal(t, sweep(want), sweep(got), "%q on %s", spec, payload)
	}
}

func clone(v any) any {
	switch v := v.(type) {
	case map[string]any:
		copied := map[string]any{}
		for key := range v {
			copied[key] = clone(v[key])
		}
		return copied
	case []any:
		copied := make([]any, len(v))
		for i := range v {
			copied[i] = clone(v[i])
		}
		return copied
	}
	return v
}
