package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/web"
)

// entry is a pipeline. The states of its versions follow from active, wanted and paused.
type entry struct {
	name string
	// incarnation tells it from a deleted pipeline of the same name.
	incarnation string
	// generation grows whenever the runners have something new to do.
	generation  int64
	lastVersion int // Numbers are not used again, since outputs carry them.
	active      int // the version that all runners have started, or 0
	wanted      int // the version that is being deployed, or 0
	paused      bool
	versions    []Version // newest first
}

func (e *entry) state(v *Version) State {
	switch {
	case v.Version == e.wanted:
		return Deploying
	case v.Version == e.active && e.paused:
		return Paused
	case v.Version == e.active:
		return Active
	case v.DeployedAt.IsZero():
		return Draft
	}
	return Archived
}

// find returns a version, or nil.
func (e *entry) find(number int) *Version {
	if i := slices.IndexFunc(e.versions, func(v Version) bool { return v.Version == number }); i >= 0 {
		return &e.versions[i]
	}
	return nil
}

// version is like find, with the answer for one that is missing.
func (e *entry) version(number int) (*Version, error) {
	if v := e.find(number); v != nil {
		return v, nil
	}
	return nil, web.Problem(http.StatusNotFound, "version", fmt.Sprintf("pipeline %q has no version %d", e.name, number))
}

func (e *entry) latest() *Version { return &e.versions[0] }

// deployed returns the version that the runners are to have, or nil.
func (e *entry) deployed() *Version { return e.find(cmp.Or(e.wanted, e.active)) }

// The conditions of [Catalog.load].
const (
	everything = "1 = 1"
	named      = "p.name = ?"
	inService  = "v.version IN (p.active, p.wanted)"
	underway   = "v.version = p.wanted"
)

// load returns the pipelines by name, with those of their versions that meet a condition.
// It takes one query, and so sees one moment.
func (c *Catalog) load(ctx context.Context, condition string, args ...any) ([]*entry, error) {
	type row struct {
		entry
		Version
		definition                 []byte
		created, updated, deployed int64
	}
	rows, err := database.List(ctx, c.db, func(r *row) []any {
		return []any{
			&r.name, &r.incarnation, &r.generation, &r.lastVersion, &r.active, &r.wanted, &r.paused,
			&r.Version.Version, &r.definition, &r.Error, &r.created, &r.updated, &r.deployed,
		}
	}, `SELECT p.name, p.incarnation, p.generation, p.last_version, p.active, p.wanted, p.paused,
			v.version, v.definition, v.error, v.created_at, v.updated_at, v.deployed_at
		FROM braid_pipelines p JOIN braid_pipeline_versions v ON v.pipeline = p.name
		WHERE `+condition+` ORDER BY p.name, v.version DESC`, args...)
	if err != nil {
		return nil, err
	}
	var entries []*entry
	for _, r := range rows {
		if len(entries) == 0 || entries[len(entries)-1].name != r.name {
			entries = append(entries, &r.entry)
		}
		e, v := entries[len(entries)-1], r.Version
		if err := json.Unmarshal(r.definition, &v.Definition); err != nil {
			return nil, fmt.Errorf("read version %d of pipeline %q: %w", v.Version, e.name, err)
		}
		v.CreatedAt, v.UpdatedAt, v.DeployedAt = fromMillis(r.created), fromMillis(r.updated), fromMillis(r.deployed)
		v.State, v.Incarnation, v.ETag = e.state(&v), e.incarnation, e.tag(v.Version, r.definition)
		e.versions = append(e.versions, v)
	}
	return entries, nil
}

// get returns a pipeline with all its versions.
func (c *Catalog) get(ctx context.Context, name string) (*entry, error) {
	// PostgreSQL fails on what is not text, and no pipeline has a question mark in its name.
	entries, err := c.load(ctx, named, strings.ToValidUTF8(strings.ReplaceAll(name, "\x00", "?"), "?"))
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, web.Problem(http.StatusNotFound, "name", fmt.Sprintf("there is no pipeline %q", name))
	}
	return entries[0], nil
}

func (c *Catalog) getVersion(ctx context.Context, name string, number int) (*Version, error) {
	e, err := c.get(ctx, name)
	if err != nil {
		return nil, err
	}
	return e.version(number)
}

// Revision returns a number that grows with every change to the catalog. It is cheap to ask for.
func (c *Catalog) Revision(ctx context.Context) (int64, error) {
	revisions, err := database.Values[int64](ctx, c.db, "SELECT COALESCE(MAX(revision), 0) FROM braid_catalog")
	if err != nil {
		return 0, err
	}
	return revisions[0], nil
}

// Changed returns a channel that is closed when this instance next changes the catalog.
// Only [Catalog.Revision] tells of the changes of others.
func (c *Catalog) Changed() <-chan struct{} { return c.changed.C() }

// change runs f in a transaction. Raising the revision locks its row, so changes come one at
// a time on all instances, which the check for loops between pipelines relies on.
func (c *Catalog) change(ctx context.Context, f func(context.Context) error) error {
	err := c.db.Transact(ctx, func(ctx context.Context) error {
		if _, err := c.db.Do(ctx, "UPDATE braid_catalog SET revision = revision + 1"); err != nil {
			return err
		}
		return f(ctx)
	})
	if err == nil {
		c.changed.Fire()
		c.stirred.Fire()
	}
	return err
}

// edit lets f change a pipeline, and saves that with the version that f returns.
func (c *Catalog) edit(ctx context.Context, name string, f func(context.Context, *entry) (*Version, error)) (v *Version, err error) {
	err = c.change(ctx, func(ctx context.Context) error {
		e, err := c.get(ctx, name)
		if err != nil {
			return err
		}
		if v, err = f(ctx, e); err != nil {
			return err
		}
		return c.save(ctx, e, v)
	})
	return v, err
}

func (c *Catalog) save(ctx context.Context, e *entry, v *Version) error {
	v.State, v.UpdatedAt = e.state(v), now()
	definition, err := encode(v.Definition)
	if err != nil {
		return err
	}
	v.ETag = e.tag(v.Version, definition)
	if _, err := c.db.Do(ctx, `INSERT INTO braid_pipelines (name, incarnation, generation, last_version, active, wanted, paused)
		VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET generation = excluded.generation,
			last_version = excluded.last_version, active = excluded.active, wanted = excluded.wanted, paused = excluded.paused`,
		e.name, e.incarnation, e.generation, e.lastVersion, e.active, e.wanted, e.paused); err != nil {
		return err
	}
	_, err = c.db.Do(ctx, `INSERT INTO braid_pipeline_versions (pipeline, version, definition, error, created_at, updated_at, deployed_at)
		VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (pipeline, version) DO UPDATE SET definition = excluded.definition,
			error = excluded.error, updated_at = excluded.updated_at, deployed_at = excluded.deployed_at`,
		e.name, v.Version, string(definition), v.Error, toMillis(v.CreatedAt), toMillis(v.UpdatedAt), toMillis(v.DeployedAt))
	return err
}

func now() time.Time { return fromMillis(time.Now().UnixMilli()) }

func toMillis(t time.Time) int64 { return max(0, t.UnixMilli()) }

func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
