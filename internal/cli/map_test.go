package cli

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/mapping"
)

func TestMapCommand(t *testing.T) {
	const definition = "fieldMappings:\n- {sourceField: a, destinationField: b, conversion: to_long}\n"
	for name, c := range map[string]struct{ definition, input, stdout, stderr string }{
		"windows":   {definition, "\uFEFF{\"a\":1}\r\n\r\n \r\n{\"a\":\"2\"}", "{\"b\":1}\n{\"b\":2}\n", ""},
		"line ends": {definition, "{}\r{}\r\n[\r", "{}\n{}\n", "line 3: "},
		"indented":  {definition, "{\n}", "", "one JSON value on each line"},
		"utf-16":    {definition, "\xff\xfe{\x00}\x00\n\x00", "{}\n", ""},
		"bad lines": {definition, "{\"a\":\n\n{\"a\":1e99}\n{\"a\":3}\n", "{\"b\":3}\n",
			"line 1: invalid JSON: the text ends too soon\nline 3: a: TO_LONG: the number does not fit in 64 bits\nbraid: 2 of 3 lines could not be mapped\n"},
		"long line":      {definition, strings.Repeat("1", maxMapLine+3) + "\n{}\n", "{}\n", "line 1: the line is longer than 16 MiB\n"},
		"no mappings":    {"name: a", "{}", "", "fieldMappings: there are none"},
		"bad definition": {"fieldMappings: [{source: a}]", "{}", "", "fieldMappings[0].source: unknown key"},
	} {
		t.Run(name, func(t *testing.T) {
			pipeline, input := filepath.Join(t.TempDir(), "p.yaml"), filepath.Join(t.TempDir(), "in.jsonl")
			require.NoError(t, os.WriteFile(pipeline, []byte(c.definition), 0o600))
			require.NoError(t, os.WriteFile(input, []byte(c.input), 0o600))
			var stdout, stderr strings.Builder
			status := Run(t.Context(), []string{"map", "--pipeline", pipeline, input}, &stdout, &stderr)
			assert.Equal(t, c.stdout, stdout.String())
			assert.Contains(t, stderr.String(), c.stderr)
			assert.Equal(t, c.stderr == "", status == 0)
		})
	}
}

func TestMapFlushesAndStopsWhileInputPauses(t *testing.T) {
	mapper, err := mapping.Compile([]mapping.Field{{SourceField: "a", DestinationField: "b"}})
	require.NoError(t, err)
	stdin, typed := io.Pipe()
	defer typed.Close()
	shown, stdout := io.Pipe()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	done := make(chan error)
	go func() { done <- mapLines(ctx, mapper, stdin, stdout, io.Discard) }()

	_, err = io.WriteString(typed, "{\"a\":1}\n{\"a\"")
	require.NoError(t, err)
	line, err := bufio.NewReader(shown).ReadString('\n')
	require.NoError(t, err)
	assert.JSONEq(t, `{"b":1}`, line)
	interrupt()
	assert.EqualError(t, <-done, "stopped at line 2: interrupted")
}
