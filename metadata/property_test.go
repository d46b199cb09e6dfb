package metadata_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/metadata"
)

// model is the rules of a set, on a plain map from merge key to entry.
type model map[string]any

func keyOf(v any) string {
	if k, ok := v.(metadata.MergeKeyer); ok {
		return k.MergeKey()
	}
	return fmt.Sprintf("%T", v)
}

func (m model) add(v any) {
	switch old := m[keyOf(v)].(type) {
	case nil:
		m[keyOf(v)] = v
	case metadata.Merger:
		m[keyOf(v)] = old.Merge(v)
	}
}

// inherit adds what the parent passes on.
func (m model) inherit(parent model) {
	for _, v := range parent {
		if i, ok := v.(metadata.Inheritor); ok {
			v = i.Inherit()
		}
		if v != nil {
			m.add(v)
		}
	}
}

// distinct drops repeated offsets, since a join may count a source message once.
func distinct(v any) any {
	list, ok := v.(offsets)
	if !ok {
		return v
	}
	var kept offsets
	for _, o := range list {
		if !slices.Contains(kept, o) {
			kept = append(kept, o)
		}
	}
	if len(kept) == 1 {
		return offset(kept[0])
	}
	return kept
}

type pair struct {
	set   metadata.Set
	model model
}

func step(rng *rand.Rand, pool []pair) pair {
	from, n := pool[rng.IntN(len(pool))], rng.IntN(1000)
	v := []any{tenant(fmt.Sprint(n)), hops(n), private(fmt.Sprint(n)), offset(n)}[rng.IntN(4)]
	s, m := from.set, maps.Clone(from.model)
	switch rng.IntN(7) {
	case 0:
		s, m = source.Row(n), model{}
		m.add(offset(n))
		m.add(tenant(fmt.Sprint("t", n)))
	case 1:
		s = s.Add(v)
		m.add(v)
	case 2:
		s, m[keyOf(v)] = s.Replace(v), v
	case 3:
		s = metadata.Remove[tenant](s)
		delete(m, keyOf(tenant("")))
	case 4:
		s, m = s.Child(), model{}
		m.inherit(from.model)
	default:
		var parents []metadata.Set
		m = model{}
		for range 1 + rng.IntN(3) {
			p := pool[rng.IntN(len(pool))]
			parents = append(parents, p.set)
			m.inherit(p.model)
		}
		s = metadata.Join(parents...)
	}
	return pair{s, m}
}

func TestRandomOperationsAgreeWithAMapAndChangeNoEarlierSet(t *testing.T) {
	for seed := range uint64(300) {
		rng, pool := rand.New(rand.NewPCG(seed, 0)), []pair{{model: model{}}}
		for range 40 {
			pool = append(pool, step(rng, pool))
		}
		for i, p := range pool { // only now, to see whether a later step has changed it
			s, want := p.set, model{}
			for key, v := range p.model {
				want[key] = distinct(v)
			}
			for _, entries := range [][]any{all(s), {get[tenant](s), get[hops](s), get[private](s), get[offset](s), get[offsets](s)}} {
				got := model{}
				for _, v := range entries {
					if v != nil {
						require.Nil(t, got[keyOf(v)], "seed %d, step %d: two entries with one key", seed, i)
						got[keyOf(v)] = distinct(v)
					}
				}
				require.True(t, reflect.DeepEqual(want, got), "seed %d, step %d: want %v, got %v", seed, i, want, got)
			}
		}
	}
}
