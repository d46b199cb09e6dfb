package protobuf

import (
	"context"
	"fmt"
	"path"

	"github.com/jhump/protoreflect/v2/protoprint"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec/registry/internal/schemas"
)

// schemaOf returns a file as the registry holds it, which takes finding its
// imports there. versions has those found so far, by path.
func schemaOf(ctx context.Context, client *schemas.Client, file protoreflect.FileDescriptor, versions map[string]int) (sr.Schema, error) {
	text, err := (&protoprint.Printer{Compact: true}).PrintProtoToString(file)
	if err != nil {
		return sr.Schema{}, ack.Permanent(fmt.Errorf("cannot print %s: %w", file.Path(), err))
	}
	schema := sr.Schema{Schema: text, Type: sr.TypeProtobuf}
	for i := range file.Imports().Len() {
		imported := file.Imports().Get(i).FileDescriptor
		name := imported.Path()
		if isBuiltIn(name) {
			continue
		}
		if _, ok := versions[name]; !ok {
			dependency, err := schemaOf(ctx, client, imported, versions)
			if err != nil {
				return sr.Schema{}, err
			}
			found, err := client.Find(ctx, name, dependency)
			if err != nil {
				return sr.Schema{}, err
			}
			versions[name] = found.Version
		}
		schema.References = append(schema.References, sr.SchemaReference{Name: name, Subject: name, Version: versions[name]})
	}
	return schema, nil
}

// isBuiltIn reports whether the registry knows a file without a reference.
func isBuiltIn(name string) bool {
	switch path.Dir(name) {
	case "google/protobuf", "google/type", "confluent", "confluent/type":
		return true
	}
	return false
}
