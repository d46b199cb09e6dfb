package web

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
)

const (
	// maxLarge is how many operations with large answers run at once, and largeWait how long another waits for its turn.
	maxLarge  = 4
	largeWait = 5 * time.Second
)

// takeTurn holds a place until the answer has been written, since its memory is in use as long.
func (a *API) takeTurn(ctx huma.Context, next func(huma.Context)) {
	patience, cancel := context.WithTimeout(ctx.Context(), largeWait)
	defer cancel()
	if a.large.Acquire(patience, 1) != nil {
		_ = huma.WriteErr(a.huma, ctx, http.StatusServiceUnavailable, ErrBusy.Error()) // The client may have gone.
		return
	}
	defer a.large.Release(1)
	next(ctx)
}
