package live_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/pipeline/live"
)

func finished(t *testing.T) http.Handler {
	graph := numbers()
	p := pipeline.Start(t.Context(), graph, pipeline.Config{})
	require.NoError(t, p.Wait())
	return live.Handler(graph, p)
}

func do(h http.Handler, method, path string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, httptest.NewRequest(method, path, nil))
	return answer
}

func TestThePageAndItsFilesAreServedUnderAnyPrefix(t *testing.T) {
	view := finished(t)
	mux := http.NewServeMux()
	mux.Handle("/", view)
	mux.Handle("/a/b/", view)
	mux.Handle("/stripped/", http.StripPrefix("/stripped", view))
	mux.Handle("/bare/", http.StripPrefix("/bare/", view))
	for _, prefix := range []string{"/", "/a/b/", "/stripped/", "/bare/"} {
		page := do(mux, http.MethodGet, prefix)
		require.Equal(t, http.StatusOK, page.Code, prefix)
		assert.Contains(t, page.Header().Get("Content-Security-Policy"), "default-src 'self'")
		links := regexp.MustCompile(`(?:src|href)="([^"]*)"`).FindAllStringSubmatch(page.Body.String(), -1)
		require.NotEmpty(t, links)
		for _, link := range links {
			if link[1] != "data:," {
				require.Regexp(t, `^\./`, link[1])
				assert.Equal(t, http.StatusOK, do(mux, http.MethodGet, prefix+link[1][2:]).Code, link[1])
			}
		}
		assert.Equal(t, http.StatusOK, do(mux, http.MethodGet, prefix+"snapshot.json").Code)
		assert.Equal(t, http.StatusNotFound, do(mux, http.MethodGet, prefix+"other").Code)
		assert.Equal(t, http.StatusMethodNotAllowed, do(mux, http.MethodPost, prefix).Code)
	}
}

func TestTheSnapshotHasTheGraphAndItsCounters(t *testing.T) {
	body := do(finished(t), http.MethodGet, "/snapshot.json").Body
	assert.Contains(t, body.String(), `"deadLettered":1`)
	var s live.Snapshot
	require.NoError(t, json.Unmarshal(body.Bytes(), &s))
	assert.Equal(t, live.Node{Name: "read", Kind: "source", System: "memory", Topic: "in"}, s.Nodes[0])
	assert.Equal(t, []live.Edge{
		{From: "read", To: "write", Channel: "numbers"},
		{From: "read", To: "dead-letter", Channel: "dead-letter", DeadLetters: true},
	}, s.Edges)
	assert.EqualValues(t, 3, s.Stats.Stage("read").Received)
	assert.False(t, s.Health.Live)
	assert.NotZero(t, s.TakenAt)
}

func TestASnapshotOfNothingHasEmptyLists(t *testing.T) {
	text, err := json.Marshal(live.Take(nil, nil))
	require.NoError(t, err)
	assert.NotContains(t, string(text), "null")

	unstarted := live.Take(numbers(), nil)
	assert.Len(t, unstarted.Nodes, 3)
	assert.Equal(t, pipeline.Health{Reason: "not started"}, unstarted.Health)
}
