package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
)

type thing struct {
	Name string `json:"name"`
}

var failures = map[string]error{
	"taken":      fmt.Errorf("wrapped: %w", Problem(409, "name", "is taken")),
	"unmappable": Problem(422, "total", "is no number"),
	"outage":     ack.Unavailable(errors.New("no broker")),
	"bug":        errors.New("a secret"),
}

func newThings() http.Handler {
	a := NewAPI("test", slog.New(slog.DiscardHandler))
	Handle(a, Operation{Route: "GET /api/things", ID: "list"},
		func(_ context.Context, in *struct{ Paging }) (Page[thing], error) {
			return NewPage[thing](in.Paging, nil, 101), nil
		})
	Handle(a, Operation{Route: "PUT /api/things", ID: "put", Body: thing{}, MaxBytes: 16},
		func(_ context.Context, in *struct{ RawBody []byte }) (Nothing, error) {
			return Nothing{}, failures[string(in.RawBody)]
		})
	HandleBytes[thing](a, Operation{Route: "POST /api/things", ID: "post", Status: 202, Body: thing{}, MaxBytes: 16},
		func(_ context.Context, body []byte) ([]byte, error) { return body, failures[string(body)] })
	return a.Mux
}

func assertProblem(t *testing.T, w *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	assert.Equal(t, status, w.Code)
	assert.Equal(t, problemType, w.Header().Get("Content-Type"))
	assert.True(t, json.Valid(w.Body.Bytes()))
	assert.Contains(t, w.Body.String(), fmt.Sprintf(`"status":%d`, status))
	assert.Contains(t, w.Body.String(), text)
}

func TestErrorsAreProblems(t *testing.T) {
	api := newThings()
	for route, success := range map[string]int{"PUT /api/things": 204, "POST /api/things": 202} {
		assert.Equal(t, success, do(api, route, strings.Repeat("1", 16)).Code)
		assertProblem(t, do(api, route, strings.Repeat("1", 17)), 413, "16 bytes")
		assertProblem(t, do(api, route, "taken"), 409, `"location":"name"`)
		assertProblem(t, do(api, route, "unmappable"), 422, `"location":"total"`)
		assertProblem(t, do(api, route, "outage"), 503, "no broker")
		assertProblem(t, do(api, route, "bug"), 500, "the server's log")
		assert.NotContains(t, do(api, route, "bug").Body.String(), "secret")
	}
	assertProblem(t, do(api, "GET /api/others", ""), 404, "no such operation")
	wrong := do(api, "DELETE /api/things", "")
	assertProblem(t, wrong, 405, "takes only")
	assert.Equal(t, "GET, POST, PUT", wrong.Header().Get("Allow"))
}

func TestBodiesThatCannotBeRead(t *testing.T) {
	post := func(length int64, body io.Reader) *httptest.ResponseRecorder {
		r, w := httptest.NewRequest(http.MethodPost, "/api/things", body), httptest.NewRecorder()
		r.ContentLength = length
		newThings().ServeHTTP(w, r)
		return w
	}
	declared, chunked := strings.NewReader("{}"), strings.NewReader(strings.Repeat("1", 1000))
	assertProblem(t, post(17, declared), 413, "limit")
	assert.Equal(t, 2, declared.Len(), "nothing is read")
	assertProblem(t, post(-1, chunked), 413, "limit")
	assert.Equal(t, 1000-17, chunked.Len(), "reading stops at the limit")
	assertProblem(t, post(2, iotest.ErrReader(io.ErrUnexpectedEOF)), 400, "cut short")
	assertProblem(t, post(2, iotest.ErrReader(os.ErrDeadlineExceeded)), 408, "in time")
}

func TestPaging(t *testing.T) {
	api := newThings()
	assert.JSONEq(t, `{"content":[],"totalElements":101,"totalPages":3,"number":0,"size":50}`, do(api, "GET /api/things", "").Body.String())
	for _, query := range []string{"size=0", "size=501", "page=-1", "page=x", "sise=1"} {
		name, _, _ := strings.Cut(query, "=")
		assertProblem(t, do(api, "GET /api/things?"+query, ""), 400, "query."+name)
	}
}

func TestOpenAPIDocument(t *testing.T) {
	type body struct{ Content map[string]any }
	var document struct {
		Paths map[string]map[string]struct {
			RequestBody body
			Responses   map[string]body
		}
	}
	require.NoError(t, json.Unmarshal(do(newThings(), "GET /openapi.json", "").Body.Bytes(), &document))
	things := document.Paths["/api/things"]
	want := body{map[string]any{jsonType: map[string]any{"schema": map[string]any{"$ref": "#/components/schemas/Thing"}}}}
	assert.Equal(t, []body{want, want, want}, []body{things["put"].RequestBody, things["post"].RequestBody, things["post"].Responses["202"]})
	assert.Contains(t, things["put"].Responses, "204")
	assert.Equal(t, things["get"].Responses["default"], things["post"].Responses["default"])
}

func TestDocsNeedNoOtherHost(t *testing.T) {
	api := newThings()
	page := do(api, "GET /docs", "").Body.String() + do(api, "GET /docs/start.js", "").Body.String()
	links := regexp.MustCompile(`(?:href=|src=|url: )"([^"]*)"`).FindAllStringSubmatch(page, -1)
	assert.Len(t, links, 5)
	for _, link := range links {
		require.Regexp(t, `^/\w`, link[1])
		assert.Equal(t, 200, do(api, "GET "+link[1], "").Code, link[1])
	}
	assert.Contains(t, page, "validatorUrl: null")
}
