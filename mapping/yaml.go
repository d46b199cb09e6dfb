package mapping

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

const (
	nbsp       = "\u00a0"
	nbspReason = "it has a non-breaking space (U+00A0): type an ordinary space, or put the value in quotes"
)

var (
	// structuralNBSP matches one that indents, or that follows a key or a dash.
	structuralNBSP = regexp.MustCompile(`(?m)(^[ \t]*(- +)*(-|[\w"']+:)?|[{,] *\w+:) *` + nbsp)
	version12      = regexp.MustCompile(`(?m)^%YAML 1\.2`)
	tabIndent      = regexp.MustCompile(`^[ -]*\t`)
)

// yamlToJSON works on the syntax tree, since decoding would round long numbers.
func yamlToJSON(data []byte) ([]byte, *Error) {
	data = version12.ReplaceAll(data, []byte("%YAML 1.1")) // The library reads 1.2, but refuses its directive.
	var bodies []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, yamlSyntaxFault(data, err)
		}
		bodies = append(bodies, slices.DeleteFunc(document.Content, func(n *yaml.Node) bool { return n.Tag == "!!null" })...)
	}
	if len(bodies) != 1 {
		return nil, fault("", "expected one definition, and found %d", len(bodies))
	}
	var y yamlWriter
	y.write(bodies[0], 0)
	return y.out, y.err
}

func yamlSyntaxFault(data []byte, err error) *Error {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok || syntax.Mark.Line == 0 {
		return fault("", "invalid YAML: %v", err)
	}
	number := 0
	for line := range bytes.Lines(data) {
		switch number++; {
		case number != syntax.Mark.Line:
		case tabIndent.Match(line):
			return yamlFault(number, "it is indented with a tab: use spaces")
		case bytes.HasPrefix(line, []byte(fence)):
			return yamlFault(number, fenceReason)
		}
	}
	return yamlFault(syntax.Mark.Line, syntax.Message)
}

// nbspFault blames the first non-breaking space that stands where YAML wants a space, if there is one.
// YAML takes it for a letter, so the fault that it causes is of any kind, and may be on another line.
func nbspFault(data []byte) *Error {
	if !bytes.Contains(data, []byte(nbsp)) {
		return nil
	}
	if at := structuralNBSP.FindIndex(data); at != nil {
		return yamlFault(lineAt(data, at[0]), nbspReason)
	}
	return nil
}

func yamlFault(line int, reason string) *Error {
	return fault("", "invalid YAML on line %d: %s", line, reason)
}

// A yamlWriter writes YAML's nodes as JSON.
type yamlWriter struct {
	out []byte
	// dropped is the size of the keys that merges have left out. Counting it bounds the work as well as the output.
	dropped int
	err     *Error
}

func (y *yamlWriter) fail(n *yaml.Node, reason string) {
	if y.err == nil {
		y.err = yamlFault(n.Line, reason)
	}
}

// within reports whether all is well at a depth. The limit also ends an alias that is inside its own anchor.
func (y *yamlWriter) within(depth int) bool {
	switch {
	case y.err != nil:
	case depth > MaxDepth:
		y.err = fault("", "the YAML nests deeper than %d levels", MaxDepth)
	case len(y.out)+y.dropped > maxDefinition:
		y.err = fault("", "the definition is larger than %d MiB as JSON, with its aliases expanded", maxDefinition>>20)
	}
	return y.err == nil
}

// resolve follows an alias, and checks the tag.
func (y *yamlWriter) resolve(n *yaml.Node) *yaml.Node {
	if n = cmp.Or(n.Alias, n); n.Style&yaml.TaggedStyle != 0 && (n.Kind != yaml.ScalarNode || n.Tag != "!!str") {
		y.fail(n, "the only tag that is read is !!str")
	}
	if n.Kind == yaml.ScalarNode && n.Style == 0 && (strings.HasPrefix(n.Value, nbsp) || strings.HasSuffix(n.Value, nbsp)) {
		y.fail(n, nbspReason)
	}
	return n
}

func (y *yamlWriter) write(n *yaml.Node, depth int) {
	if n = y.resolve(n); !y.within(depth) {
		return
	}
	switch n.Kind {
	case yaml.MappingNode:
		y.out = append(y.out, '{')
		y.writeMembers(n, depth+1, map[string]bool{}, false)
		y.out = append(y.out, '}')
	case yaml.SequenceNode:
		y.out = append(y.out, '[')
		for _, value := range n.Content {
			y.out = appendComma(y.out)
			y.write(value, depth+1)
		}
		y.out = append(y.out, ']')
	default:
		y.writeScalar(n)
	}
	y.within(depth)
}

// writeScalar writes a number only if JSON would write it so. Thus 007 keeps its zeros, as a string.
func (y *yamlWriter) writeScalar(n *yaml.Node) {
	text := []byte(n.Value)
	_, number := parseDecimal(text)
	switch plain := n.Style == 0; {
	case plain && n.Tag == "!!null":
		y.out = append(y.out, "null"...)
	case plain && n.Tag == "!!bool":
		y.out = appendShifted(y.out, text, 'A')
	case plain && number && json.Valid(text):
		y.out = append(y.out, text...)
	default:
		y.out = appendQuoted(y.out, text)
	}
}

// writeMembers writes those of a mapping, and then those that its << brings. A merged one gives way to what has been written.
func (y *yamlWriter) writeMembers(n *yaml.Node, depth int, written map[string]bool, merged bool) {
	var merges []*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		key := y.resolve(pair[0])
		switch {
		case !y.within(depth):
			return
		case key.Kind != yaml.ScalarNode:
			y.fail(key, "a key must be text")
		case key.Tag == "!!merge":
			merges = append(merges, pair[1])
			y.dropped += len(`<<:`)
		case !written[key.Value]:
			written[key.Value] = true
			y.out = appendKey(y.out, appendQuoted(nil, []byte(key.Value)))
			y.write(pair[1], depth)
		case merged:
			y.dropped += len(key.Value) + len(`:`)
		default:
			y.fail(key, "the key "+string(appendQuoted(nil, []byte(key.Value)))+" is given twice")
		}
	}
	for _, m := range merges {
		if from := y.resolve(m); from.Kind != yaml.MappingNode {
			y.fail(m, "<< takes one mapping")
		} else if y.within(depth) {
			y.writeMembers(from, depth+1, written, true)
		}
	}
}
