package web_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/web"
)

func TestBodiesShareOneLimit(t *testing.T) {
	api, _ := platformtest.API(t)
	handler := web.Meter(api.Mux)
	post := func(path, body string, headers ...string) int {
		request, answer := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), httptest.NewRecorder()
		for _, encoding := range headers {
			request.Header.Set("Content-Encoding", encoding)
		}
		handler.ServeHTTP(answer, request)
		return answer.Code
	}
	web.HandleBytes[int](api, web.Operation{Route: "POST /api/bytes", ID: "bytes", Body: 0},
		func(_ context.Context, body []byte) ([]byte, error) { return body, nil })
	web.Handle(api, web.Operation{Route: "POST /api/typed", ID: "typed"},
		func(_ context.Context, in *struct{ Body int }) (int, error) { return in.Body, nil })
	expect := func(status int) {
		assert.Equal(t, status, post("/api/bytes", "1"))
		assert.Equal(t, status, post("/api/typed", "1"))
	}
	api.Mux.HandleFunc("/hog", func(_ http.ResponseWriter, r *http.Request) {
		web.Inflates(r, 64<<20)
		expect(http.StatusOK)
		_, err := io.Copy(io.Discard, r.Body)
		assert.NoError(t, err)
		expect(http.StatusServiceUnavailable)
		assert.Equal(t, http.StatusNotFound, post("/api/no-body", ""))
	})
	post("/hog", strings.Repeat("x", 100_000))
	expect(http.StatusOK)
	assert.Equal(t, http.StatusUnsupportedMediaType, post("/api/bytes", "1", "gzip"))
}
