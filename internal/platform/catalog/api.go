package catalog

import (
	"cmp"
	"context"
	"net/http"

	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/mapping"
)

// Pipeline is the deployed version of a pipeline if it has one, and otherwise its latest.
type Pipeline struct {
	Version
	// DraftVersion is the number of the draft that an update would edit.
	DraftVersion int `json:"draftVersion,omitempty"`
}

func (e *entry) overview() Pipeline {
	p := Pipeline{Version: *cmp.Or(e.deployed(), e.latest())}
	if e.latest().State == Draft {
		p.DraftVersion = e.latest().Version
	}
	return p
}

type (
	byName struct {
		Name string `path:"name"`
	}
	byVersion struct {
		Name    string `path:"name"`
		Version int    `path:"version"`
	}
	withBody struct{ RawBody []byte }
)

// Register adds the operations on pipelines.
func (c *Catalog) Register(api *web.API) {
	c.registerPipelines(api)
	c.registerVersions(api)
	c.registerDeploys(api)
	c.registerTrials(api)
}

func (c *Catalog) registerPipelines(api *web.API) {
	web.Handle(api, web.Operation{Route: "GET /api/pipelines", ID: "listPipelines", Summary: "List the pipelines"},
		func(ctx context.Context, _ *web.Nothing) ([]Pipeline, error) {
			entries, err := c.load(ctx, everything)
			list := []Pipeline{}
			for _, e := range entries {
				list = append(list, e.overview())
			}
			return list, err
		})

	web.Handle(api, web.Operation{
		Route: "POST /api/pipelines", ID: "createPipeline", Summary: "Create a pipeline, as a draft", Status: http.StatusCreated, Body: mapping.Definition{},
	}, func(ctx context.Context, in *withBody) (*Version, error) {
		d, err := parse(in.RawBody, "")
		if err != nil {
			return nil, err
		}
		return c.create(ctx, d)
	})

	web.Handle(api, web.Operation{Route: "GET /api/pipelines/{name}", ID: "getPipeline", Summary: "Read the deployed version, or else the latest"},
		func(ctx context.Context, in *byName) (Pipeline, error) {
			e, err := c.get(ctx, in.Name)
			if err != nil {
				return Pipeline{}, err
			}
			return e.overview(), nil
		})

	web.Handle(api, web.Operation{
		Route: "PUT /api/pipelines/{name}", ID: "updatePipeline", Summary: "Edit the draft, creating one if there is none", Body: mapping.Definition{},
	}, func(ctx context.Context, in *struct {
		Name    string `path:"name"`
		IfMatch string `header:"If-Match" doc:"The ETag of the version that the edit starts from: 412 if there are later changes"`
		RawBody []byte
	},
	) (*Version, error) {
		return c.update(ctx, in.Name, in.RawBody, ifMatch(in.IfMatch))
	})

	web.Handle(api, web.Operation{Route: "DELETE /api/pipelines/{name}", ID: "deletePipeline", Summary: "Drain a pipeline and delete all its versions"},
		func(ctx context.Context, in *byName) (web.Nothing, error) {
			return web.Nothing{}, c.remove(ctx, in.Name)
		})
}

func (c *Catalog) registerVersions(api *web.API) {
	web.Handle(api, web.Operation{Route: "GET /api/pipelines/{name}/versions", ID: "listVersions", Summary: "List the versions, newest first"},
		func(ctx context.Context, in *byName) ([]Version, error) {
			e, err := c.get(ctx, in.Name)
			if err != nil {
				return nil, err
			}
			return e.versions, nil
		})

	web.Handle(api, web.Operation{Route: "GET /api/pipelines/{name}/versions/{version}", ID: "getVersion", Summary: "Read a version"},
		func(ctx context.Context, in *byVersion) (*Version, error) {
			return c.getVersion(ctx, in.Name, in.Version)
		})

	web.Handle(api, web.Operation{Route: "DELETE /api/pipelines/{name}/versions/{version}", ID: "deleteVersion", Summary: "Delete a version that is not deployed"},
		func(ctx context.Context, in *byVersion) (web.Nothing, error) {
			return web.Nothing{}, c.removeVersion(ctx, in.Name, in.Version)
		})

	web.Handle(api, web.Operation{Route: "POST /api/pipelines/{name}/draft", ID: "createDraft", Summary: "Copy the latest version to a new draft", Status: http.StatusCreated},
		func(ctx context.Context, in *byName) (*Version, error) { return c.copyLatest(ctx, in.Name) })
}

func (c *Catalog) registerDeploys(api *web.API) {
	web.Handle(api, web.Operation{Route: "POST /api/pipelines/{name}/versions/{version}/deploy", ID: "deployVersion", Summary: "Deploy a version, or roll back to it"},
		func(ctx context.Context, in *struct {
			Name    string `path:"name"`
			Version int    `path:"version"`
			IfMatch string `header:"If-Match" doc:"The version's ETag: 412 if it has changed"`
		},
		) (*Version, error) {
			return c.deploy(ctx, in.Name, in.Version, ifMatch(in.IfMatch))
		})

	web.Handle(api, web.Operation{Route: "POST /api/pipelines/{name}/pause", ID: "pausePipeline", Summary: "Drain a pipeline and stop it"},
		func(ctx context.Context, in *byName) (*Version, error) { return c.setPaused(ctx, in.Name, true) })

	web.Handle(api, web.Operation{Route: "POST /api/pipelines/{name}/resume", ID: "resumePipeline", Summary: "Start a paused pipeline where it stopped"},
		func(ctx context.Context, in *byName) (*Version, error) { return c.setPaused(ctx, in.Name, false) })

	web.Handle(api, web.Operation{Route: "GET /api/pipelines/{name}/runtime", ID: "getRuntime", Summary: "Report a pipeline's lag, and how it runs on each runner"},
		func(ctx context.Context, in *byName) (PipelineRuntime, error) { return c.runtime(ctx, in.Name) })
}
