package protobuf

import (
	"errors"
	"strings"

	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// ownIndex returns the message index of a message in its own file.
func ownIndex(message protoreflect.MessageDescriptor) []int {
	file := message.ParentFile()
	return indexIn(protodesc.ToFileDescriptorProto(file).GetMessageType(), file.Package(), message.FullName())
}

// writerIndex returns the message index of a name in the text of a schema. Names
// and positions need no linking, so the schema's imports are not fetched.
func writerIndex(text string, name protoreflect.FullName) ([]int, error) {
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse("schema.proto", strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, err
	}
	file := parsed.FileDescriptorProto()
	index := indexIn(file.GetMessageType(), protoreflect.FullName(file.GetPackage()), name)
	if index == nil {
		return nil, errors.New("it has no message of that name")
	}
	return index, nil
}

// indexIn returns the positions that lead to a name, or nil. They count the
// messages that the text declares, so not the entries made for map fields.
func indexIn(messages []*descriptorpb.DescriptorProto, scope, name protoreflect.FullName) []int {
	position := 0
	for _, m := range messages {
		if m.GetOptions().GetMapEntry() {
			continue
		}
		full := scope.Append(protoreflect.Name(m.GetName()))
		if full == name {
			return []int{position}
		}
		if inner := indexIn(m.GetNestedType(), full, name); inner != nil {
			return append([]int{position}, inner...)
		}
		position++
	}
	return nil
}
