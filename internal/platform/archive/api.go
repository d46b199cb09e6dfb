package archive

import (
	"context"

	"github.com/braid-go/braid/internal/platform/web"
)

// Register adds the operations on stored events and dead letters.
func (a *Archive) Register(api *web.API) {
	web.Handle(api, web.Operation{Route: "GET /api/events", ID: "searchEvents", Summary: "Search the stored events", Large: true}, a.search)

	web.Handle(api, web.Operation{Route: "GET /api/events/{id}", ID: "getEvent", Summary: "Read a stored event, with its outcome in each pipeline"},
		func(ctx context.Context, in *struct {
			ID string `path:"id"`
		},
		) (StoredEvent, error) {
			return a.get(ctx, in.ID)
		})

	web.Handle(api, web.Operation{Route: "GET /api/events/types", ID: "listEventTypes", Summary: "List the types of the stored events"},
		func(ctx context.Context, _ *web.Nothing) ([]string, error) { return a.names(ctx, "type") })

	web.Handle(api, web.Operation{Route: "GET /api/events/sources", ID: "listEventSources", Summary: "List the sources of the stored events"},
		func(ctx context.Context, _ *web.Nothing) ([]string, error) { return a.names(ctx, "source") })

	web.Handle(api, web.Operation{Route: "GET /api/events/stats", ID: "getEventStats", Summary: "Count the stored events"},
		func(ctx context.Context, _ *web.Nothing) (EventStats, error) { return a.Stats(ctx) })

	web.Handle(api, web.Operation{
		Route: "GET /api/pipelines/{name}/dead-letters", ID: "listDeadLetters", Summary: "List a pipeline's dead letters, newest first", Large: true,
	}, a.searchLetters)

	web.Handle(api, web.Operation{
		Route: "POST /api/pipelines/{name}/dead-letters/replay", ID: "replayDeadLetters", Summary: "Run dead letters through the active version",
		Body: ReplayRequest{}, MaxBytes: 256 << 10,
	}, func(ctx context.Context, in *struct {
		Name string `path:"name"`
		Body *ReplayRequest
	},
	) (Replayed, error) {
		if in.Body == nil {
			return a.replay(ctx, in.Name, nil)
		}
		return a.replay(ctx, in.Name, in.Body.IDs)
	})
}
