package catalog

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/platformtest"
)

type fixture struct {
	*Catalog
	platformtest.Client
}

func eachCatalog(t *testing.T, f func(*testing.T, fixture)) {
	t.Parallel()
	platformtest.EachDatabase(t, func(t *testing.T, db *database.DB) {
		cluster, _ := platformtest.Cluster(t)
		c, err := Open(t.Context(), db, cluster)
		require.NoError(t, err)
		api, client := platformtest.API(t)
		c.Register(api)
		f(t, fixture{c, client})
	})
}

func definition(name, from, to string) string {
	return fmt.Sprintf(`{"name":%q,"sourceTopic":%q,"destinationTopic":%q,
		"fieldMappings":[{"sourceField":"total","destinationField":"amount","conversion":"TO_LONG"}]}`, name, from, to)
}

func (f fixture) expect(status int, route, body string) Pipeline {
	f.TB.Helper()
	return platformtest.Expect[Pipeline](f.Client, status, route, body)
}

func (f fixture) refused(status int, route, body, because string) {
	f.TB.Helper()
	answer := f.Do(route, body)
	assert.Equal(f.TB, status, answer.Status, "%s: %s", route, answer.Body)
	assert.Contains(f.TB, answer.Body, because, route)
}

func (f fixture) states() (states []State) {
	for _, v := range platformtest.Expect[[]Version](f.Client, 200, "GET /api/pipelines/p/versions", "") {
		states = append(states, v.State)
	}
	return states
}

// obey is the heartbeat of a runner that has tried what p asks.
func (f fixture) obey(runner, failure string) {
	deployments, err := f.Deployments(f.TB.Context())
	require.NoError(f.TB, err)
	d := deployments["p"]
	require.NoError(f.TB, f.Heartbeat(f.TB.Context(), runner, map[string]Report{"p": {Group: d.Group, Generation: d.Generation, Failure: failure}}))
}

// activate deploys a version of p on a runner that then leaves.
func (f fixture) activate(version int, failure string) {
	require.Equal(f.TB, Deploying, f.expect(200, fmt.Sprintf("POST /api/pipelines/p/versions/%d/deploy", version), "").State)
	f.obey("a", failure)
	require.NoError(f.TB, f.Leave(f.TB.Context(), "a"))
}

func TestVersionsGoFromDraftToArchived(t *testing.T) {
	eachCatalog(t, func(t *testing.T, f fixture) {
		assert.JSONEq(t, "[]", f.Do("GET /api/pipelines", "").Body)
		v := f.expect(201, "POST /api/pipelines", definition("p", "in", "out"))
		assert.Equal(t, []any{1, Draft, "events.failed"}, []any{v.Version.Version, v.State, v.ErrorHandling.DeadLetterTopic})
		assert.Equal(t, 1, f.expect(200, "PUT /api/pipelines/p", `{"sourceTopic":"in","destinationTopic":"out","fieldMappings":[]}`).Version.Version)
		f.refused(400, "POST /api/pipelines/p/versions/1/deploy", "", "fieldMappings")
		f.expect(200, "PUT /api/pipelines/p", definition("p", "in", "out"))

		f.activate(1, "")
		topics, err := f.cluster.Topics(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"events.failed", "in", "out"}, topics)
		f.expect(200, "PUT /api/pipelines/p", strings.Replace(f.Do("GET /api/pipelines/p", "").Body, `"out"`, `"other"`, 1))
		list := platformtest.Expect[[]Pipeline](f.Client, 200, "GET /api/pipelines", "")
		assert.Equal(t, []any{"out", Active, 2}, []any{list[0].DestinationTopic, list[0].State, list[0].DraftVersion})

		f.activate(2, "")
		assert.Equal(t, "other", f.expect(201, "POST /api/pipelines/p/draft", "").DestinationTopic)
		assert.Equal(t, []State{Draft, Active, Archived}, f.states())
		f.activate(1, "")
		assert.Equal(t, Paused, f.expect(200, "POST /api/pipelines/p/pause", "").State)
		assert.Equal(t, []State{Draft, Archived, Paused}, f.states())
		lag, counts, err := f.Summary(t.Context())
		require.NoError(t, err)
		assert.Equal(t, map[string]int64{"p": 0}, lag)
		assert.Equal(t, map[string]int64{"pipelines": 1, "activePipelines": 0, "pausedPipelines": 1, "deployingPipelines": 0}, counts)
		assert.Equal(t, Active, f.expect(200, "POST /api/pipelines/p/resume", "").State)

		f.activate(3, "no room")
		assert.Equal(t, []State{Archived, Archived, Active}, f.states())
		assert.Equal(t, "no room", f.expect(200, "GET /api/pipelines/p/versions/3", "").Error)

		f.refused(409, "DELETE /api/pipelines/p/versions/1", "", "ACTIVE")
		f.expect(204, "DELETE /api/pipelines/p/versions/3", "")
		assert.Equal(t, 4, f.expect(201, "POST /api/pipelines/p/draft", "").Version.Version, "a number is not used again")
		f.expect(204, "DELETE /api/pipelines/p", "")
		versions, err := f.Versions(t.Context())
		require.NoError(t, err)
		assert.Empty(t, versions)
	})
}

func TestRefusalsNameTheirCause(t *testing.T) {
	eachCatalog(t, func(_ *testing.T, f fixture) {
		for _, route := range []string{"GET ", "PUT ", "DELETE ", "GET /versions", "GET /runtime", "POST /draft", "POST /pause", "POST /resume", "POST /test", "POST /versions/1/deploy"} {
			f.refused(404, strings.Replace(route, " ", " /api/pipelines/p", 1), "{}", "no pipeline")
		}
		good := definition("p", "in", "out")
		f.refused(400, "POST /api/pipelines", "{", "")
		f.refused(400, "POST /api/pipelines", strings.Replace(good, "TO_LONG", "TO_GOLD", 1), "TO_GOLD")
		f.refused(400, "POST /api/pipelines", strings.Replace(good, "{", `{"colour":1,`, 1), "colour")
		f.refused(400, "POST /api/pipelines", definition("p", "in", "in"), "destinationTopic")
		f.refused(400, "POST /api/pipelines", definition("p", "braid.replay.q", "out"), "sourceTopic")
		f.expect(201, "POST /api/pipelines", good)
		f.refused(409, "POST /api/pipelines", good, "already")
		f.refused(400, "PUT /api/pipelines/p", definition("q", "in", "out"), "renamed")
		f.refused(409, "POST /api/pipelines/p/pause", "", "no deployed version")
		f.refused(409, "DELETE /api/pipelines/p/versions/1", "", "only one")
		for _, route := range []string{"GET /versions/9", "DELETE /versions/9", "POST /versions/9/deploy", "POST /test?version=9"} {
			f.refused(404, strings.Replace(route, " ", " /api/pipelines/p", 1), "{}", "no version 9")
		}
		f.expect(200, "POST /api/pipelines/p/versions/1/deploy", "")
		f.refused(409, "POST /api/pipelines/p/pause", "", "being deployed")
	})
}

func TestLoopsThroughOtherPipelinesAreRefused(t *testing.T) {
	eachCatalog(t, func(_ *testing.T, f fixture) {
		for name, topics := range map[string][2]string{"p": {"a", "b"}, "q": {"b", "c"}, "r": {"c", "a"}} {
			f.expect(201, "POST /api/pipelines", definition(name, topics[0], topics[1]))
		}
		f.expect(200, "POST /api/pipelines/p/versions/1/deploy", "")
		f.expect(200, "POST /api/pipelines/q/versions/1/deploy", "")
		f.refused(400, "POST /api/pipelines/r/versions/1/deploy", "", "pipeline q")
		f.refused(400, "PUT /api/pipelines/r", definition("r", "b", "a"), "feed itself")
		repair := strings.Replace(definition("s", "events.failed", "a"), "{", `{"errorHandling":{"deadLetterTopic":"lost"},`, 1)
		f.refused(400, "POST /api/pipelines", repair, "feed itself")
	})
}

func TestDeployWaitsForEveryLiveRunner(t *testing.T) {
	eachCatalog(t, func(t *testing.T, f fixture) {
		seen := func(runner string, at int64) {
			_, err := f.db.Do(t.Context(), "UPDATE braid_runners SET seen_at = ? WHERE id = ?", at, runner)
			require.NoError(t, err)
		}
		f.expect(201, "POST /api/pipelines", definition("p", "in", "out"))
		f.expect(200, "POST /api/pipelines/p/versions/1/deploy", "")
		require.NoError(t, f.Heartbeat(t.Context(), "slow", nil))
		seen("slow", 1<<60)
		f.obey("a", "")
		assert.Equal(t, []State{Deploying}, f.states())
		seen("slow", 0)
		f.obey("a", "")
		assert.Equal(t, []State{Active}, f.states())
	})
}

func TestConcurrentDraftsGetNumbersOfTheirOwn(t *testing.T) {
	eachCatalog(t, func(t *testing.T, f fixture) {
		f.expect(201, "POST /api/pipelines", definition("p", "in", "out"))
		var instances errgroup.Group
		for range 8 {
			instances.Go(func() error {
				c, err := Open(t.Context(), f.db, f.cluster)
				if err == nil {
					_, err = c.copyLatest(t.Context(), "p")
				}
				return err
			})
		}
		require.NoError(t, instances.Wait())
		assert.Len(t, f.states(), 9)
	})
}

func TestPayloadsCanBeTriedWithoutADeploy(t *testing.T) {
	eachCatalog(t, func(t *testing.T, f fixture) {
		f.expect(201, "POST /api/pipelines", definition("p", "in", "out"))
		f.expect(201, "POST /api/pipelines/p/draft", "")
		f.expect(200, "PUT /api/pipelines/p", strings.Replace(definition("p", "in", "out"), "amount", "sum", 1))
		assert.Contains(t, f.Do("POST /api/pipelines/p/test", `{"total":"9007199254740993"}`).Body, `{"sum":9007199254740993}`)
		assert.JSONEq(t, `{"amount":1}`, f.Do("POST /api/pipelines/p/test?version=1", `{"total":1}`).Body)
		f.refused(422, "POST /api/pipelines/p/test", `{"total":"many"}`, "total")
		f.refused(400, "POST /api/pipelines/p/test", `{"total"`, "not JSON")

		try := func(mappings string) Preview {
			return platformtest.Expect[Preview](f.Client, http.StatusOK, "POST /api/preview", `{"fieldMappings":`+mappings+`,"payloads":[{"a":"1"},{"a":"x"}]}`)
		}
		p := try(`[{"sourceField":"a","destinationField":"b","conversion":"TO_LONG"},{"sourceField":"a","destinationField":"c","conversion":"TO_BOOLEAN"}]`)
		assert.JSONEq(t, `{"b":1,"c":true}`, string(p.Results[0].Output))
		assert.Len(t, p.Results[1].Errors, 2)
		assert.Empty(t, p.Results[1].Output)
		assert.NotEmpty(t, try(`[{"sourceField":"a[","destinationField":"b"}]`).DefinitionErrors)
		assert.NotEmpty(t, try(`[{"colour":1}]`).DefinitionErrors)
		f.refused(400, "POST /api/preview", `{"fieldMappings":[],"payloads":[`+strings.Repeat("{},", maxPreviews)+`{}]}`, "at most 20")
		f.refused(400, "POST /api/preview", `[]`, "object")
	})
}

func TestAPreviewsOutputsHaveALimit(t *testing.T) {
	api, client := platformtest.API(t)
	new(Catalog).Register(api)
	var fields []string
	for i := range 100 {
		fields = append(fields, fmt.Sprintf(`{"sourceField":"a","destinationField":"d%d"}`, i))
	}
	body := fmt.Sprintf(`{"fieldMappings":[%s],"payloads":[{"a":%q}]}`, strings.Join(fields, ","), strings.Repeat("x", 100_000))
	assert.Equal(t, http.StatusRequestEntityTooLarge, client.Do("POST /api/preview", body).Status)
}

func TestANameThatIsNotTextIsNotFound(t *testing.T) {
	platformtest.EachDatabase(t, func(t *testing.T, db *database.DB) {
		c, err := Open(t.Context(), db, nil)
		require.NoError(t, err)
		api, client := platformtest.API(t)
		c.Register(api)
		for _, route := range []string{"GET /api/pipelines/%00", "GET /api/pipelines/%ff/versions", "POST /api/pipelines/%00/pause", "DELETE /api/pipelines/%ff"} {
			assert.Equal(t, http.StatusNotFound, client.Do(route, "").Status, route)
		}
	})
}

func TestAHeartbeatInTheSameProcessWakesAWaitingRequest(t *testing.T) {
	eachCatalog(t, func(t *testing.T, f fixture) {
		f.poll = time.Hour
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		looks := 0
		f.await(ctx, func(ctx context.Context) (bool, error) {
			looks++
			return looks == 2, f.Heartbeat(ctx, "a", nil)
		})
		assert.Equal(t, 2, looks)
	})
}
