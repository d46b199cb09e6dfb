package console_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/braid-go/braid/internal/platform/console"
	"github.com/braid-go/braid/internal/platform/web"
)

func get(t *testing.T, path string) *httptest.ResponseRecorder {
	t.Helper()
	api := web.NewAPI("test", slog.New(slog.DiscardHandler))
	console.Register(api)
	w := httptest.NewRecorder()
	api.Mux.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
	return w
}

func TestPageHasItsAssets(t *testing.T) {
	links := regexp.MustCompile(`(?:src|href)="([^"]+)"`).FindAllStringSubmatch(get(t, "/").Body.String(), -1)
	if len(links) == 0 {
		t.Fatal("the page loads nothing")
	}
	for _, link := range links {
		if w := get(t, link[1]); w.Code != http.StatusOK {
			t.Errorf("%s: got %d", link[1], w.Code)
		}
	}
}

func TestOtherPathsAreNotFound(t *testing.T) {
	for _, path := range []string{"/nothing", "/api/nothing", "/assets/", "/assets/nothing.js"} {
		if w := get(t, path); w.Code != http.StatusNotFound || w.Header().Get("Cache-Control") != "" {
			t.Errorf("%s: got %d with %v", path, w.Code, w.Header())
		}
	}
}
