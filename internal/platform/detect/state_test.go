package detect

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/detect/model/modeltest"
	"github.com/braid-go/braid/internal/platform/platformtest"
)

// sampleState returns the baselines in the sample of version 1.
func sampleState(tb testing.TB, db *database.DB) []byte {
	modeltest.LoadSample(tb, db)
	require.NoError(tb, db.Migrate(tb.Context(), "detect", migrations))
	l := newLease(db)
	leads, err := l.hold(tb.Context(), monday)
	require.NoError(tb, err)
	require.True(tb, leads)
	state, err := l.load(tb.Context())
	require.NoError(tb, err)
	return state
}

func TestVersion1IsRead(t *testing.T) {
	platformtest.EachDatabase(t, func(t *testing.T, db *database.DB) {
		now := monday.Add(70 * time.Minute)
		d := newDetector(Config{SampleSize: 10, MinimumValues: 10}, now)
		require.NoError(t, d.restore(sampleState(t, db)))
		want, err := os.ReadFile("testdata/v1/stream.json")
		require.NoError(t, err)
		require.Len(t, d.streams, 1)
		got, err := json.Marshal(d.streams[streamID{"order", "shop"}])
		require.NoError(t, err)
		assert.JSONEq(t, string(want), string(got))

		// The keys are stored too, hashed, as those of open alerts.
		d.observe(order(now, `{"total":940,"discount":true,"buyer":{"vip":"yes"}}`))
		var keys []string
		for _, r := range d.judgeFields(now) {
			keys = append(keys, r.Key)
		}
		assert.ElementsMatch(t, []string{
			`"order" "shop" "note" vanished`, `"order" "shop" "discount" appeared`, `"order" "shop" "buyer.vip" became string`, `"order" "shop" "total" value`,
		}, keys)
	})
}

func TestDamagedBaselinesAreRefused(t *testing.T) {
	for name, damaged := range map[string]*field{
		"no kinds": {},
		"no tail":  {Kinds: map[string]*trait{"number": {}}, Values: &values{Count: 99}},
	} {
		d := newDetector(Config{}, monday)
		d.observe(order(monday, `{}`)).Root.Children = map[string]*field{"total": damaged}
		state, err := d.save()
		require.NoError(t, err)
		d = newDetector(Config{}, monday)
		assert.Error(t, d.restore(state), name)
		assert.Empty(t, d.streams)
	}
}

func FuzzRestore(f *testing.F) {
	f.Add(sampleState(f, platformtest.SQLite(f)))
	f.Fuzz(func(t *testing.T, state []byte) {
		now := monday.Add(70 * time.Minute)
		d := newDetector(Config{SampleSize: 10, MinimumValues: 10}, now)
		if d.restore(state) != nil {
			return
		}
		d.observe(order(now, `{"id":1,"total":940,"note":1,"buyer":{"vip":2}}`))
		d.judgeFields(now)
		feed(d, now, 20, 1, nil)
		restarted(t, d, now)
	})
}
