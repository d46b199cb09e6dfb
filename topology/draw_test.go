package topology_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/topology"
)

func TestNamesStayTextInDrawings(t *testing.T) {
	odd := topology.NewChannel[int]("a|b\n%%")
	top, err := topology.New(source(`"]; <b>&lt; \N`, odd), end("`end` #1", odd))
	require.NoError(t, err)
	assert.Equal(t, `flowchart LR
  n0(["#34;]; #60;b#62;#38;lt; #92;N<br/>source"])
  n1["#96;end#96; #35;1<br/>consume"]
  n0 -->|"a#124;b #37;#37;<br/>int"| n1
`, top.Mermaid())
	assert.Contains(t, top.Graphviz(), `n0 [label="\"]; <b>&amp;lt; \\N\nsource", style=rounded];`)
	assert.Contains(t, top.Graphviz(), `n0 -> n1 [label="a|b %%\nint"];`)
}

func TestADrawingHasAnArrowForEachProducerAndReader(t *testing.T) {
	drawn := diamond(t).Mermaid()
	for _, arrow := range []string{
		`n1 -->|"fork<br/>int"| n2`, `n1 -->|"fork<br/>int"| n3`, `n2 -->|"b<br/>int"| n4`, `n3 -->|"b<br/>int"| n4`,
		`n3 -->|"side<br/>int"| n6`, `n3 -.->|"dead-letter<br/>[]byte"| n7`,
	} {
		assert.Contains(t, drawn, arrow)
	}
}

func TestATypeArgumentIsDrawnWithoutItsImportPath(t *testing.T) {
	ch := topology.NewChannel[topology.Failed[topology.Kind]]("letters")
	top, err := topology.New(topology.NewInlet("in", ch), end("end", ch))
	require.NoError(t, err)
	assert.Contains(t, top.Graphviz(), `letters\ntopology.Failed[topology.Kind]"`)
}
