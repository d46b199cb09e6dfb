package detect

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/mapping"
)

var monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func order(at time.Time, payload string) *envelope.Event {
	return &envelope.Event{ID: "evt", Type: "order", Source: "shop", Timestamp: at, Payload: []byte(payload)}
}

// feed gives a detector some minutes of even traffic, and returns their end.
func feed(d *detector, now time.Time, minutes, perMinute int, reports *[]report) time.Time {
	for range minutes {
		for range perMinute {
			d.observe(order(now, "{}"))
		}
		now = now.Add(time.Minute)
		if found := d.judgeVolume(now); reports != nil {
			*reports = append(*reports, found...)
		}
	}
	return now
}

// story lists the conditions that reports are of, each once for as long as it lasts.
func story(reports []report) (lines []string) {
	for _, r := range reports {
		line := strings.ReplaceAll(strings.TrimPrefix(r.Key, `"order" "shop" `), `"`, "")
		if r.ended {
			line += " ended"
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return slices.Compact(lines)
}

func restarted(t testing.TB, d *detector, now time.Time) *detector {
	state, err := d.save()
	require.NoError(t, err)
	d = newDetector(d.config, now)
	require.NoError(t, d.restore(state))
	return d
}

func TestAnOutageLastsUntilEventsReturn(t *testing.T) {
	var reports []report
	d := newDetector(Config{}, monday)
	now := feed(d, monday, 60, 20, &reports)
	now = feed(d, now, 5*24*60, 0, &reports)
	assert.Equal(t, []string{"drop"}, story(reports))
	feed(restarted(t, d, now), now, 30, 20, &reports)
	assert.Contains(t, story(reports), "drop ended")
}

func TestDowntimeIsNoAnomaly(t *testing.T) {
	var reports []report
	d := newDetector(Config{}, monday)
	down := feed(d, monday, 25*60, 50, &reports)
	up := down.Add(3 * time.Hour)
	d = restarted(t, d, up)
	for at := down; at.Before(up); at = at.Add(time.Second) {
		d.observe(order(at, "{}"))
	}
	now := feed(d, up, 12, 50, &reports)
	assert.Empty(t, reports)
	feed(d, feed(d, now, 6, 150, &reports), 20, 50, &reports)
	assert.Equal(t, []string{"spike", "spike ended"}, story(reports), "the baseline is kept")
}

func TestAPauseOnTheFirstDayIsNoAnomaly(t *testing.T) {
	var reports []report
	d := newDetector(Config{}, monday)
	noon := feed(d, monday, 120, 20, &reports).Add(10 * time.Hour)
	feed(restarted(t, d, noon), noon, 120, 100, &reports)
	assert.Empty(t, reports)
}

func TestANightlyJobBecomesUsual(t *testing.T) {
	d, now := newDetector(Config{}, monday), monday
	for day := range 5 {
		var reports []report
		now = feed(d, feed(d, feed(d, now, 180, 10, &reports), 30, 80, &reports), 24*60-210, 10, &reports)
		assert.Equal(t, day == 0, len(reports) > 0, "day %d: %v", day, story(reports))
	}
}

func TestOneBatchIsNoStream(t *testing.T) {
	var reports []report
	d := newDetector(Config{}, monday)
	feed(d, feed(d, monday.Add(time.Minute), 1, 5000, &reports), 2000, 0, &reports)
	assert.Empty(t, reports)
}

func TestFields(t *testing.T) {
	same := func(payload string) func(int) string { return func(int) string { return payload } }
	random := rand.New(rand.NewPCG(1, 1))
	keyed := func(int) string {
		return fmt.Sprintf(`{"m":{"%c%c%c":1}}`, 'a'+random.IntN(26), 'a'+random.IntN(26), 'a'+random.IntN(26))
	}
	for name, c := range map[string]struct {
		usual, odd func(int) string
		want       []string
	}{
		"appears":            {same(`{"a":1}`), same(`{"a":1,"b":{"c":1}}`), []string{"b appeared", "b appeared ended"}},
		"vanishes":           {same(`{"a":1,"b":{"c":1}}`), same(`{"a":1}`), []string{"b vanished", "b vanished ended"}},
		"turns null":         {same(`{"a":1}`), same(`{"a":null}`), []string{"a vanished", "a vanished ended"}},
		"changes type":       {same(`{"a":[{"b":1}]}`), same(`{"a":[{"b":"1"}]}`), []string{"a[*].b became string", "a[*].b became string ended"}},
		"integer and number": {same(`{"a":1}`), same(`{"a":1.5}`), nil},
		"empty array":        {same(`{"a":[1]}`), same(`{"a":[]}`), nil},
		"dates as keys":      {same(`{"m":{"2026-03-01":1}}`), same(`{"m":{"2026-03-02":1}}`), nil},
		"map":                {keyed, same(`{"m":{"novel":1}}`), nil},
		"IDs":                {same(`{"id":1,"userID":2,"a":{"zip_code":3}}`), same(`{"id":900,"userID":900,"a":{"zip_code":900}}`), nil},
		"counter":            {func(i int) string { return fmt.Sprintf(`{"n":%d}`, i) }, same(`{"n":90000}`), nil},
		"timestamp":          {same(`{"when":1772409600}`), same(`{"when":1772409600000}`), nil},
		"outlier":            {same(`{"paid":2}`), same(`{"paid":1e308}`), []string{"paid value"}},
		"shift down":         {same(`{"paid":200}`), same(`{"paid":2}`), []string{"paid value"}},
		"negative":           {same(`{"stock":5}`), same(`{"stock":-5}`), []string{"stock value"}},
		"not JSON":           {same(`{"a":1}`), same(`{"a":`), nil},
	} {
		t.Run(name, func(t *testing.T) {
			var reports []report
			d := newDetector(Config{SampleSize: 50, MinimumValues: 50}, monday)
			for _, payload := range []func(int) string{c.usual, c.odd, c.usual} {
				for i := range 300 {
					if d.observe(order(monday, payload(i))); i%10 == 9 {
						reports = append(reports, d.judgeFields(monday)...)
					}
				}
				d = restarted(t, d, monday)
			}
			assert.Equal(t, c.want, story(reports))
		})
	}
}

func TestTheKeysOfAHiddenObjectAreSecret(t *testing.T) {
	d := newDetector(Config{SampleSize: 10, MinimumValues: 10}, monday)
	for range 50 {
		d.observe(order(monday, `{"diagnoses":{"asthma":[2],"gout":[[2]],"flu":2},"pins":[2]}`))
	}
	for range 10 {
		d.observe(order(monday, `{"diagnoses":{"asthma":[900,"x"],"gout":[[900,"x"]],"flu":900,"acne":1},"pins":[900]}`))
	}
	redactor := mapping.NewRedactor([]mapping.Field{{SourceField: "diagnoses", Excluded: true}, {SourceField: "pins", Excluded: true}})
	var titles []string
	for _, r := range d.judgeFields(monday) {
		if f, shown := r.redacted(redactor); shown {
			titles = append(titles, f.Title)
		}
	}
	assert.Equal(t, []string{"pins[*] has an unusual value"}, titles)
}

func TestMemoryIsBounded(t *testing.T) {
	d := newDetector(Config{}, monday)
	feed(d, monday, 1, 10, nil)
	for i := range 3 * maxStreams {
		d.observe(&envelope.Event{Type: fmt.Sprint(i), Timestamp: monday, Payload: []byte(`{"a":1}`)})
		d.observe(order(monday.Add(time.Duration(i)*time.Minute), fmt.Sprintf(`{"k%d":1}`, i)))
	}
	assert.LessOrEqual(t, len(d.streams), maxStreams)
	s := d.streams[streamID{"order", "shop"}]
	assert.EqualValues(t, 10+3*maxStreams, s.Root.Objects, "a busy stream is kept")
	assert.LessOrEqual(t, s.Root.descendants(), maxStreamFields)
	assert.LessOrEqual(t, len(s.Volume.pending), maxPending)
}

func TestAConstantFieldIsJudgedForEver(t *testing.T) {
	c, v := Defaults(), new(values)
	for range 10 * valuesKept {
		v.add(&c, 20)
	}
	assert.Equal(t, usual, v.add(&c, 20))
	assert.Equal(t, outlier, v.add(&c, 940))
}

func TestTheMostSevereOutlierOfACheckIsTold(t *testing.T) {
	d := newDetector(Config{MinimumValues: 10}, monday)
	for _, total := range append(slices.Repeat([]int{20}, 50), 100, 940, 120) {
		d.observe(order(monday, fmt.Sprintf(`{"total":%d}`, total)))
	}
	reports := d.judgeFields(monday)
	require.Len(t, reports, 1)
	assert.Equal(t, "total is 47x its usual value", reports[0].Title)
	assert.Equal(t, 3, reports[0].Count)
}

func TestAnyTimeZoneCanBeSaved(t *testing.T) {
	d := newDetector(Config{}, monday)
	d.observe(order(monday.In(time.FixedZone("", -60)), "{}")) // Gob refuses this one.
	assert.Len(t, restarted(t, d, monday).streams, 1)
}

func TestAlertsOnMembersEndWhenTheirObjectLeaves(t *testing.T) {
	const bare, whole, changed = `{"a":1}`, `{"a":1,"b":{"c":1,"e":1}}`, `{"a":1,"b":{"d":1,"e":"x"}}`
	for name, c := range map[string]struct{ payloads, open []string }{
		"a new object":     {[]string{bare, whole, changed, bare}, nil},
		"a settled object": {[]string{whole, changed, bare}, []string{"b vanished"}},
		"another type":     {[]string{whole, changed, `{"a":1,"b":"x"}`}, []string{"b became string"}},
		"a passing type":   {[]string{`{"a":1,"b":"x"}`, whole, changed, `{"a":1,"b":"x"}`}, nil},
		"it returns":       {[]string{whole, changed, bare, changed}, []string{"b.c vanished", "b.d appeared", "b.e became string"}},
	} {
		t.Run(name, func(t *testing.T) {
			d, open := newDetector(Config{SampleSize: 50}, monday), map[string]bool{}
			for _, payload := range c.payloads {
				for i := range 300 {
					if d.observe(order(monday, payload)); i%10 != 9 {
						continue
					}
					d = restarted(t, d, monday) // Nothing that ends an alert may be left out of the baselines.
					for _, line := range story(d.judgeFields(monday)) {
						if condition, ended := strings.CutSuffix(line, " ended"); ended {
							delete(open, condition)
						} else {
							open[condition] = true
						}
					}
				}
			}
			assert.Equal(t, c.open, slices.Sorted(maps.Keys(open)))
		})
	}
}

func TestEndlessFieldNamesAreBounded(t *testing.T) {
	d, names := newDetector(Config{}, monday), 0
	for i := range 2 * maxFields / 500 {
		members := make([]string, 500)
		for j := range members {
			names++
			members[j] = fmt.Sprintf(`"%c%c%c%c":1`, 'a'+names%26, 'a'+names/26%26, 'a'+names/676%26, 'a'+names/17576)
		}
		d.observe(&envelope.Event{Type: fmt.Sprint(i), Timestamp: monday, Payload: []byte("{" + strings.Join(members, ",") + "}")})
	}
	held := 0
	for _, s := range d.streams {
		held += s.Root.descendants()
	}
	assert.Equal(t, maxFields, held)
	d.judgeFields(monday)
	assert.Less(t, d.fields, maxFields, "room is made for new streams")
}
