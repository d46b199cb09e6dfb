package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/server"
)

func modelsOf(t *testing.T, args ...string) server.Models {
	var f modelFlags
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	f.register(flags)
	require.NoError(t, flags.Parse(args))
	require.NoError(t, fromEnvironment(flags))
	m, err := f.complete()
	require.NoError(t, err)
	return m
}

func TestKeysInTheEnvironmentTurnNoModelOn(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "EMBEDDING_API_KEY", "EMBEDDING_API_URL", "EXPLANATION_API_KEY"} {
		t.Setenv(name, name)
	}
	m := modelsOf(t)
	assert.False(t, m.Embedding.Enabled)
	assert.False(t, m.Explanation.Enabled())
	assert.Equal(t, []string{"EMBEDDING_API_URL", "EMBEDDING_API_KEY", "EXPLANATION_API_KEY"}, []string{m.Embedding.URL, m.Embedding.Key, m.Explanation.Key})
}

func TestAKeyFileWinsOverTheVariable(t *testing.T) {
	t.Setenv("EMBEDDING_API_KEY", "from-variable")
	file := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(file, []byte("from-file\n"), 0o600))
	assert.Equal(t, "from-file", modelsOf(t, "--detect.embedding.api-key-file", file).Embedding.Key)
}
