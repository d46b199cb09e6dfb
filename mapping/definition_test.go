package mapping_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/mapping"
)

func TestYAMLDefaults(t *testing.T) {
	for text, want := range map[string]string{
		"123456789012345678901234567890": "123456789012345678901234567890", "1.10": "1.10", "1e3": "1e3", "007": `"007"`, `"7"`: `"7"`,
		"no": `"no"`, "${now}": `"${now}"`, "2026-04-03": `"2026-04-03"`, "{a: [1, True]}": `{"a":[1,true]}`, "!!str 1": `"1"`, "~": "", "|\r\n    a": `"a\n"`,
	} {
		d, err := mapping.ParseDefinition([]byte("\uFEFF# A comment\r\n---\r\nfieldMappings:\r\n- &a\r\n  conversion: none\r\n  defaultValue: " + text + "\r\n- <<: *a\r\n  conversion: Mask\r\n"))
		require.NoError(t, err, text)
		assert.Equal(t, want, string(d.FieldMappings[1].DefaultValue))
		assert.Equal(t, mapping.Mask, d.FieldMappings[1].Conversion)
	}
}

func TestFaultsNameTheEntry(t *testing.T) {
	const head = "name: p\nsourceTopic: a\ndestinationTopic: b\n"
	for text, want := range map[string]string{
		"": "found 0", `{"name": NaN}`: "invalid JSON", `{"name": "a"`: "ends too soon", `{"name":"a","name":"b"}`: "name: is given twice", "[]": "expected an object",
		"a: " + strings.Repeat("[", 1000) + strings.Repeat("]", 1000): "deeper", "name: a b": "name: ", "name: a": "sourceTopic: is required",
		"{name: p, sourceTopic: a, destinationTopic: a}": "destinationTopic: ",
		head + "errorHandling: {deadLetterTopic: a}":     "feed itself", head + "errorHandling: {retries: -1}": "errorHandling.retries: ",
		head + "errorHandling: {retry: 1}": "errorHandling.retry: unknown", head + "enabled: 1": "enabled: must be true or false",
	} {
		d, err := mapping.ParseDefinition([]byte(text))
		if err == nil {
			err = d.Check()
		}
		assert.ErrorContains(t, err, want)
	}
	for spec, want := range map[string]string{
		"a>a>TO_INT": "[0].conversion", "a..b>a": "[0].sourceField", "a[-1]>a": "[0].sourceField", `["a>a`: "[0].sourceField", ">a": "[0].sourceField",
		"a>": "[0].destinationField", "a>x; b>x": "[1].destinationField", "a>x.y; b>x": "[1].destinationField", "a>x[*]": "[0].destinationField",
		"a[*]>x[*].a; b[*]>x[*].b": "[1].destinationField", `a>a>TO_LONG>"x"`: "[0].defaultValue", "a>a>>>epoch_millis": "[0].format",
		"a>a>TO_TIMESTAMP>>HH:mm": "[0].format", "a>a>TO_TIMESTAMP>>yyyy-MM-dd hh:mm": "[0].format",
	} {
		_, err := mapping.Compile(fieldsOf(spec))
		var fault *mapping.Error
		require.ErrorAs(t, err, &fault, spec)
		assert.Equal(t, "fieldMappings"+want, fault.Field)
	}
	d, err := mapping.ParseDefinition([]byte(head))
	require.NoError(t, err)
	assert.NoError(t, d.Check())
	assert.Equal(t, &mapping.ErrorHandling{Retries: new(3), BackoffMs: new(1000), DeadLetterTopic: "events.failed"}, d.WithDefaults().ErrorHandling)
}
