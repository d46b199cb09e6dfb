package mapping_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/mapping"
)

// fieldsOf reads mappings in the form "source>destination>conversion>default>format; ...". A leading ! excludes.
func fieldsOf(spec string) (fields []mapping.Field) {
	for one := range strings.SplitSeq(spec, "; ") {
		one, excluded := strings.CutPrefix(one, "!")
		p := strings.Split(one+">>>>", ">")
		fields = append(fields, mapping.Field{SourceField: p[0], DestinationField: p[1], Conversion: mapping.Conversion(p[2]),
			DefaultValue: json.RawMessage(p[3]), Format: p[4], Excluded: excluded})
	}
	return fields
}

func compile(tb testing.TB, spec string) *mapping.Mapper {
	m, err := mapping.Compile(fieldsOf(spec))
	require.NoError(tb, err, spec)
	return m
}

// expect checks the exact output, or if want starts with !, a part of the error.
func expect(t *testing.T, spec, payload, want string) {
	t.Helper()
	got, err := compile(t, spec).Append(nil, []byte(payload))
	if reason, fails := strings.CutPrefix(want, "!"); fails {
		assert.ErrorContains(t, err, reason, "%s on %s", spec, payload)
	} else if assert.NoError(t, err, "%s on %s", spec, payload) {
		assert.Equal(t, want, string(got), "%s on %s", spec, payload)
	}
}

func TestCases(t *testing.T) {
	data, err := os.ReadFile("testdata/cases.jsonl")
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		var c struct {
			Payload, Want json.RawMessage
			FieldMappings []mapping.Field
			WantError     bool
		}
		require.NoError(t, json.Unmarshal(line, &c))
		m, err := mapping.Compile(c.FieldMappings)
		require.NoError(t, err)
		got, err := m.Append(nil, c.Payload)
		assert.Equal(t, c.WantError, err != nil, "%s", line)
		assert.Equal(t, strings.ReplaceAll(string(c.Want), " ", ""), string(got))
	}
}

func TestRules(t *testing.T) {
	const user = `{"u":{"n":"Ada","p":"secret"}}`
	for _, c := range [][3]string{
		{`b>y; a>x.a; c>z.c`, `{"a":1,"b":2,"d":3}`, `{"y":2,"x":{"a":1}}`},
		{`["a.b"].c>["x.y"]`, `{"a.b":{"c":1},"a":{"b":{"c":2}}}`, `{"x.y":1}`},
		{`a>a`, `{"a": [ 1.10, 1e999999999, "\u00e9 \ud800" ]}`, `{"a":[1.10,1e999999999,"\u00e9 \ud800"]}`},
		{`a>a>>9; b>b>>9; c>c>>9; d>d>>9; e>e>>9`, `{"b":null,"c":"","d":0,"e":false}`, `{"a":9,"b":9,"c":"","d":0,"e":false}`},
		{`a>a>TO_LONG; b>b>MASK; >c>to_long>"7"`, `{"b":null}`, `{"b":null,"c":7}`},
		{`a[*].b>x; a[1].b>y[1]`, `{"a":[{"b":1},{"b":2},{}]}`, `{"x":[1,2],"y":[null,2]}`},
		{`a[*].b[*]>x[*].y[*].v; c>x[*].c`, `{"a":[{"b":[1,2]},{"b":[]},3],"c":0}`, `{"x":[{"y":[{"v":1},{"v":2}],"c":0},{"y":[],"c":0},{"c":0}]}`},
		{`[*].a>[*].b`, `[{"a":1},{}]`, `[{"b":1},{}]`},
		{`u>u; u>s>TO_STRING; u>>FLATTEN; u.p>p; !u.p`, user, `{"u":{"n":"Ada"},"s":"{\"n\":\"Ada\"}","n":"Ada"}`},
		{`u>s>TO_STRING; u>>FLATTEN; u.p>m>MASK; u.p>c`, user, `{"s":"{\"n\":\"Ada\",\"p\":\"s****t\"}","n":"Ada","p":"s****t","m":"s****t","c":"s****t"}`},
		{`u>m>MASK; u>c; u.p>p; u>>FLATTEN`, user, `{"m":"**","c":"**","p":"s****t"}`},
		{`u>u; !u.p`, `{"u":{"p":1},"u":{"p":2,"\u0070":3,"n":4}}`, `{"u":{"n":4}}`},
		{`u.a>a; u.b>b`, `{"u":{"a":1},"u":{"b":2}}`, `{"b":2}`},
		{`a[*].p>x; a>y; !a[0].p`, `{"a":[{"p":1},{"p":2}]}`, `{"x":[2],"y":[{},{"p":2}]}`},
		{`a[0]>x; !a[*].p`, `{"a":[{"p":1}]}`, `{"x":{}}`},
		{`u>>FLATTEN; u.p>n`, user, `!u: FLATTEN: a flattened key collides`},
		{`a>x>FLATTEN; b>y>FLATTEN; c>z>FLATTEN`, `{"a":null,"b":{}}`, `{"x":null,"y":{}}`},
		{`a>>FLATTEN`, `{"a":[]}`, `!not an object`},
		{`a>a`, `{"a":1,"b":tru}`, `!invalid JSON at byte 15`},
		{`a>a`, "{\"b\":\"\xff\"}", `!not UTF-8`},
	} {
		expect(t, c[0], c[1], c[2])
	}
}

func TestConversions(t *testing.T) {
	for conversion, cases := range map[string][][2]string{
		"TO_STRING":  {{`1.10`, `"1.10"`}, {`true`, `"true"`}, {`[1, "a"]`, `"[1,\"a\"]"`}},
		"TO_INTEGER": {{`" -12.9 "`, `-12`}, {`-2147483648`, `-2147483648`}, {`2147483648`, `!a: TO_INTEGER`}, {`-0.5`, `0`}, {`""`, `!number`}, {`true`, `!number`}},
		"TO_LONG": {{`9223372036854775807.9`, `9223372036854775807`}, {`9223372036854775808`, `!64 bits`}, {`0.012e3`, `12`},
			{`1e999999999`, `!64 bits`}, {`0e999999999`, `0`}, {`1e-999999999`, `0`}, {`"0x10"`, `!number`}},
		"TO_DOUBLE":  {{`" +07.50"`, `7.5`}, {`".5"`, `0.5`}, {`1e21`, `1e+21`}, {`"NaN"`, `!number`}, {`"Infinity"`, `!number`}, {`"1,299"`, `!number`}, {`1e999`, `!too large`}},
		"TO_BOOLEAN": {{`"YES"`, `true`}, {`0`, `false`}, {`"False"`, `false`}, {`2`, `!TO_BOOLEAN`}},
		"TO_UPPER":   {{`"straße i\n"`, `"STRASSE I\n"`}, {`{}`, `!TO_UPPER`}},
		"TO_LOWER":   {{`"ΟΔΟΣ I"`, `"οδος i"`}, {`"AZ@["`, `"az@["`}},
		"MASK":       {{`"é\"😀"`, `"é*😀"`}, {`""`, `"**"`}, {`1234`, `"1**4"`}, {`["abc"]`, `"**"`}},
		"TO_TIMESTAMP": {{`"2026-04-03 10:20"`, `"2026-04-03T10:20:00Z"`}, {`"2026-04-03T10:20:30.25+02:00"`, `"2026-04-03T08:20:30.25Z"`},
			{`"20260403T102030-0130"`, `"2026-04-03T11:50:30Z"`}, {`"2026-04-03t10z"`, `"2026-04-03T10:00:00Z"`},
			{`1775211630`, `!format`}, {`"03/04/2026"`, `!format`}, {`"2026-02-30"`, `!ISO`}, {`"2026-04"`, `!ISO`}},
		"TO_TIMESTAMP>>epoch_seconds":                {{`"-1.5"`, `"1969-12-31T23:59:58.5Z"`}, {`1775211630000`, `!years`}},
		"TO_TIMESTAMP>>epoch_millis":                 {{`1500`, `"1970-01-01T00:00:01.5Z"`}},
		"TO_TIMESTAMP>>dd/MM/yyyy":                   {{`"03/04/2026"`, `"2026-04-03T00:00:00Z"`}, {`"2026"`, `!format`}},
		"TO_TIMESTAMP>>yyyy-MM-dd'T'HH:mm:ss.SSSXXX": {{`"2026-04-03T10:20:30.250Z"`, `"2026-04-03T10:20:30.25Z"`}},
		"TO_TIMESTAMP>>01/02/2006 MST":               {{`"03/04/2026 GMT"`, `"2026-03-04T00:00:00Z"`}, {`"03/04/2026 EST"`, `!zone`}},
	} {
		for _, c := range cases {
			if c[1][0] != '!' {
				c[1] = `{"a":` + c[1] + `}`
			}
			expect(t, "a>a>"+conversion, `{"a":`+c[0]+`}`, c[1])
		}
	}
}

func TestGeneratedDefaults(t *testing.T) {
	m := compile(t, `>id>>"${uuid}"; at>at>TO_TIMESTAMP>"${now}">epoch_millis`)
	first, _ := m.Append(nil, []byte(`{}`))
	second, _ := m.Append(nil, []byte(`{}`))
	assert.Regexp(t, `^{"id":"[0-9a-f-]{36}","at":"\d{4}-.*Z"}$`, string(first))
	assert.NotEqual(t, first[:44], second[:44])
}

func TestExplainGivesEveryFailureAndNoValue(t *testing.T) {
	errs := compile(t, `a[*]>a>TO_LONG; b>b; b>c>TO_BOOLEAN`).Explain([]byte(`{"a":["secret","secret"],"b":"secret"}`))
	require.Len(t, errs, 2)
	assert.Equal(t, []any{"a[*]", 0, "b", 2}, []any{errs[0].Field, errs[0].Mapping, errs[1].Field, errs[1].Mapping})
	assert.NotContains(t, errs[0].Reason+errs[1].Reason, "secret")
}

func TestDepthLimit(t *testing.T) {
	m := compile(t, "a.a>a")
	for _, pair := range [][2]string{{"[", "]"}, {`{"a":`, "}"}, {`{"]}":`, "}"}} {
		for _, depth := range []int{mapping.MaxDepth, mapping.MaxDepth + 1, 100_000} {
			payload := []byte(strings.Repeat(pair[0], depth) + "1" + strings.Repeat(pair[1], depth))
			_, err := m.Append(nil, payload)
			assert.Equal(t, mapping.Check(payload), err)
			if depth == mapping.MaxDepth {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, "deeper than 128")
			}
		}
	}
}

func TestAllocations(t *testing.T) {
	m := compile(t, `a>a>TO_DOUBLE; s>s>TO_UPPER; u>>FLATTEN; u.p>m>MASK; l[*].x>l[*].y>TO_LONG; t>t>TO_TIMESTAMP`)
	payload := []byte(`{"a":"0.5","s":"é\n","u":{"\u00e9":1,"p":"secret"},"l":[{"x":"1"},{"x":2}],"t":"2026-04-03"}`)
	fewest := 100.0 // The race detector makes a pool drop things at random.
	for range 50 {
		fewest = min(fewest, testing.AllocsPerRun(1, func() { _, _ = m.Append(nil, payload) }))
	}
	assert.InDelta(t, 1, fewest, 0)
}

func FuzzMapper(f *testing.F) {
	for _, seed := range []string{`{"a":{"p":"x","b":[1,{}]},"l":[{"x":"1e3"},null],"t":"2026-04-03T10:20Z"}`, `[1, -0.5e+1]`, `{"t":"\ud83d\ude00"}`} {
		f.Add([]byte(seed), "l[0].x")
	}
	const spec = `a>>FLATTEN; a>s>TO_STRING; !a.p; l[*].x>l[*].y>TO_LONG; l[1]>m>MASK; t>t>TO_TIMESTAMP; t>u>TO_UPPER; d>d>TO_DOUBLE`
	m, redactor := compile(f, spec), mapping.NewRedactor(fieldsOf(spec))
	f.Fuzz(func(t *testing.T, payload []byte, path string) {
		invalid := mapping.Check(payload)
		if invalid == nil || strings.HasPrefix(invalid.Error(), "invalid JSON at") || strings.HasSuffix(invalid.Error(), "too soon") {
			require.Equal(t, json.Valid(payload), invalid == nil)
		}
		mappers := []*mapping.Mapper{m}
		if other, err := mapping.Compile([]mapping.Field{{SourceField: path, DestinationField: path}}); err == nil {
			mappers = append(mappers, other)
		}
		for _, m := range mappers {
			out, err := m.Append(nil, payload)
			require.True(t, err != nil || invalid == nil && json.Valid(out), "%s", out)
		}
		out, err := redactor.Apply(payload)
		require.Equal(t, invalid == nil, err == nil && json.Valid(out))
		_ = mapping.Walk(payload, func(path, _ string, _ []byte) {
			found, err := mapping.Compile([]mapping.Field{{SourceField: path, DestinationField: "x"}})
			require.NoError(t, err)
			require.Empty(t, found.Explain(payload))
		})
	})
}
