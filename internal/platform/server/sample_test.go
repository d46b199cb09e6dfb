package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/server"
	"github.com/braid-go/braid/internal/sqltest"
)

// contents is what a sample held when it was written.
type contents struct {
	// Answers are by the paths of their requests.
	Answers map[string]json.RawMessage
	Topics  map[string][]record
	// Offsets are by group, and then by topic.
	Offsets map[string]map[string]kafkatest.Offsets
}

type record struct {
	Offset, UnixMilli int64
	Key, Value        string
	Headers           []string
}

func (in *instance) records(topic string) (records []record) {
	for _, r := range in.kafka.Read(topic) {
		stored := record{Offset: r.Offset, UnixMilli: r.Timestamp.UnixMilli(), Key: string(r.Key), Value: string(r.Value)}
		for _, h := range r.Headers {
			stored.Headers = append(stored.Headers, h.Key+"="+string(h.Value))
		}
		records = append(records, stored)
	}
	return records
}

// onPostgres returns the settings of an instance with a database, and with a broker that keeps its files in dir.
func onPostgres(t *testing.T, db sqltest.DB, dir string) server.Config {
	embedded, err := broker.Embed(dir, anyPort, platformtest.Logger(t))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, embedded.Close()) })
	return server.Config{Kafka: embedded.Config(), Database: db.DSN}
}

func copyOf(t *testing.T, dir string) string {
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

// These samples stand for what users have on their disks. If a change here or in kfake
// fails the test, that change needs a migration, not a new sample.
func TestStoredDataOfVersion1IsServedWhole(t *testing.T) {
	t.Parallel()
	const embedded, postgres = "testdata/v1/embedded", "testdata/v1/postgresql"
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		start(t, server.Config{Data: copyOf(t, embedded+"/data")}).checkSample(t, embedded)
	})
	t.Run("embedded, without what a clean stop saves", func(t *testing.T) {
		t.Parallel()
		data := copyOf(t, embedded+"/data")
		snapshots, _ := filepath.Glob(filepath.Join(data, "broker/partitions/*/snapshot.json"))
		require.NotEmpty(t, snapshots)
		for _, path := range snapshots {
			require.NoError(t, os.Remove(path))
		}
		start(t, server.Config{Data: data}).checkSample(t, embedded)
	})
	t.Run("postgresql", func(t *testing.T) {
		t.Parallel()
		db := sqltest.Postgres(t)
		dump, err := os.ReadFile(postgres + "/dump.sql")
		require.NoError(t, err)
		_, err = db.ExecContext(t.Context(), string(dump))
		require.NoError(t, err)
		start(t, onPostgres(t, db, copyOf(t, postgres+"/broker"))).checkSample(t, postgres)
	})
}

func (in *instance) checkSample(t *testing.T, dir string) {
	var want contents
	text, err := os.ReadFile(dir + "/contents.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &want))
	for path, answer := range want.Answers {
		assertHolds(t, decode(t, string(answer)), decode(t, in.expect(http.StatusOK, "GET "+path, "")), path)
	}
	for topic, records := range want.Topics {
		assert.Equal(t, records, in.records(topic), topic)
	}
	for group, topics := range want.Offsets {
		for topic, offsets := range topics {
			assert.Equal(t, offsets, in.kafka.Committed(group, topic), "%s in %s", group, topic)
		}
	}

	// The work goes on where it was, and what is written now has the form of what was written then.
	id := in.sendOrder(`"7"`)
	in.awaitOutcomes(id, 1)
	in.expect(http.StatusOK, "POST /api/pipelines/rows/resume", "")
	assert.JSONEq(t, `{"replayed":1}`, in.expect(http.StatusOK, "POST /api/pipelines/rows/dead-letters/replay", ""))
	in.awaitLetters("rows", 2)
	in.awaitOutcomes("rec_legacy_0_2", 1)
	for _, topic := range []string{envelope.RawTopic, "orders", "rows", "events.failed"} {
		old, now := want.Topics[topic], in.records(topic)
		if assert.Len(t, now, len(old)+1, topic) {
			assert.Equal(t, old[len(old)-1].form(), now[len(old)].form(), topic)
		}
	}
}

var valueOrName = regexp.MustCompile(`"[^"]*":?|[^{}\[\]",]+`)

// form returns the names of a record's headers, and its JSON without the values.
func (r record) form() (form []string) {
	for _, h := range r.Headers {
		name, _, _ := strings.Cut(h, "=")
		form = append(form, name)
	}
	slices.Sort(form)
	return append(form, valueOrName.ReplaceAllStringFunc(r.Value, func(token string) string {
		if strings.HasSuffix(token, `":`) {
			return token
		}
		return "_"
	}))
}

func decode(t *testing.T, text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}

// assertHolds lets an answer have fields that it did not have then.
func assertHolds(t *testing.T, want, got any, at string) {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name := range want {
			assertHolds(t, want[name], fields[name], at+"."+name)
		}
	case []any:
		elements, _ := got.([]any)
		require.Len(t, elements, len(want), at)
		for i := range want {
			assertHolds(t, want[i], elements[i], fmt.Sprintf("%s[%d]", at, i))
		}
	default:
		assert.Equal(t, want, got, at)
	}
}

func TestDataOfAnotherVersionIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	for version, reason := range map[string]string{"2\n": "has version 2, which is newer than this program's 1", "": "does not hold the version"} {
		data := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(data, "version"), []byte(version), 0o600))
		_, err := server.Open(t.Context(), local(t, server.Config{Data: data}))
		assert.ErrorContains(t, err, reason)
		files, _ := filepath.Glob(filepath.Join(data, "*"))
		assert.Equal(t, []string{filepath.Join(data, "version")}, slices.DeleteFunc(files, func(f string) bool { return filepath.Base(f) == "lock" }))
	}
}
