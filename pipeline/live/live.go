// Package live shows a running pipeline in a browser: its stages and channels, with
// their rates, their lag and the oldest unsettled message.
//
//	p := pipeline.Start(ctx, t, pipeline.Config{})
//	http.Handle("/debug/orders/", live.Handler(t, p))
//
// The page is embedded, and loads nothing from other hosts.
package live

import (
	"embed"
	"encoding/json"
	"net/http"
	"path"

	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// dist is built from internal/platform/console/ui/src/live.
//
//go:embed dist
var dist embed.FS

const policy = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'self'; base-uri 'none'"

// Handler returns the view of p, which was started with t. Mount it under any prefix that
// ends in a slash, with or without [http.StripPrefix]. The prefix is the page, and
// "snapshot.json" below it is the [Snapshot].
//
// It changes nothing and asks for no login. It shows the names of stages and topics,
// and the text of a failure, so guard it as you would net/http/pprof.
func Handler(t *topology.Topology, p *pipeline.Pipeline) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			h.Set("Allow", "GET, HEAD")
			http.Error(w, "the live view is read-only", http.StatusMethodNotAllowed)
			return
		}
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		switch _, name := path.Split(r.URL.Path); name {
		case "":
			http.ServeFileFS(w, r, dist, "dist/index.html")
		case "live.js", "live.css":
			http.ServeFileFS(w, r, dist, "dist/"+name)
		case "snapshot.json":
			h.Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(Take(t, p)) // It fails only if the client has gone.
		default:
			http.Error(w, "not found: the address of the live view ends in a slash", http.StatusNotFound)
		}
	})
}
