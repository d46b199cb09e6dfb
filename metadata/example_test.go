package metadata_test

import (
	"fmt"

	"github.com/braid-go/braid/metadata"
)

func ExampleGet() {
	type Region string
	s := metadata.Set{}.Add(Region("eu"))

	fmt.Println(metadata.Get[Region](s))
	fmt.Println(s)
	// Output:
	// eu true
	// {metadata_test.Region: eu}
}

func ExampleSet_Replace() {
	type Region string
	s := metadata.Set{}.Add(Region("eu"))

	fmt.Println(s.Add(Region("us"))) // with no rule to merge by, the old entry stands
	fmt.Println(s.Replace(Region("us")))
	// Output:
	// {metadata_test.Region: eu}
	// {metadata_test.Region: us}
}

// Depth counts a message's ancestors.
type Depth int

func (d Depth) Inherit() any { return d + 1 }

func ExampleInheritor() {
	parent := metadata.Set{}.Add(Depth(0))
	fmt.Println(parent, parent.Child().Child())
	// Output: {metadata_test.Depth: 0} {metadata_test.Depth: 2}
}

// Priority is that of a message's most urgent parent.
type Priority int

func (p Priority) Merge(others ...any) any {
	for _, other := range others {
		p = max(p, other.(Priority))
	}
	return p
}

func ExampleJoin() {
	type Region string
	a := metadata.Set{}.Add(Priority(1)).Add(Region("eu"))
	b := metadata.Set{}.Add(Priority(5)).Add(Region("us"))

	fmt.Println(metadata.Join(a, b))
	// Output: {metadata_test.Priority: 5, metadata_test.Region: eu}
}
