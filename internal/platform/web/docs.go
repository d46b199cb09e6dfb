package web

import (
	"net/http"

	swagger "github.com/swaggo/files/v2"
)

const (
	docsPage = `<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Braid API</title>
<link rel="icon" href="/docs/favicon-32x32.png"><link rel="stylesheet" href="/docs/swagger-ui.css">
<div id="docs"></div>
<script src="/docs/swagger-ui-bundle.js"></script><script src="/docs/start.js"></script>
</html>`
	docsScript = `SwaggerUIBundle({url: "/openapi.json", dom_id: "#docs", validatorUrl: null});`
)

// serveDocs serves Swagger UI from the binary, so that it works offline.
func (a *API) serveDocs() {
	a.Mux.HandleFunc("GET /docs", func(w http.ResponseWriter, _ *http.Request) { writeText(w, "text/html", docsPage) })
	a.Mux.HandleFunc("GET /docs/start.js", func(w http.ResponseWriter, _ *http.Request) { writeText(w, "text/javascript", docsScript) })
	for _, name := range []string{"favicon-32x32.png", "swagger-ui.css", "swagger-ui-bundle.js"} {
		a.Mux.HandleFunc("GET /docs/"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, swagger.FS, name) })
	}
	a.Mux.Handle("GET /swagger-ui.html", http.RedirectHandler("/docs", http.StatusFound))
}
