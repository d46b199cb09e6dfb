package mapping_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/mapping"
)

const (
	cleanYAML = "name: p\nfieldMappings:\n  - sourceField: a\n    destinationField: b\n  - {sourceField: c, excluded: true}\n"
	cleanJSON = "{\n  \"name\": \"p\",\n  \"fieldMappings\": [\n    {\"sourceField\": \"a\"}\n  ]\n}\n"
)

func TestDefinitionsAsTheyAreSaved(t *testing.T) {
	for _, clean := range []string{cleanYAML, cleanJSON} {
		want, err := mapping.ParseDefinition([]byte(clean))
		require.NoError(t, err)
		texts := []string{"\uFEFF" + clean, "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"}
		for _, end := range []string{"\r\n", "\r", "\n\n", "  \n", "\t\n", "\n \n", "\n\t\n"} {
			texts = append(texts, strings.ReplaceAll(clean, "\n", end))
		}
		texts = append(texts, strings.NewReplacer("name", "NAME", "sourceField", "SourceField", "true", "TRUE", ": ", ":\t").Replace(clean))
		if clean == cleanYAML {
			texts = append(texts, "---\n"+clean+"...\n", clean+"---\n", "%YAML 1.2\n---\n"+clean, "\t# note\n"+clean)
		}
		for _, text := range texts {
			got, err := mapping.ParseDefinition([]byte(text))
			assert.NoError(t, err, "%q", text)
			assert.Equal(t, want, got, "%q", text)
		}
	}
}

func TestRefusalsNameTheCauseAndTheLine(t *testing.T) {
	for _, c := range [][4]string{
		{cleanYAML, "  - s", "\t- s", "line 3: it is indented with a tab"},
		{cleanYAML, "    d", "\td", "line 4: it is indented with a tab"},
		{cleanYAML, "    d", "  \td", "line 4: it is indented with a tab"},
		{cleanYAML, "name: ", "name:\u00a0", "line 1: it has a non-breaking space"},
		{cleanYAML, "    d", "\u00a0\u00a0\u00a0\u00a0d", "line 4: it has a non-breaking space"},
		{cleanYAML, "- s", "-\u00a0s", "line 3: it has a non-breaking space"},
		{cleanYAML, ": b", ": b\u00a0", "line 4: it has a non-breaking space"},
		{cleanYAML, ": true", ":\u00a0true", "line 5: it has a non-breaking space"},
		{cleanYAML, "name", "```yaml\nname", "line 1: take out the Markdown fence"},
		{cleanYAML, "destinationField", "sourceField", `line 4: the key "sourceField" is given twice`},
		{cleanYAML, "destinationField", "SOURCEFIELD", "fieldMappings[0].sourceField: is given twice"},
		{cleanJSON, "{", "// note\n{", "line 1: comments are not allowed"},
		{cleanJSON, "{", "{\n  /* note */", "line 2: comments are not allowed"},
		{cleanJSON, `"a"}`, `"a"} # note`, "line 4: comments are not allowed"},
		{cleanJSON, `"a"}`, `"a"},`, "line 4: a trailing comma"},
		{cleanJSON, "]", "],", "line 5: a trailing comma"},
		{cleanJSON, "  ", "\u00a0", "line 2: it has a non-breaking space"},
	} {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			text := strings.ReplaceAll(strings.Replace(c[0], c[1], c[2], 1), "\n", end)
			_, err := mapping.ParseDefinition([]byte(text))
			assert.ErrorContains(t, err, c[3], "%q", text)
		}
	}
	d, err := mapping.ParseDefinition([]byte("description: Prix\u00a0:\u00a010\nname: '\u00a0'"))
	require.NoError(t, err)
	assert.Equal(t, "Prix\u00a0:\u00a010", d.Description)
	assert.ErrorContains(t, mapping.Check([]byte(`{"a":1},`)), "at byte 8: a trailing comma")
}

// doubling returns YAML in which each anchor holds the one before it twice, in the given form.
func doubling(form string, levels int) string {
	text := "a0: &a0 {}\n"
	for i := range levels {
		text += fmt.Sprintf("a%d: &a%[1]d ", i+1) + fmt.Sprintf(form, i) + "\n"
	}
	return text
}

func FuzzDefinition(f *testing.F) {
	for _, seed := range []string{
		cleanYAML, cleanJSON, doubling("[*a%d, *a%[1]d]", 8), doubling("{<<: *a%d, <<: *a%[1]d}", 8), "&a [*a]",
		"fieldMappings:\n- &a {destinationField: a, defaultValue: [1.10, ~, !!str 1]}\n- <<: *a\n  destinationField: >-\n    b\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		d, err := mapping.ParseDefinition(text)
		if err != nil {
			require.ErrorAs(t, err, new(*mapping.Error))
			return
		}
		_, err = json.Marshal(d)
		require.NoError(t, err)
		if m, err := mapping.Compile(d.FieldMappings); err == nil {
			out, err := m.Append(nil, []byte(`{"a":[1,{"b":"2"}]}`))
			require.True(t, err != nil || json.Valid(out), "%s", out)
		}
	})
}

func FuzzPath(f *testing.F) {
	for _, seed := range []string{"a.b", "a[1].b", `["a.b"]["\u00e9"][0]`, "[2]", "a[*]", "\xe5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		put, err := mapping.Compile([]mapping.Field{{SourceField: "x", DestinationField: path}})
		if err != nil {
			return
		}
		get, err := mapping.Compile([]mapping.Field{{SourceField: path, DestinationField: "x"}})
		require.NoError(t, err)
		out, err := put.Append(nil, []byte(`{"x":7}`))
		require.NoError(t, err)
		back, err := get.Append(nil, out)
		require.NoError(t, err, "%q", out)
		require.JSONEq(t, `{"x":7}`, string(back), "what is written at a path is read there")
	})
}

func FuzzTimeFormat(f *testing.F) {
	for format, value := range map[string]string{
		"": "2026-04-03T10:20:30.5+02:00", "epoch_millis": "-1.5e3", "dd/MM/yyyy 'at' h:mm a z": "03/04/2026 at 1:20 PM UTC", "Jan _2 2006 -07": "Apr  3 2026 +02",
	} {
		f.Add(format, value)
	}
	iso := compile(f, "a>a>TO_TIMESTAMP")
	f.Fuzz(func(t *testing.T, format, value string) {
		m, err := mapping.Compile([]mapping.Field{{SourceField: "a", DestinationField: "a", Conversion: mapping.ToTimestamp, Format: format}})
		if err != nil {
			return
		}
		payload, err := json.Marshal(map[string]string{"a": value})
		require.NoError(t, err)
		if out, err := m.Append(nil, payload); err == nil {
			again, err := iso.Append(nil, out)
			require.NoError(t, err)
			require.Equal(t, string(out), string(again))
		}
	})
}
