package detect

import (
	"context"
	"strings"

	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/mapping"
)

// Secrets returns the redactor of the fields that must not be shown, as they are now.
// With an error, it returns one that hides everything.
type Secrets func(context.Context) (*mapping.Redactor, error)

// everything has a bad path, which makes a redactor hide all.
var everything = mapping.Field{SourceField: "[", Excluded: true}

// SecretsOf returns the fields that any version of any pipeline masks or excludes, drafts
// included. versions is [catalog.Catalog.Versions], and is called each time.
func SecretsOf(versions func(context.Context) ([]catalog.Version, error)) Secrets {
	return func(ctx context.Context) (*mapping.Redactor, error) {
		all, err := versions(ctx)
		if err != nil {
			return mapping.NewRedactor([]mapping.Field{everything}), err
		}
		var fields []mapping.Field
		for _, v := range all {
			fields = append(fields, v.FieldMappings...)
			if v.Envelope != nil && !*v.Envelope {
				fields = append(fields, withinPayload(v.FieldMappings)...)
			}
		}
		return mapping.NewRedactor(fields), nil
	}
}

// withinPayload is for a pipeline of bare records, which may be reading envelopes whole.
// It returns the fields that are under "payload", with paths from there.
func withinPayload(fields []mapping.Field) (within []mapping.Field) {
	for _, f := range fields {
		for _, prefix := range []string{"payload", `["payload"]`} {
			if rest, ok := strings.CutPrefix(f.SourceField, prefix); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
				if f.SourceField = strings.TrimPrefix(rest, "."); rest == "" {
					f.SourceField = everything.SourceField
				}
				within = append(within, f)
				break
			}
		}
	}
	return within
}
