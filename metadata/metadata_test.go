package metadata_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/metadata"
)

type (
	tenant  string // has no rules
	hops    int    // derives its child's value
	private string // is not inherited
	offset  int    // merges into offsets
	offsets []int
)

func (h hops) Inherit() any { return h + 1 }

func (private) Inherit() any { return nil }

func (offset) MergeKey() string { return "offset" }

func (o offset) Merge(others ...any) any { return offsets{int(o)}.Merge(others...) }

func (offsets) MergeKey() string { return "offset" }

func (o offsets) Merge(others ...any) any {
	all := slices.Clone(o)
	for _, other := range others {
		if one, ok := other.(offset); ok {
			other = offsets{int(one)}
		}
		all = append(all, other.(offsets)...)
	}
	return all
}

func (t tenant) String() string { return string(t) }

// source has a row for every number.
var source = metadata.NewTable(
	metadata.NewColumn(func(row int) offset { return offset(row) }),
	metadata.NewColumn(func(row int) tenant { return tenant(fmt.Sprint("t", row)) }),
)

func of(entries ...any) (s metadata.Set) {
	for _, e := range entries {
		s = s.Add(e)
	}
	return s
}

func all(s metadata.Set) []any { return slices.Collect(s.All()) }

// get returns the entry of type T, or nil.
func get[T any](s metadata.Set) any {
	if v, ok := metadata.Get[T](s); ok {
		return v
	}
	return nil
}

func TestAnEntryIsFoundByItsExactTypeOrAnInterface(t *testing.T) {
	for _, s := range []metadata.Set{of(tenant("t1")), source.Row(1), metadata.Join(source.Row(1), source.Row(2))} {
		assert.Equal(t, tenant("t1"), get[tenant](s))
		assert.Equal(t, tenant("t1"), get[fmt.Stringer](s))
		assert.Nil(t, get[string](s))
		assert.Nil(t, get[*offset](s))
	}
}

func TestEntriesAreListedWithTheSourcesFirstAndThenOldestFirst(t *testing.T) {
	s := source.Row(7).Add(hops(1)).Add(private("p")).Replace(tenant("new"))
	assert.Equal(t, []any{offset(7), hops(1), private("p"), tenant("new")}, all(s))
}

func TestLookingUpASourcesEntryAndInheritingAllocateNothing(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(10, func() { metadata.Get[offset](source.Row(1000).Child()) }))
}

// calls records each call of its rule.
type calls struct{ log *[][]any }

func (c calls) Merge(others ...any) any {
	*c.log = append(*c.log, others)
	return c
}

func TestAJoinCallsARuleOnceWithAllTheOtherParents(t *testing.T) {
	var log [][]any
	s := of(calls{&log})
	metadata.Join(s, of(tenant("a")), s, s)
	assert.Equal(t, [][]any{{calls{&log}, calls{&log}}}, log)
}

func TestSourcesYieldsEachRecordBehindAJoinOnceAndUnmerged(t *testing.T) {
	j := metadata.Join(metadata.Join(source.Row(2), source.Row(1).Replace(offset(9))), of(), source.Row(2), source.Row(3))
	assert.Equal(t, []offset{2, 1, 3}, slices.Collect(metadata.Sources[offset](j)))
	assert.Equal(t, offsets{4, 5}, get[offsets](metadata.Join(source.Row(4), source.Row(5), source.Row(4))))
	assert.Empty(t, all(metadata.Join()))
}
