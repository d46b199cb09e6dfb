package detect

import (
	"context"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/message"
)

func (f fixture) do(statement string, args ...any) {
	_, err := f.DB.Do(f.t.Context(), statement, args...)
	require.NoError(f.t, err)
}

func (f fixture) column(query string) []string {
	values, err := database.Values[string](f.t.Context(), f.DB, query)
	require.NoError(f.t, err)
	return values
}

func (t *term) inspect(look func(*detector)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	look(t.detector)
}

func TestAnOutageLosesNoFinding(t *testing.T) {
	for _, takenOver := range []bool{false, true} {
		t.Run(fmt.Sprint("taken over ", takenOver), func(t *testing.T) {
			platformtest.EachDatabase(t, func(t *testing.T, db *database.DB) {
				f := newFixture(t, db)
				s := f.open(Config{MinimumValues: 10})
				require.NoError(t, s.follow(t.Context()))
				defer s.endTerm(t.Context())

				f.do("ALTER TABLE braid_detect_lease RENAME TO away")
				s.term.Load().inspect(func(d *detector) {
					for i := range 51 {
						d.observe(order(time.Now(), fmt.Sprintf(`{"total":%d}`, 20+920*(i/50)))).Topic = "orders"
					}
				})
				for range 2 {
					require.Error(t, s.follow(t.Context()))
					require.Nil(t, s.term.Load())
				}
				if takenOver {
					f.do("UPDATE away SET holder = 'other', beat = beat + 1")
				}
				f.do("ALTER TABLE away RENAME TO braid_detect_lease")

				require.NoError(t, s.follow(t.Context()))
				assert.Equal(t, []string{"total is 47x its usual value"}, f.column("SELECT title FROM braid_alerts"))
				require.Equal(t, takenOver, s.term.Load() == nil)
				if !takenOver {
					s.term.Load().inspect(func(d *detector) {
						assert.Len(t, d.streams, 1, "what was learnt is kept")
					})
				}
			})
		})
	}
}

func TestNewerBaselinesAreRefusedAndLeftAlone(t *testing.T) {
	platformtest.EachDatabase(t, func(t *testing.T, db *database.DB) {
		f := newFixture(t, db)
		running := f.open(Config{})
		f.do("INSERT INTO braid_detect_baselines (format, state) VALUES (?, ?)", stateFormat+1, []byte("newer"))
		_, err := Open(t.Context(), f.Platform, Config{})
		assert.ErrorContains(t, err, "upgrade the program")
		assert.ErrorContains(t, running.follow(t.Context()), "upgrade the program")
		running.endTerm(t.Context())
		assert.Equal(t, []string{"newer"}, f.column("SELECT state FROM braid_detect_baselines"))
		assert.Equal(t, []string{""}, f.column("SELECT holder FROM braid_detect_lease"), "a newer instance can lead")
	})
}
func TestAFrozenLeaderYieldsToWhatAnotherHasLearnt(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	s := f.open(Config{})
	require.NoError(t, s.follow(t.Context()))
	defer s.endTerm(t.Context())
	frozen := s.term.Load()
	s.lease.until = time.Now().Add(-time.Minute)
	f.do("UPDATE braid_detect_lease SET holder = ''") // The other has come and gone.

	require.NoError(t, s.follow(t.Context()))
	assert.NotSame(t, frozen, s.term.Load())
	assert.Empty(t, f.column("SELECT format FROM braid_detect_baselines"))
}

func TestAFormerLeaderStoresOnlyTheVolumeThatItSawWhole(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	former := &term{service: f.open(Config{})}
	former.service.lease.until = monday
	for title, at := range map[string]time.Time{"whole": monday, "shared": monday.Add(time.Second)} {
		former.due = append(former.due, report{Finding: alert.Finding{Key: title, Title: title, Detector: alert.Volume, Severity: alert.High, At: at}})
	}
	require.NoError(t, former.settle(t.Context()))
	assert.Equal(t, []string{"whole"}, f.column("SELECT title FROM braid_alerts"))
}

func TestAnOutlierIsStoredBeforeItsEventIsCommitted(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	s := f.open(Config{MinimumValues: 10, SchemaInterval: time.Hour})
	_, err := s.lease.hold(t.Context(), time.Now())
	require.NoError(t, err)
	term := &term{service: s, detector: newDetector(s.config, time.Now())}
	learn := func(n int, payload string) error {
		m := message.New([]byte(nil)).With(message.Record{Value: []byte(`{"id":"e","type":"order","payload":` + payload + `}`)})
		return term.learn(t.Context(), message.NewBatch(m.Envelope, slices.Repeat([]message.Message[[]byte]{m}, n)...))
	}
	const alerts = "SELECT title || ', seen ' || occurrences FROM braid_alerts ORDER BY id"
	require.NoError(t, learn(50, `{"total":20,"salary":20}`))

	require.NoError(t, learn(1, `{"total":100,"salary":940}`))
	assert.ElementsMatch(t, []string{"total is 5x its usual value, seen 1", "salary has an unusual value, seen 1"}, f.column(alerts))

	f.do("ALTER TABLE braid_alerts RENAME TO away")
	require.NoError(t, learn(1, `{"total":100}`), "a repeat is only counted")
	require.Error(t, learn(1, `{"total":940}`), "so that it is not committed")
	f.do("ALTER TABLE away RENAME TO braid_alerts")
	s.platform.Versions = func(context.Context) ([]catalog.Version, error) { return nil, ack.Unavailable(io.EOF) }
	err = learn(0, `{}`)
	require.Error(t, err)
	assert.False(t, ack.IsUnavailable(err), "each retry would count the batch again")
	s.platform.Versions = f.Versions

	term.collect(func(d *detector) []report { return d.judgeFields(time.Now()) })
	require.NoError(t, term.settle(t.Context()))
	assert.ElementsMatch(t, []string{"total is 47x its usual value, seen 3", "salary has an unusual value, seen 1"}, f.column(alerts))
}
