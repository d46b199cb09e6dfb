package di_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMissingProviderFailsGeneration(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "generate", "./testdata/missing").CombinedOutput()
	require.Error(t, err)
	assert.Regexp(t, `no provider found for \S+missing\.Tenant`, string(out))
	assert.Equal(t, 1, strings.Count(string(out), "no provider found"), "di.Providers has the rest: %s", out)
	assert.NoFileExists(t, "testdata/missing/wire_gen.go")
}

func TestKafkaAndWireAreLinkedOnlyOnRequest(t *testing.T) {
	for pkg, unwanted := range map[string]string{".": "franz-go", "../connector/kafka": "google/wire"} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).Output()
		require.NoError(t, err)
		assert.NotContains(t, string(out), unwanted, pkg)
	}
}
