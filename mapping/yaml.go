package mapping

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// yamlToJSON works on the syntax tree, since decoding would round long numbers.
func yamlToJSON(data []byte) ([]byte, *Error) {
	tokens := lexer.Tokenize(strings.ReplaceAll(string(data), "\r\n", "\n"))
	if nestsTooDeep(tokens) {
		return nil, fault("", "the YAML nests deeper than %d levels", MaxDepth)
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		var syntax yaml.Error
		if errors.As(err, &syntax) && syntax.GetToken() != nil {
			return nil, yamlFault(syntax.GetToken(), syntax.GetMessage())
		}
		return nil, fault("", "invalid YAML: %v", err)
	}
	var bodies []ast.Node
	for _, doc := range file.Docs {
		if doc.Body != nil && doc.Body.Type() != ast.DirectiveType {
			bodies = append(bodies, doc.Body)
		}
	}
	if len(bodies) != 1 {
		return nil, fault("", "expected one definition, and found %d", len(bodies))
	}
	y := yamlWriter{anchors: map[string][]byte{}}
	y.write(bodies[0])
	return y.out, y.err
}

// nestsTooDeep spares the parser, whose cost grows with the square of the depth.
func nestsTooDeep(tokens token.Tokens) bool {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType:
			dashes++
		default:
			dashes = 0
		}
		if brackets+dashes > MaxDepth {
			return true
		}
	}
	return false
}

func yamlFault(at *token.Token, reason string) *Error {
	return fault("", "invalid YAML on line %d: %s", at.Position.Line, reason)
}

// A yamlWriter writes YAML's nodes as JSON.
type yamlWriter struct {
	out     []byte
	anchors map[string][]byte
	err     *Error
}

func (y *yamlWriter) write(node ast.Node) {
	if y.err == nil && len(y.out) > maxDefinition {
		y.err = definitionTooLarge()
	}
	if y.err != nil {
		return
	}
	switch n := node.(type) {
	case *ast.MappingNode:
		y.writeMapping(n.Values)
	case *ast.MappingValueNode:
		y.writeMapping([]*ast.MappingValueNode{n})
	case *ast.SequenceNode:
		y.out = append(y.out, '[')
		for _, value := range n.Values {
			y.out = appendComma(y.out)
			y.write(value)
		}
		y.out = append(y.out, ']')
	case *ast.AnchorNode:
		start := len(y.out)
		y.write(n.Value)
		y.anchors[n.Name.GetToken().Value] = slices.Clone(y.out[start:])
	case *ast.AliasNode:
		value, ok := y.anchors[n.Value.GetToken().Value]
		if y.out = append(y.out, value...); !ok {
			y.err = yamlFault(n.GetToken(), "the alias has no anchor before it")
		}
	case *ast.TagNode:
		if _, scalar := n.Value.(ast.ScalarNode); !scalar || n.Start.Value != "!!str" {
			y.err = yamlFault(n.Start, "the only tag that is read is !!str")
			return
		}
		y.out = appendQuoted(y.out, scalarText(n.Value))
	case *ast.NullNode, nil:
		y.out = append(y.out, "null"...)
	case *ast.BoolNode:
		y.out = strconv.AppendBool(y.out, n.Value)
	default:
		y.writeScalar(n)
	}
}

// writeScalar writes a number only if JSON would write it so. Thus 007 keeps its zeros, as a string.
func (y *yamlWriter) writeScalar(n ast.Node) {
	text := scalarText(n)
	_, number := parseDecimal(text)
	quoted := n.GetToken().Type == token.SingleQuoteType || n.GetToken().Type == token.DoubleQuoteType
	if number && !quoted && n.Type() != ast.LiteralType && json.Valid(text) {
		y.out = append(y.out, text...)
	} else {
		y.out = appendQuoted(y.out, text)
	}
}

func scalarText(n ast.Node) []byte {
	if literal, ok := n.(*ast.LiteralNode); ok {
		return []byte(literal.Value.Value)
	}
	return []byte(n.GetToken().Value)
}

func (y *yamlWriter) writeMapping(pairs []*ast.MappingValueNode) {
	y.out = append(y.out, '{')
	written := map[string]bool{}
	for _, pair := range pairs {
		if !pair.Key.IsMergeKey() {
			key := appendQuoted(nil, scalarText(pair.Key))
			written[string(key)] = true
			y.out = appendKey(y.out, key)
			y.write(pair.Value)
		}
	}
	for _, pair := range pairs {
		if pair.Key.IsMergeKey() {
			y.merge(pair, written)
		}
	}
	y.out = append(y.out, '}')
}

// merge writes the members that << brings, and that the mapping does not have yet.
func (y *yamlWriter) merge(pair *ast.MappingValueNode, written map[string]bool) {
	start := len(y.out)
	y.write(pair.Value)
	c := cursor{data: slices.Clone(y.out[start:])}
	y.out = y.out[:start]
	if c.peek() != '{' {
		y.err = cmp.Or(y.err, yamlFault(pair.Key.GetToken(), "<< takes one mapping"))
		return
	}
	c.enter()
	for key := c.key(); key != nil; key = c.key() {
		if value := c.value(); !written[string(key)] {
			y.out = append(appendKey(y.out, key), value...)
		}
	}
	if c.failed {
		y.err = cmp.Or(y.err, c.finish())
	}
}
