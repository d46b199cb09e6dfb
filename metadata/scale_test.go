package metadata_test

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/metadata"
)

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLargeJoinsTakeLinearMemoryAndAFlatStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(128 << 10))
	chain := func(atEachLink func(metadata.Set)) func(int) metadata.Set {
		return func(n int) (s metadata.Set) {
			for row := range n {
				s = metadata.Join(s, source.Row(row))
				atEachLink(s)
			}
			return s
		}
	}
	for name, build := range map[string]func(n int) metadata.Set{
		"many parents": func(n int) metadata.Set {
			parents := make([]metadata.Set, n)
			for row := range parents {
				parents[row] = source.Row(row).Add(hops(0))
			}
			return metadata.Join(parents...)
		},
		"a chain": chain(func(metadata.Set) {}),
		"a chain that is asked for an entry without a rule at each link": chain(func(s metadata.Set) { get[tenant](s) }),
	} {
		t.Run(name, func(t *testing.T) {
			for _, n := range []int{2000, 100_000} {
				require.Less(t, allocated(func() {
					s := build(n)
					assert.Len(t, get[offsets](s), n)
					assert.Equal(t, tenant("t0"), get[tenant](s))
				}), uint64(n)*4096)
			}
		})
	}
}
