package catalog

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (f fixture) having(tag string) fixture {
	f.IfMatch = tag
	return f
}

func TestIfMatchRefusesWhatWasNotSeen(t *testing.T) {
	const put, deploy = "PUT /api/pipelines/p", "POST /api/pipelines/p/versions/1/deploy"
	eachCatalog(t, func(t *testing.T, f fixture) {
		first := f.expect(201, "POST /api/pipelines", definition("p", "in", "out")).ETag
		for _, path := range []string{"", "/versions/1"} {
			response, err := http.Get(f.URL + "/api/pipelines/p" + path)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			assert.Equal(t, first, response.Header.Get("ETag"))
		}
		theirs := f.having(first).expect(200, put, definition("p", "in", "theirs")).ETag
		f.having(first).refused(412, put, definition("p", "in", "mine"), "nothing was saved")
		f.having(first).refused(412, deploy, "", "nothing was deployed")
		v := f.expect(200, "GET /api/pipelines/p", "")
		assert.Equal(t, []any{"theirs", Draft, theirs}, []any{v.DestinationTopic, v.State, v.ETag})
		for _, tag := range []string{"*", first + ", " + theirs, "W/" + theirs} {
			f.having(tag).expect(200, put, definition("p", "in", "theirs"))
		}

		f.having(theirs).activate(1, "")
		second := f.having(theirs).expect(200, put, definition("p", "in", "second")).ETag
		f.having(theirs).refused(412, put, definition("p", "in", "mine"), "read version 2")
		f.having(second).activate(2, "")
		f.having(theirs).refused(412, put, definition("p", "in", "mine"), "read version 2")
		f.having(theirs).activate(1, "")
		assert.Equal(t, 3, f.having(theirs).expect(200, put, definition("p", "in", "mine")).Version.Version, "an edit after a rollback")

		f.expect(204, "DELETE /api/pipelines/p", "")
		f.expect(201, "POST /api/pipelines", definition("p", "in", "out"))
		f.having(first).refused(412, deploy, "", "nothing was deployed")
	})
}

func TestOneOfConcurrentEditorsWins(t *testing.T) {
	eachCatalog(t, func(t *testing.T, f fixture) {
		f = f.having(f.expect(201, "POST /api/pipelines", definition("p", "in", "out")).ETag)
		var editors sync.WaitGroup
		statuses := make([]int, 4)
		for i := range statuses {
			editors.Go(func() { statuses[i] = f.Do("PUT /api/pipelines/p", definition("p", "in", fmt.Sprint("out", i))).Status })
		}
		editors.Wait()
		assert.ElementsMatch(t, []int{200, 412, 412, 412}, statuses)
	})
}
