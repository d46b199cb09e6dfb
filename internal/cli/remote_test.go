package cli

import (
	"context"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/server"
	"github.com/braid-go/braid/internal/platform/web"
)

const remoteToken = "a-token-for-the-tests"

// site is a server of the test's own. Every command that it runs has its --url.
type site struct {
	t   *testing.T
	url string
}

func newSite(t *testing.T) site {
	t.Setenv("BRAID_TOKEN", remoteToken)
	s, err := server.Open(t.Context(), server.Config{
		Listen: "127.0.0.1:0", KafkaListen: "127.0.0.1:0", Data: t.TempDir(), Guard: web.Guard{Token: remoteToken}, Logger: platformtest.Logger(t),
	})
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- s.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		assert.NoError(t, <-done)
	})
	at := site{t, s.URL}
	at.await(`Status +UP`, "status")
	return at
}

// canned is a server with one answer.
func canned(t *testing.T, status int, body string) *httptest.Server {
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(s.Close)
	return s
}

func cannedSite(t *testing.T, status int, body string) site {
	s := canned(t, status, body)
	s.Start()
	return site{t, s.URL}
}

// run splits words at spaces, and takes the further arguments as they are.
func (s site) run(words string, args ...string) result {
	return braid(s.t, slices.Insert(append(strings.Fields(words), args...), 1, "--url", s.url)...)
}

func (s site) ok(words string, args ...string) string {
	s.t.Helper()
	r := s.run(words, args...)
	require.Zero(s.t, r.status, r.stderr)
	return r.stdout
}

func (s site) await(pattern, words string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		r := s.run(words)
		assert.Regexp(c, pattern, r.stdout, r.stderr)
	}, kafkatest.Patience, kafkatest.Tick)
}

func (s site) file(text string) string {
	path := filepath.Join(s.t.TempDir(), "input")
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestEventsAndTopics(t *testing.T) {
	s := newSite(t)
	const exact = `{"n":12345678901234567890.10,"s":"<é>"}`
	assert.Regexp(t, `^Accepted evt_\S+\n$`, s.ok("events send --type a --source shop --payload", exact))
	sent := s.ok(`events send --json --source till --metadata {"k":1} --type`, "b\x1b[2J", "--file", s.file("\uFEFF{\"c\":\r\n\"\u009b\u202e\"}\r\n"))
	assert.Contains(t, sent, `"c": "\u009b\u202e"`)
	assert.Contains(t, sent, `"k": 1`)

	assert.Equal(t, "Created topic mine (partitions: 3)\n", s.ok("topics create mine --partitions 3"))
	assert.Equal(t, "Topic mine exists already (partitions: 3)\n", s.ok("topics create mine"))
	assert.JSONEq(t, `{"name":"mine","partitions":3,"created":false}`, s.ok("topics create mine --partitions 3 --json"))
	assert.Equal(t, "Created topic plain (partitions: 1)\n", s.ok("topics create plain"))
	assert.Equal(t, "events.raw\nmine\nplain\n", s.ok("topics list"))
	assert.Contains(t, s.ok("topics sample events.raw"), exact)
	assert.Contains(t, s.ok("topics sample events.raw --json"), `"n": 12345678901234567890.10,`)
	assert.Equal(t, 1, strings.Count(s.ok("topics sample events.raw --count 1"), "\n"))
	assert.Regexp(t, `^PATH +TYPE +OCCURRENCES\nn +\w+ +1\ns +\w+ +1\n$`, s.ok("topics schema events.raw --type a"))
	assert.Regexp(t, `^PATH +TYPE +OCCURRENCES\n$`, s.ok("topics schema events.raw --type a,b"))
	assert.Contains(t, s.ok("topics schema events.raw --type a --type b --json"), `"n"`)
	assert.Equal(t, "events.raw\n:4\n", s.ok("__complete topics schema", "events.r"))

	s.await(`1 of 2: --page 1`, "events search --size 1")
	found := s.ok("events search --source till --status RECEIVED --from 2020-01-01T00:00:00+02:00 --sort timestamp,asc")
	assert.Regexp(t, `^ID .*\nevt_.* b\\u001b\[2J +till +RECEIVED +\{"c":.*\n$`, found)
	assert.Contains(t, s.ok("events search --type a --json"), "12345678901234567890.10")

	for words, cause := range map[string]string{
		"topics sample nope":                                        `there is no topic "nope"`,
		"topics sample events.raw --count 101":                      "query.count",
		"topics sample":                                             "usage: braid topics sample TOPIC",
		"topics create mine --partitions 2":                         "is 3, not 2",
		"topics create a --partitions 0":                            "at least 1",
		"topics create a --partitions 1001":                         "body.partitions",
		"topics create a/b":                                         `"a/b" is not a topic name`,
		"topics create ..":                                          "is not a topic name",
		"topics create braid.replay.p":                              "is reserved",
		"topics lsit":                                               "unknown command",
		"events search --size 0":                                    "query.size",
		"events send --payload {}":                                  "missing --type, --source",
		"events send --type a --source b":                           "either --payload or --file",
		"events send --type a --source b --payload {":               "the payload is not JSON",
		"events send --type a --source b --payload []":              "payload must be a JSON object",
		"events send --type a --source b --payload {} --metadata x": "--metadata is not JSON",
	} {
		s.run(words).assertFailed(t, cause)
	}

	t.Setenv("BRAID_TOKEN", "")
	s.run("status").assertFailed(t, "set BRAID_TOKEN")
	assert.Equal(t, ":4\n", s.ok("__complete topics schema", ""))
	s.ok("status --token-file", s.file(remoteToken+"\r\n"))
	assert.Zero(t, braid(t, "--url", strings.TrimPrefix(s.url, "http://")+"/", "status", "--token-file", s.file(remoteToken)).status)
}

func TestPipelineLife(t *testing.T) {
	s := newSite(t)
	assert.Equal(t, "orders version 1 is DRAFT\n", s.ok("pipelines create --name orders --source events.raw --dest out"))
	s.run("pipelines create --name orders --source events.raw --dest out").assertFailed(t, "409")
	s.run("pipelines deploy orders").assertFailed(t, "no fieldMappings")

	const yaml = "name: orders\nsourceTopic: events.raw\ndestinationTopic: out\nfieldMappings:\n- {sourceField: total, destinationField: amount"
	assert.Equal(t, "orders version 1 is ACTIVE\n", s.ok("pipelines apply --deploy", s.file(yaml+", conversion: TO_DOUBLE}\n")))
	assert.Equal(t, "{\n  \"amount\": 49.99\n}\n", s.ok(`pipelines test orders {"total":"49.99"}`))
	s.run("pipelines test orders --file", s.file(`{"total":"much"}`)).assertFailed(t, "total")
	s.ok(`events send --type a --source b --payload {"total":"much"}`)
	s.await(`evt_.*TO_DOUBLE`, "pipelines dead-letters orders")

	assert.Equal(t, "orders version 2 is DRAFT\n", s.ok("pipelines draft orders"))
	assert.Equal(t, "orders version 2 is DRAFT\n", s.ok("pipelines apply", s.file(yaml+"}\n")))
	assert.Contains(t, s.ok(`pipelines test orders --version 2 {"total":"much"}`), "much")
	assert.Regexp(t, `\norders +1 +ACTIVE +2 +events.raw +out +1\n$`, s.ok("pipelines list"))
	assert.Regexp(t, `(?s)State +ACTIVE\n.*total +amount +TO_DOUBLE\n$`, s.ok("pipelines get orders"))
	assert.Equal(t, "orders version 2 is ACTIVE\n", s.ok("pipelines deploy orders"))
	assert.Equal(t, "Dead letters sent to be run again: 1\n", s.ok("pipelines replay orders"))
	s.await(`"amount":"much"`, "topics sample out")

	assert.Equal(t, "orders version 1 is ACTIVE\n", s.ok("pipelines deploy orders --version 1"))
	assert.Regexp(t, `\n2 +ARCHIVED .*\n1 +ACTIVE `, s.ok("pipelines versions orders"))
	assert.Equal(t, "orders version 1 is PAUSED\n", s.ok("pipelines pause orders"))
	assert.Contains(t, s.ok("pipelines resume orders --json"), `"state": "ACTIVE"`)
	assert.Equal(t, "orders\n:4\n", s.ok("__complete pipelines pause", "o"))
	assert.Equal(t, "Deleted orders\n", s.ok("pipelines delete orders"))
	s.run("pipelines get orders").assertFailed(t, "404")

	assert.Equal(t, "new version 1 is DRAFT\n", s.ok("pipelines apply", s.file(`{"name":"new","sourceTopic":"a","destinationTopic":"b","fieldMappings":[]}`)))
	s.run("pipelines apply", s.file(yaml+", converson: MASK}\n")).assertFailed(t, "converson")
	s.run("pipelines delete new/versions/1").assertFailed(t, "404")
}

func TestAnswersThatAreFailures(t *testing.T) {
	const deploy = "pipelines deploy a --version 2"
	cannedSite(t, 200, `{"state":"DRAFT","error":"no\u001b[2J"}`).run(deploy).assertFailed(t, `has failed: no\u001b[2J`)
	cannedSite(t, 200, `{"state":"DEPLOYING"}`).run(deploy).assertFailed(t, "still waiting")
	cannedSite(t, 200, `{"state":"ARCHIVED"}`).run(deploy).assertFailed(t, "replaced")
	cannedSite(t, 200, `<html>`).run("status").assertFailed(t, "is it a Braid server?")
	cannedSite(t, 502, `<html>`).run("status").assertFailed(t, "502 Bad Gateway")
	down := cannedSite(t, 200, `{"status":"DOWN","problems":{"kafka":"gone"}}`).run("status")
	assert.Equal(t, 1, down.status)
	assert.Regexp(t, "kafka +gone", down.stdout)
}

func TestReachingTheServer(t *testing.T) {
	site{t, "http://127.0.0.1:0"}.run("status").assertFailed(t, `start one with "braid serve"`) // Nothing can listen on port 0.
	site{t, "http://me:secret@127.0.0.1:0"}.run("status").assertFailed(t, "with no login")

	secure := canned(t, 200, `{"status":"UP"}`)
	secure.StartTLS()
	s := site{t, secure.URL}
	s.run("status").assertFailed(t, "--ca")
	s.ok("status --ca", s.file(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))))
}

func TestApplyDeploysOnlyWhatItHasSaved(t *testing.T) {
	fake := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/deploy") {
			web.WriteProblem(w, http.StatusPreconditionFailed, "it is no longer "+r.Header.Get("If-Match"))
			return
		}
		_, _ = io.WriteString(w, `{"version":1,"etag":"\"saved\""}`)
	}))
	t.Cleanup(fake.Close)
	s := site{t, fake.URL}
	r := s.run("pipelines apply --deploy", s.file(`{"name":"p","sourceTopic":"a","destinationTopic":"b","fieldMappings":[]}`))
	assert.Contains(t, r.stderr, `it is no longer "saved"`)
}
