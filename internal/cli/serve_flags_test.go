package cli

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryFlagOfServeHasAVariableAndWinsOverIt(t *testing.T) {
	flags, want := serveCommand().Flags(), map[string]string{}
	require.NoError(t, flags.Parse([]string{"--data", "given"}))
	flags.VisitAll(func(f *pflag.Flag) {
		value := map[string]string{"string": "x", "stringSlice": "x,y", "bool": "true", "int32": "7"}[f.Value.Type()]
		if value != "" {
			t.Setenv("BRAID_"+strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(f.Name)), value)
			want[f.Name] = value
		}
	})
	want["data"] = "given"
	require.NoError(t, fromEnvironment(flags))
	assert.Subset(t, want, map[string]string{"kafka-listen": "x", "brokers": "x,y", "partitions": "7"})
	for name, value := range want {
		assert.Equal(t, value, strings.Trim(flags.Lookup(name).Value.String(), "[]"), name)
	}
}

func TestMistakesInTheSettingsOfServeGetOneLine(t *testing.T) {
	for _, c := range []struct{ variable, value, cause string }{
		{"BRAID_PARTITIONS", "many", "BRAID_PARTITIONS"},
		{"BRAID_PARTITIONS", "-1", "must not be negative"},
		{"BRAID_RETENTION", "soon", "BRAID_RETENTION"},
		{"BRAID_ROLES", "Ingest, Runer", `no role "runer"`},
		{"BRAID_ARCHIVE_TOPICS", "a, b/c", `--archive.topics: "b/c" is not a topic name`},
		{"BRAID_TOKEN", "short", "16"},
		{"BRAID_TOKEN_FILE", "missing", "--token-file"},
		{"BRAID_TLS_CERT", "missing", "--tls-key"},
		{"BRAID_DATABASE", "postgres:///braid", "--database needs --brokers"},
	} {
		t.Run(c.variable, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			braid(t, "serve", "--listen", "127.0.0.1:0", "--kafka-listen", "127.0.0.1:0", "--data", t.TempDir()).assertFailed(t, c.cause)
		})
	}
}
