package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryGoSnippetIsPartOfACompiledFile(t *testing.T) {
	sources := goFiles(t)
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			if b.language != "go" || b.file != "" {
				continue
			}
			parts := strings.Split(squeeze(b.text), " // ... ")
			found := slices.ContainsFunc(sources, func(source string) bool { return hasInOrder(source, parts) })
			assert.True(t, found, "%s has a snippet that is in no Go file:\n%s", p.name, b.text)
		}
	}
}

func goFiles(t *testing.T) (sources []string) {
	require.NoError(t, filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{"testdata", "node_modules", ".git"}, d.Name()) && d.IsDir():
			return fs.SkipDir
		case filepath.Ext(path) != ".go":
			return nil
		}
		source, err := os.ReadFile(path)
		sources = append(sources, squeeze(string(source)))
		return err
	}))
	return sources
}

// squeeze makes indentation and alignment count for nothing.
func squeeze(text string) string { return " " + strings.Join(strings.Fields(text), " ") + " " }

func hasInOrder(text string, parts []string) (ok bool) {
	for _, part := range parts {
		if _, text, ok = strings.Cut(text, strings.TrimSpace(part)); !ok {
			return false
		}
	}
	return true
}
