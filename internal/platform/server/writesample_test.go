package server_test

import (
	"encoding/json"
	"flag"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/server"
	"github.com/braid-go/braid/internal/sqltest"
)

var sampleDir = flag.String("write-sample", "", "the directory for a new sample of stored data; it must not exist")

// TestWriteSample needs BRAID_POSTGRES_URL and pg_dump:
//
//	go test ./internal/platform/server -run WriteSample -write-sample testdata/v2
func TestWriteSample(t *testing.T) {
	if *sampleDir == "" {
		t.Skip("-write-sample is not given")
	}
	db := sqltest.Postgres(t)
	require.NoError(t, os.Mkdir(*sampleDir, 0o755))
	t.Run("embedded", func(t *testing.T) {
		dir := filepath.Join(*sampleDir, "embedded")
		start(t, server.Config{Data: filepath.Join(dir, "data")}).writeSample(t, dir)
	})
	t.Run("postgresql", func(t *testing.T) {
		dir := filepath.Join(*sampleDir, "postgresql")
		start(t, onPostgres(t, db, filepath.Join(dir, "broker"))).writeSample(t, dir)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "dump.sql"), dump(t, db), 0o644))
	})
}

// sessionLines are those of a dump that are not about its tables.
var sessionLines = regexp.MustCompile(`(?m)^(--.*|\\.*|SET .*|SELECT pg_catalog.set_config.*|CREATE SCHEMA .*|)\n`)

// dump returns statements that fill whichever schema is the current one.
func dump(t *testing.T, db sqltest.DB) []byte {
	u, err := url.Parse(db.DSN)
	require.NoError(t, err)
	schema := u.Query().Get("search_path")
	text, err := exec.CommandContext(t.Context(), "pg_dump", "--inserts", "--no-owner", "--no-privileges", "--schema", schema, os.Getenv("BRAID_POSTGRES_URL")).Output()
	require.NoError(t, err)
	return []byte(strings.ReplaceAll(sessionLines.ReplaceAllString(string(text), ""), schema+".", ""))
}

func (in *instance) sendOrder(n string) (id string) {
	return platformtest.Expect[envelope.Event](in.Client, http.StatusAccepted, "POST /api/events",
		`{"type":"order.created","source":"shop","payload":{"n":`+n+`,"card":"4111 é","total":12345678901234567890.50},"metadata":{"trace":"t"}}`).ID
}

// writeSample leaves a pipeline of envelopes with a version in each state and a replayed letter,
// and a paused one of bare records with a letter, and with a record that it has yet to read.
func (in *instance) writeSample(t *testing.T, dir string) {
	const second = `{"description":"Masks the card","sourceTopic":"events.raw","destinationTopic":"orders","eventTypes":["order.created"],
		"errorHandling":{"retries":1,"backoffMs":5},"fieldMappings":[{"sourceField":"n","destinationField":"n"},
		{"sourceField":"card","destinationField":"card","conversion":"MASK"},{"destinationField":"shop.id","defaultValue":1.50},{"sourceField":"total","excluded":true}]}`
	in.deploy("orders", envelope.RawTopic, toLong)
	in.awaitOutcomes(in.sendOrder(`"1"`), 1)
	replayed := in.sendOrder(`"x"`)
	in.awaitLetters("orders", 1)
	in.expect(http.StatusOK, "PUT /api/pipelines/orders", second)
	in.expect(http.StatusOK, "POST /api/pipelines/orders/versions/2/deploy", "")
	in.expect(http.StatusCreated, "POST /api/pipelines/orders/draft", "")
	in.expect(http.StatusOK, "POST /api/pipelines/orders/dead-letters/replay", "")
	in.await(func() bool { return in.awaitOutcomes(replayed, 1).Status == envelope.Processed })

	row := func(value string) *kgo.Record {
		return &kgo.Record{Key: []byte("k"), Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("t")}}}
	}
	in.deploy("rows", "legacy", `"envelope":false,`+toLong)
	in.kafka.Produce("legacy", row(`{"n":"1"}`), row(`not JSON`))
	in.awaitLetters("rows", 1)
	in.awaitOutcomes("rec_legacy_0_0", 1)
	in.expect(http.StatusOK, "POST /api/pipelines/rows/pause", "")
	in.kafka.Produce("legacy", row(`{"n":"3"}`))
	in.awaitOutcomes("rec_legacy_0_2", 0)
	in.await(func() bool {
		lag := in.status().Lag
		return lag[server.Archive] == 0 && lag["orders"] == 0
	})

	text, err := json.MarshalIndent(in.contents(t), "", " ")
	require.NoError(t, err)
	in.stop()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "contents.json"), append(text, '\n'), 0o644))
}

func (in *instance) contents(t *testing.T) contents {
	c := contents{map[string]json.RawMessage{}, map[string][]record{}, map[string]map[string]kafkatest.Offsets{}}
	for _, path := range []string{
		"/api/pipelines", "/api/pipelines/orders/versions", "/api/pipelines/orders/dead-letters", "/api/pipelines/rows/dead-letters",
		"/api/events", "/api/events?status=FAILED", "/api/events/stats", "/api/events/types", "/api/events/sources",
	} {
		c.Answers[path] = json.RawMessage(in.expect(http.StatusOK, "GET "+path, ""))
	}
	topics, err := in.kafka.Admin.ListTopics(t.Context())
	require.NoError(t, err)
	groups, err := in.kafka.Admin.ListGroups(t.Context())
	require.NoError(t, err)
	for topic := range topics {
		if records := in.records(topic); len(records) > 0 {
			c.Topics[topic] = records
		}
	}
	for group := range groups {
		if strings.Contains(group, server.Detect) { // It commits in its own time.
			continue
		}
		c.Offsets[group] = map[string]kafkatest.Offsets{}
		for topic := range c.Topics {
			if offsets := in.kafka.Committed(group, topic); len(offsets) > 0 {
				c.Offsets[group][topic] = offsets
			}
		}
	}
	return c
}
