package manual

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	gomodule "golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/braid-go/braid/internal/kafkatest"
)

const version = "v0.99.0"

func TestAnotherModuleRunsTheREADMEsProgram(t *testing.T) {
	needFull(t)
	repository := publish(t)
	dependencies := "file://" + strings.TrimSpace(run(t, root, nil, "go", "env", "GOMODCACHE")) + "/cache/download"

	for name, env := range map[string][]string{
		"from a git URL": {
			"GOPROXY=" + dependencies, "GONOPROXY=" + module,
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
			"GIT_ALLOW_PROTOCOL=file",
		},
		"from a packaged module": {"GOPROXY=" + pack(t, repository) + "," + dependencies},
	} {
		t.Run(name, func(t *testing.T) {
			env = append(env, "GOMODCACHE="+t.TempDir(), "GOSUMDB=off", "GOFLAGS=-mod=mod -modcacherw -trimpath")
			cluster := kafkatest.NewFake(t, kfake.SeedTopics(1, "orders", "recent-orders"))
			cluster.Produce("orders", kafkatest.Records("a", "b")...)

			dir := t.TempDir()
			blocks := readPage(t, "README.md").blocks
			program := blocks[slices.IndexFunc(blocks, func(b block) bool { return b.file == "main.go" })].text
			require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(strings.ReplaceAll(program, "127.0.0.1:9092", cluster.Brokers[0])), 0o600))
			run(t, dir, env, "go", "mod", "init", "example.com/copy")
			run(t, dir, env, "go", "mod", "edit", "-require", module+"@"+version)
			run(t, dir, env, "go", "run", ".")
			assert.Equal(t, []string{"a", "b"}, kafkatest.Values(cluster.Read("recent-orders")))
		})
	}
}

// publish makes a git repository in which the checkout's files have the version as their tag.
func publish(t *testing.T) string {
	repository := t.TempDir()
	run(t, repository, nil, "git", "init", "--quiet")
	run(t, root, nil, "git", "--git-dir", filepath.Join(repository, ".git"), "--work-tree", root, "add", "--all")
	run(t, repository, nil, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--no-gpg-sign", "--message", version)
	run(t, repository, nil, "git", "tag", "--no-sign", version)
	run(t, repository, nil, "git", "checkout", "--", "go.mod")
	return repository
}

// pack makes a module proxy that has only the repository's module, and returns its URL.
func pack(t *testing.T, repository string) string {
	proxy := t.TempDir()
	base := filepath.Join(proxy, module, "@v", version)
	require.NoError(t, os.MkdirAll(filepath.Dir(base), 0o700))
	archive, err := os.Create(base + ".zip")
	require.NoError(t, err)
	require.NoError(t, zip.CreateFromVCS(archive, gomodule.Version{Path: module, Version: version}, repository, "HEAD", ""))
	require.NoError(t, archive.Close())
	require.NoError(t, os.Link(filepath.Join(repository, "go.mod"), base+".mod"))
	require.NoError(t, os.WriteFile(base+".info", []byte(`{"Version":"`+version+`"}`), 0o600))
	return "file://" + proxy
}
