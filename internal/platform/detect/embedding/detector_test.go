package embedding

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/detect/model"
	"github.com/braid-go/braid/internal/platform/detect/model/modeltest"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/mapping"
)

func TestAFarEventIsOneAlertEvenAfterARestart(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.feed(usual, 40)
		f.feed(usual, 5)
		require.Empty(t, f.raised())

		f.restart("small")
		f.observe("order", odd, 1)
		f.observe("refund", odd, 1) // has no baseline yet
		f.feed(usual, 5)
		f.feed(odd, 1)
		alerts := f.raised()
		require.Len(t, alerts, 1)
		a := alerts[0]
		assert.Equal(t, []any{alert.Embedding, alert.Medium, "order", "evt_46", int64(2)}, []any{a.Detector, a.Severity, a.EventType, a.EventID, a.Occurrences})
		assert.InDelta(t, 1, a.Details["distance"], 1e-6)
		assert.JSONEq(t, odd, string(a.Sample))

		f.feed(odd, 10)
		assert.Equal(t, alert.High, f.raised()[0].Severity)
	})
}

func TestAnotherModelOrSizeStartsANewBaseline(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.feed(usual, 40)
		f.restart("large")
		f.feed(odd, 35)
		assert.Equal(t, 35, f.stored())
		f.provider.Set(embeddings(4))
		f.feed(usual, 2)
		assert.Equal(t, 2, f.stored())
		assert.Empty(t, f.raised())
	})
}

func TestTheBaselineIsBoundedAndFollowsALastingChange(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.feed(usual, 1000)
		assert.Equal(t, 50, f.stored())
		for range 10 {
			f.feed(odd, 50)
		}
		assert.Equal(t, baselineSize, f.stored())
		before := f.raised()[0].Occurrences
		f.feed(odd, 1)
		assert.Equal(t, before, f.raised()[0].Occurrences)

		require.NoError(t, f.store.expire(t.Context(), time.Now().Add(2*retention)))
		assert.Zero(t, f.stored())
	})
}

func TestTheSampleIsBounded(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	f.observe("huge", strings.Repeat("x", maxPayload+1), 1)
	assert.Empty(t, f.sampler.take())
	for i := range 2 * maxTypes {
		f.observe(fmt.Sprint(i), strings.Repeat("x", 100<<10), 1)
	}
	assert.Len(t, f.sampler.types, maxTypes)
	f.observe("1", strings.Repeat("x", maxPayload-100), 50)
	f.observe("2", strings.Repeat("x", maxPayload-100), 50)
	assert.LessOrEqual(t, f.sampler.bytes, maxBytes)
}

func TestARuleAddedAfterSamplingHidesItsField(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	f.observe("order", `{"email":"ana@example.com"}`, 1) // leaves an empty text, which providers refuse
	f.observe("order", `not JSON ana@example.com`, 1)
	f.observe("order", `{"email":"ana@example.com","card":{"number":4111},"total":5}`, 1)
	f.rules.Fields = []mapping.Field{{SourceField: "email", Conversion: mapping.Mask}, {SourceField: "card", Excluded: true}}
	require.NoError(t, f.check(t.Context()))
	requests := f.provider.Requests()
	require.Len(t, requests, 1)
	assert.JSONEq(t, `{"model":"small","input":["total: 5\n"]}`, requests[0].Body)
	assert.Equal(t, "Bearer s3cret-key", requests[0].Header.Get("Authorization"))
}

func TestNothingIsSentIfTheRulesCannotBeRead(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	f.observe("order", usual, 1)
	f.rules.Err = errors.New("no catalog")
	require.ErrorIs(t, f.check(t.Context()), f.rules.Err)
	assert.Empty(t, f.provider.Requests())
}

func TestABadAnswerStoresNothingAndIsNotQuoted(t *testing.T) {
	elsewhere := modeltest.NewProvider(t, embeddings(3))
	second := func(item string) modeltest.Reply {
		return modeltest.Say(200, `{"data":[{"index":0,"embedding":[1,0]},`+item+`]}`)
	}
	for name, c := range map[string]struct {
		reply modeltest.Reply
		want  string
	}{
		"wrong key":      {modeltest.Say(401, `{"error":"s3cret-key"}`), "check the key"},
		"failure":        {modeltest.Say(500, usual), "500"},
		"redirect":       {modeltest.Say(307, "", "Location", elsewhere.URL+"/s3cret"), "redirects"},
		"no body":        {modeltest.Say(200, ""), "no answer"},
		"not JSON":       {modeltest.Say(200, "s3cret"), "no answer"},
		"no data":        {modeltest.Say(200, `{"data":[]}`), "0 embeddings for 2"},
		"index twice":    {second(`{"index":0,"embedding":[1,0]}`), "numbered"},
		"index too high": {second(`{"index":2,"embedding":[1,0]}`), "numbered"},
		"zero":           {second(`{"index":1,"embedding":[0,0]}`), "zero"},
		"two sizes":      {second(`{"index":1,"embedding":[1]}`), "size"},
		"overflow":       {second(`{"index":1,"embedding":[1e99,0]}`), "no answer"},
		"hang":           {modeltest.Hang, "in time"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, platformtest.SQLite(t))
			if f.provider.Set(c.reply); name == "hang" {
				f.config.Timeout = 20 * time.Millisecond
			}
			f.observe("order", usual, 2)
			err := f.check(t.Context())
			require.ErrorContains(t, err, c.want)
			assert.NotRegexp(t, "s3cret|usual", err.Error())
			assert.Zero(t, f.stored())
		})
	}
	assert.Empty(t, elsewhere.Requests())
}

func TestARejectedTypeDoesNotStopTheOthers(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	f.provider.Set(func(w http.ResponseWriter, r *http.Request, body string) {
		if strings.Contains(body, "odd") {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		embeddings(3)(w, r, body)
	})
	for i := range 5 {
		f.observe(fmt.Sprint("bad", i), odd, 1)
		f.observe(fmt.Sprint("good", i), usual, 1)
	}
	require.ErrorContains(t, f.check(t.Context()), "400")
	assert.Equal(t, 5, f.stored())
}

func TestTooManyRequestsPausesTheChecks(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	f.provider.Set(modeltest.Say(429, "", "Retry-After", "3600"))
	f.observe("order", usual, 1)
	f.observe("refund", usual, 1)
	require.ErrorContains(t, f.check(t.Context()), "429")
	f.feed(usual, 1)
	assert.Len(t, f.provider.Requests(), 1)
}

func TestPostgresWithoutPgvectorSaysWhatToDo(t *testing.T) {
	_, err := openStore(t.Context(), connect(t, pgvectorSchema(t)), "small")
	assert.ErrorContains(t, err, "needs the pgvector extension")
}

func TestCheck(t *testing.T) {
	require.NoError(t, Defaults().Check())
	for want, change := range map[string]func(*Config){
		"Anthropic has no embeddings": func(c *Config) { c.URL = "https://API.anthropic.com./v1" },
		".url":                        func(c *Config) { c.URL = "" },
		".model":                      func(c *Config) { c.Model = "" },
		".anomaly-threshold":          func(c *Config) { c.Threshold = 2 },
		".check-interval-ms":          func(c *Config) { c.Interval = 0 },
		".sample-size":                func(c *Config) { c.SampleSize = 0 },
	} {
		c := Defaults()
		c.Enabled, c.URL, c.Model = true, "http://models.test", "small"
		require.NoError(t, c.Check())
		change(&c)
		assert.ErrorContains(t, c.Check(), want)
	}
}

func TestAnAnswerWithoutIndexesIsInOrder(t *testing.T) {
	p := modeltest.NewProvider(t, modeltest.Say(200, `{"data":[{"embedding":[2,0]},{"embedding":[0,2]}]}`))
	vectors, err := vectorsOf(t.Context(), model.Endpoint{URL: p.URL}, []string{"a", "b"})
	require.NoError(t, err)
	assert.Equal(t, []vector{{1, 0}, {0, 1}}, vectors)
}

func TestTextsAreShortenedForASmallModel(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	f.provider.Set(func(w http.ResponseWriter, r *http.Request, body string) {
		if len(body) > 600 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		embeddings(3)(w, r, body)
	})
	f.feed(fmt.Sprintf(`{"a":%q,"b":%[1]q,"c":%[1]q}`, strings.Repeat("x", 290)), 1)
	assert.Equal(t, 1, f.stored())
}

func TestAnOutageLosesNoSample(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	f.feed(usual, 40)
	f.observe("order", odd, 1)
	f.rules.Err = ack.Unavailable(errors.New("down"))
	require.Error(t, f.check(t.Context()))
	f.rules.Err = nil
	require.NoError(t, f.check(t.Context()))
	assert.Len(t, f.raised(), 1)
}

func TestEndlessTypesAreBounded(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		f.feed(usual, 40)
		require.NoError(t, f.db.Transact(t.Context(), func(ctx context.Context) (err error) {
			for i := range 3 * maxTypes {
				err = errors.Join(err, f.store.add(ctx, fmt.Sprint(i), []vector{{1, 0, 0}}))
			}
			return err
		}))
		f.feed(odd, 1)
		assert.Equal(t, 41+2*maxTypes-1, f.stored())
		assert.Len(t, f.raised(), 1, "an established baseline is kept")
	})
}

func TestLongNamesCountInTheSample(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	f.observe(strings.Repeat("x", maxPayload), usual, 1)
	assert.Empty(t, f.sampler.take())
}

func TestTheLargestVectorsAreStored(t *testing.T) {
	eachDatabase(t, func(t *testing.T, f *fixture) {
		v := make(vector, maxDimensions)
		v[0], v[1] = 1, math.SmallestNonzeroFloat32
		require.NoError(t, f.store.add(t.Context(), "order", []vector{v, v}))
		usual, err := f.store.baseline(t.Context(), "order", maxDimensions)
		require.NoError(t, err)
		assert.InDelta(t, 0, v.distance(usual.centre), 1e-6)
	})
}
