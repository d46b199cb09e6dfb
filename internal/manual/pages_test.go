package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/braid-go/braid"

// root is the checkout.
var root, _ = filepath.Abs("../..")

// page is a Markdown file, named by its path in the checkout.
type page struct {
	name, prose string
	blocks      []block
}

// block is a fenced block. Its file is empty unless the reader saves it.
type block struct{ language, file, text string }

var fence = regexp.MustCompile("(?ms)^```(\\w*)(?: title=\"(.+?)\")?\n(.*?)^```$")

func pages(t *testing.T) (all []page) {
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(root, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			name, err := filepath.Rel(root, path)
			require.NoError(t, err)
			all = append(all, readPage(t, filepath.ToSlash(name)))
		}
	}
	return all
}

func readPage(t *testing.T, name string) page {
	text, err := os.ReadFile(filepath.Join(root, name))
	require.NoError(t, err)
	p := page{name: name, prose: fence.ReplaceAllString(string(text), "")}
	require.NotContains(t, p.prose, "```", "%s has a fence that is indented or not closed", name)
	for _, m := range fence.FindAllStringSubmatch(string(text), -1) {
		p.blocks = append(p.blocks, block{language: m[1], file: m[2], text: m[3]})
	}
	return p
}
