package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	token       = "the-token-of-everything"
	ingestToken = "the-token-of-ingest"
)

// do calls a handler with no network. headers are names and values in turn.
func do(handler http.Handler, route, body string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(route, " ")
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	r.Host = "localhost:8090"
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, r)
	return w
}

func guarded(g Guard) http.Handler {
	return g.Protect(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
}

func TestTokens(t *testing.T) {
	handler := guarded(Guard{Token: token, IngestToken: ingestToken})
	for statuses, routes := range map[[2]int][]string{ // with no token, and with that of ingest
		{200, 200}: {"GET /api/health", "HEAD /api/health", "GET /", "GET /docs", "GET /docs/start.js", "GET /openapi.json"},
		{401, 200}: {"POST /api/events", "POST /api/events/batch", "POST /EventService/SubmitEvent"},
		{401, 403}: {
			"GET /api/events", "GET /api/status", "GET /metrics", "POST /api/pipelines", "DELETE /api/events", "POST /api/health", "POST /docs",
			"GET //api/events", "GET /docs/../api/events", "GET /docs/%2e%2e/api/events", "GET /%61pi/events", "GET /./metrics",
			"GET /api/health/../events", "GET /api/topics/..%2f..%2fdocs/sample", "GET /api%2fhealth",
			"POST /EventService/../api/pipelines", "POST /api/events/../pipelines", "POST /api/events%2fbatch",
		},
	} {
		for _, route := range routes {
			assert.Equal(t, statuses[0], do(handler, route, "").Code, route)
			assert.Equal(t, statuses[1], do(handler, route, "", "Authorization", "Bearer "+ingestToken).Code, route)
			assert.Equal(t, 200, do(handler, route, "", "Authorization", "bearer "+token).Code, route)
		}
	}
	for _, header := range []string{"Bearer", "Bearer ", token, "Basic " + token, "Bearer " + token[1:], "Bearer " + token + "x"} {
		w := do(guarded(Guard{Token: token}), "POST /api/events", "", "Authorization", header)
		assertProblem(t, w, 401, "token")
		assert.Equal(t, "Bearer", w.Header().Get("WWW-Authenticate"))
	}
}

func TestHosts(t *testing.T) {
	open, closed := guarded(Guard{}), guarded(Guard{Token: token, Hosts: []string{"braid.example"}})
	for host, statuses := range map[string][2]int{
		"localhost": {200, 200}, "LOCALHOST:1": {200, 200}, "127.0.0.1:8090": {200, 200}, "[::1]:8090": {200, 200},
		"192.0.2.1:8090": {403, 200}, "Braid.example:8090": {403, 200},
		"other.example": {403, 403}, "localhost.example": {403, 403}, "127.0.0.1.example": {403, 403}, "": {403, 403},
	} {
		assert.Equal(t, statuses[0], do(open, "GET /docs", "", "Host", host).Code, host)
		assert.Equal(t, statuses[1], do(closed, "GET /docs", "", "Host", host).Code, host)
	}
}

func TestCrossOriginWrites(t *testing.T) {
	handler := guarded(Guard{})
	for _, route := range []string{"POST /api/events", "PUT /api/pipelines/a", "DELETE /api/pipelines/a"} {
		for _, header := range [][]string{{"Origin", "http://other.example"}, {"Origin", "http://localhost:1"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"}} {
			assertProblem(t, do(handler, route, "", header...), 403, "another origin")
		}
		assert.Equal(t, 200, do(handler, route, "", "Origin", "http://localhost:8090").Code)
	}
	read := do(handler, "GET /api/events", "", "Origin", "http://other.example")
	assert.Empty(t, read.Header().Get("Access-Control-Allow-Origin"))
	assert.Contains(t, read.Header().Get("Content-Security-Policy"), "default-src 'self'")
}

func TestCheck(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "localhost:1", "[::1]:1"} {
		assert.NoError(t, Guard{}.Check(address))
	}
	for _, address := range []string{":1", "0.0.0.0:1", "[::]:1", "braid.example:1"} {
		assert.ErrorContains(t, Guard{}.Check(address), "needs a token")
		assert.NoError(t, Guard{Token: token}.Check(address))
	}
	assert.ErrorContains(t, Guard{}.Check("8090"), "host:port")
	for _, g := range []Guard{{Token: "short"}, {IngestToken: token}, {Token: token, IngestToken: token}, {Token: token, IngestToken: "short"}} {
		assert.Error(t, g.Check("localhost:1"))
	}
}
