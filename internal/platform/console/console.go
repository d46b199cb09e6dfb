// Package console serves the web console. Its source is in ui, and its build, which is committed, in dist.
package console

import (
	"embed"
	"net/http"

	"github.com/braid-go/braid/internal/platform/web"
)

//go:embed dist
var build embed.FS

// Register serves the console at /. Its pages are told apart by the URL's fragment, so it takes no other path but /assets.
func Register(api *web.API) {
	api.Mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache")
		http.ServeFileFS(w, r, build, "dist/index.html")
	})
	api.Mux.HandleFunc("GET /assets/{file}", func(w http.ResponseWriter, r *http.Request) {
		// An asset's name holds a hash of its content. ServeFileFS drops the header from an error.
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
		http.ServeFileFS(w, r, build, "dist/assets/"+r.PathValue("file"))
	})
}
