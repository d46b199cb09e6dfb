package manual

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	code        = regexp.MustCompile("`[^`]+`")
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func TestLinksResolveAndReachEveryPage(t *testing.T) {
	linked := map[string]bool{"README.md": true}
	all := pages(t)
	for _, p := range all {
		for _, m := range link.FindAllStringSubmatch(code.ReplaceAllString(p.prose, ""), -1) {
			target, anchor := p.name, m[2]
			if m[1] != "" {
				target = path.Join(path.Dir(p.name), m[1])
				linked[target] = true
			}
			if _, err := os.Stat(filepath.Join(root, target)); assert.NoError(t, err, "a link of %s", p.name) && anchor != "" {
				assert.Contains(t, anchors(readPage(t, target)), anchor, "a link of %s to %s", p.name, target)
			}
		}
	}
	for _, p := range all {
		assert.True(t, linked[p.name], "no page links to %s", p.name)
	}
}

func anchors(p page) (all []string) {
	for _, m := range heading.FindAllStringSubmatch(p.prose, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return all
}
