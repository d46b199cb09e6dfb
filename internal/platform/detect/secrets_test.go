package detect

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/mapping"
)

func TestSecretsAreThoseOfEveryVersion(t *testing.T) {
	redactor, err := SecretsOf(func(context.Context) ([]catalog.Version, error) {
		return []catalog.Version{
			{Definition: mapping.Definition{FieldMappings: []mapping.Field{{SourceField: "card", Conversion: mapping.Mask}, {SourceField: "total"}}}},
			{Definition: mapping.Definition{Envelope: new(false), FieldMappings: []mapping.Field{{SourceField: "payload.ssn", Excluded: true}}}},
		}, nil
	})(t.Context())
	require.NoError(t, err)
	assert.True(t, redactor.Hides("card.number"))
	assert.True(t, redactor.Hides("ssn"))
	assert.False(t, redactor.Hides("total"))
}

func TestSecretsFailClosed(t *testing.T) {
	redactor, err := SecretsOf(func(context.Context) ([]catalog.Version, error) { return nil, errors.New("down") })(t.Context())
	require.Error(t, err)
	assert.True(t, redactor.Hides("total"))
	redacted, _ := redactor.Apply([]byte(`{"total":1234}`))
	assert.NotContains(t, string(redacted), "1234")
}
