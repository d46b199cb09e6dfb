package archive

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/internal/sqltest"
	"github.com/braid-go/braid/internal/sqlx"
)

// A query is answered or refused, and never fails in the database.
func FuzzSearch(f *testing.F) {
	db := platformtest.SQLite(f)
	if os.Getenv("BRAID_POSTGRES_URL") != "" { // It is the stricter one.
		db = &database.DB{DB: sqltest.Postgres(f).DB, Dialect: sqlx.PostgreSQL}
	}
	a, err := Open(f.Context(), db, nil, func(context.Context) ([]Version, error) { return nil, nil })
	require.NoError(f, err)
	api := web.NewAPI("test", slog.Default())
	a.Register(api)
	f.Add("", "type=a&source=%00%ff&status=FAILED&sort=timestamp,asc&page=1000000&size=500")
	f.Add("", "from=0000-01-01&to=9999-12-31T23:59:59.999999999+23:59")
	f.Add("\x00\xff'", "")
	f.Fuzz(func(t *testing.T, id, query string) {
		for _, path := range []string{"/api/events", "/api/events/x" + id, "/api/pipelines/x" + id + "/dead-letters"} {
			answer := httptest.NewRecorder()
			api.Mux.ServeHTTP(answer, &http.Request{Method: http.MethodGet, URL: &url.URL{Path: path, RawQuery: query}, Body: http.NoBody})
			assert.Less(t, answer.Code, http.StatusInternalServerError, answer.Body)
		}
	})
}
