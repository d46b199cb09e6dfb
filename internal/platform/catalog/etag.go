package catalog

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/braid-go/braid/internal/platform/web"
)

// tag returns the entity tag of a version with a stored definition.
func (e *entry) tag(number int, definition []byte) string {
	sum := sha256.Sum256(definition)
	return fmt.Sprintf(`"%s-%d-%x"`, e.incarnation, number, sum[:12])
}

// EntityTag implements [web.Tagged].
func (v Version) EntityTag() string { return v.ETag }

// ifMatch is the value of an If-Match header. An empty one asks nothing.
type ifMatch string

// accepts also takes a tag that a compressing proxy has marked as weak, or whose quotes a shell has eaten.
func (m ifMatch) accepts(v *Version) bool {
	if v == nil {
		return false
	}
	for tag := range strings.SplitSeq(string(m), ",") {
		if tag = strings.TrimSpace(tag); tag == "*" || strings.Trim(strings.TrimPrefix(tag, "W/"), `"`) == strings.Trim(v.ETag, `"`) {
			return true
		}
	}
	return m == ""
}

// checkEdit refuses an edit that does not start from the latest version. After a rollback
// or a failed deploy, when that one is archived, it may start from the deployed one too.
func (m ifMatch) checkEdit(e *entry) error {
	latest := e.latest()
	if m.accepts(latest) || latest.State == Archived && (m.accepts(e.find(e.active)) || m.accepts(e.find(e.wanted))) {
		return nil
	}
	return web.Problem(http.StatusPreconditionFailed, "header.If-Match", fmt.Sprintf(
		"nothing was saved, since pipeline %q has changes that this edit does not start from: read version %d, and send its ETag", e.name, latest.Version))
}

func (m ifMatch) checkDeploy(v *Version) error {
	if m.accepts(v) {
		return nil
	}
	return web.Problem(http.StatusPreconditionFailed, "header.If-Match", fmt.Sprintf(
		"nothing was deployed, since version %d of pipeline %q is not what was read: read it again, and send its ETag", v.Version, v.Name))
}
