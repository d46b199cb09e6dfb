package server_test

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/server"
)

const anyPort = "127.0.0.1:0"

// instance is a running server. Its log may be read once it has stopped.
type instance struct {
	platformtest.Client
	kafka *kafkatest.Cluster
	log   strings.Builder
	stop  func()
}

func local(t *testing.T, config server.Config) server.Config {
	config.Listen, config.KafkaListen, config.Data = cmp.Or(config.Listen, anyPort), cmp.Or(config.KafkaListen, anyPort), cmp.Or(config.Data, t.TempDir())
	return config
}

func start(t *testing.T, config server.Config) *instance {
	in := new(instance)
	config.Logger = slog.New(slog.NewTextHandler(io.MultiWriter(t.Output(), &in.log), &slog.HandlerOptions{Level: slog.LevelDebug}))
	s, err := server.Open(t.Context(), local(t, config))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, s.Run(ctx)) })
	in.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(in.stop)
	in.Client, in.kafka = platformtest.Client{TB: t, URL: s.URL}, kafkatest.At(t, s.Brokers)
	in.awaitHealth(http.StatusOK)
	return in
}

// await polls on the test's goroutine, so that the condition may end the test.
func (in *instance) await(done func() bool) {
	in.TB.Helper()
	ticker := time.NewTicker(25 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(kafkatest.Patience); !done(); <-ticker.C {
		require.True(in.TB, time.Now().Before(deadline), "the wait is over")
	}
}

func (in *instance) awaitHealth(status int) {
	in.TB.Helper()
	in.await(func() bool { return in.Do("GET /api/health", "").Status == status })
}

func (in *instance) expect(status int, route, body string) string {
	in.TB.Helper()
	answer := in.Do(route, body)
	require.Equal(in.TB, status, answer.Status, "%s: %s", route, answer.Body)
	return answer.Body
}

// status returns one that has its figures, which it lacks if a check has run out of time.
func (in *instance) status() (status server.Status) {
	in.await(func() bool {
		status = platformtest.Expect[server.Status](in.Client, http.StatusOK, "GET /api/status", "")
		return status.Status == server.Up
	})
	return status
}

func TestOpenRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	taken := t.TempDir()
	in := start(t, server.Config{Data: taken, Roles: []string{server.Admin}})
	for reason, config := range map[string]server.Config{
		`no role "runer"`:            {Roles: []string{"runer"}},
		"--kafka-listen takes":       {KafkaListen: "9092"},
		"--database needs --brokers": {Database: "postgres:///braid"},
		"must not be negative":       {Retention: -time.Hour},
		"another braid serve":        {Data: taken},
		"--listen chooses":           {Listen: strings.TrimPrefix(in.URL, "http://")},
		"--kafka-listen chooses":     {KafkaListen: in.kafka.Brokers[0]},
	} {
		_, err := server.Open(t.Context(), local(t, config))
		assert.ErrorContains(t, err, reason)
	}
}

func TestAnInstanceAnswersOnlyForItsRoles(t *testing.T) {
	t.Parallel()
	for role, served := range map[string][]string{
		server.Ingest: {}, server.Runner: {}, server.Archive: {"/api/events/stats"}, server.Admin: {"/api/events/stats", "/api/pipelines", "/api/topics"},
	} {
		in, got := start(t, server.Config{Roles: []string{role}}), []string{}
		for _, path := range []string{"/api/events/stats", "/api/pipelines", "/api/topics"} {
			if in.Do("GET "+path, "").Status == http.StatusOK {
				got = append(got, path)
			}
		}
		assert.Equal(t, served, got, role)
		assert.Equal(t, role == server.Ingest, in.Do("POST /api/events", "{}").Status == http.StatusBadRequest, role)
		assert.Equal(t, []string{role}, in.status().Roles)
		in.stop()
	}
}

func TestHealthFollowsAnOutageOfKafka(t *testing.T) {
	t.Parallel()
	link := new(kafkatest.Link)
	in := start(t, server.Config{
		Roles: []string{server.Ingest}, Kafka: broker.Config{Brokers: kafkatest.NewFake(t).Brokers, Options: []kgo.Opt{link.Option()}},
	})
	link.Cut()
	in.awaitHealth(http.StatusServiceUnavailable)
	assert.Contains(t, in.expect(http.StatusOK, "GET /api/status", ""), `"kafka":"reach Kafka`)
	link.Restore()
	in.awaitHealth(http.StatusOK)
	in.send("{}")
	assert.Contains(t, in.expect(http.StatusOK, "GET /metrics", ""), `braid_pipeline_ready{pipeline="ingest",role="ingest"}`)
}
