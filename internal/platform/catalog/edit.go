package catalog

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"

	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/mapping"
)

func (e *entry) newDraft(d mapping.Definition) *Version {
	e.lastVersion++
	return &Version{Definition: d, Version: e.lastVersion, CreatedAt: now(), Incarnation: e.incarnation}
}

func (c *Catalog) create(ctx context.Context, d mapping.Definition) (*Version, error) {
	e := &entry{name: d.Name, incarnation: strings.ToLower(rand.Text()[:10])}
	v := e.newDraft(d)
	return v, c.change(ctx, func(ctx context.Context) error {
		if existing, err := c.load(ctx, named, d.Name); err != nil {
			return err
		} else if len(existing) > 0 {
			return web.Problem(http.StatusConflict, "name", fmt.Sprintf("there is a pipeline %q already", d.Name))
		}
		if err := c.refuseLoop(ctx, d); err != nil {
			return err
		}
		return c.save(ctx, e, v)
	})
}

// update replaces the definition of the latest version if that is a draft, and otherwise adds one.
func (c *Catalog) update(ctx context.Context, name string, body []byte, seen ifMatch) (*Version, error) {
	return c.edit(ctx, name, func(ctx context.Context, e *entry) (*Version, error) {
		if err := seen.checkEdit(e); err != nil {
			return nil, err
		}
		d, err := parse(body, name)
		if err != nil {
			return nil, err
		}
		v := e.latest()
		if v.State != Draft {
			v = e.newDraft(d)
		}
		v.Definition = d
		return v, c.refuseLoop(ctx, d)
	})
}

func (c *Catalog) copyLatest(ctx context.Context, name string) (*Version, error) {
	return c.edit(ctx, name, func(_ context.Context, e *entry) (*Version, error) { return e.newDraft(e.latest().Definition), nil })
}

func (c *Catalog) remove(ctx context.Context, name string) error {
	var e *entry
	err := c.change(ctx, func(ctx context.Context) (err error) {
		if e, err = c.get(ctx, name); err != nil {
			return err
		}
		if _, err = c.db.Do(ctx, "DELETE FROM braid_pipeline_versions WHERE pipeline = ?", name); err == nil {
			_, err = c.db.Do(ctx, "DELETE FROM braid_pipelines WHERE name = ?", name)
		}
		return err
	})
	if err != nil {
		return err
	}
	c.await(ctx, func(ctx context.Context) (bool, error) {
		beats, err := c.liveRunners(ctx)
		return all(beats, func(b heartbeat) bool { return b.reports[name].Group != e.group() }), err
	})
	c.forget(ctx, e.group())
	return nil
}

func (c *Catalog) removeVersion(ctx context.Context, name string, number int) error {
	return c.change(ctx, func(ctx context.Context) error {
		e, err := c.get(ctx, name)
		if err != nil {
			return err
		}
		switch v, err := e.version(number); {
		case err != nil:
			return err
		case number == e.active || number == e.wanted:
			return web.Problem(http.StatusConflict, "version", fmt.Sprintf("version %d is %s: deploy another one first", number, v.State))
		case len(e.versions) == 1:
			return web.Problem(http.StatusConflict, "version", fmt.Sprintf("version %d is the only one: delete the pipeline", number))
		}
		_, err = c.db.Do(ctx, "DELETE FROM braid_pipeline_versions WHERE pipeline = ? AND version = ?", name, number)
		return err
	})
}
