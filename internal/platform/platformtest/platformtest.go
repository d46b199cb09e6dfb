// Package platformtest gives tests of the platform's packages a database, a cluster and an API.
package platformtest

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/internal/sqltest"
	"github.com/braid-go/braid/internal/sqlx"
)

// EachDatabase runs f as a subtest on SQLite, and on PostgreSQL if its address is set.
func EachDatabase(t *testing.T, f func(t *testing.T, db *database.DB)) {
	t.Run("sqlite", func(t *testing.T) { f(t, SQLite(t)) })
	t.Run("postgresql", func(t *testing.T) { f(t, &database.DB{DB: sqltest.Postgres(t).DB, Dialect: sqlx.PostgreSQL}) })
}

// SQLite returns an empty database.
func SQLite(tb testing.TB) *database.DB {
	return &database.DB{DB: sqltest.SQLite(tb).DB, Dialect: sqlx.SQLite}
}

// Cluster returns an embedded cluster of the test's own, since the platform's topics have fixed names.
func Cluster(tb testing.TB) (*broker.Cluster, *kafkatest.Cluster) {
	fake := kafkatest.NewFake(tb)
	cluster, err := broker.Connect(broker.Config{Brokers: fake.Brokers, Partitions: 2})
	require.NoError(tb, err)
	tb.Cleanup(cluster.Close)
	return cluster, fake
}

// Noise returns letters and digits that Kafka's client can hardly compress.
func Noise(length int) string {
	var text strings.Builder
	for text.Len() < length {
		text.WriteString(rand.Text())
	}
	return text.String()[:length]
}

// Logger writes to the test's output.
func Logger(tb testing.TB) *slog.Logger { return slog.New(slog.NewTextHandler(tb.Output(), nil)) }

// API returns an API with no operation yet, and a client of it.
func API(tb testing.TB) (*web.API, Client) {
	api := web.NewAPI("test", Logger(tb))
	server := httptest.NewServer(api.Mux)
	tb.Cleanup(server.Close)
	return api, Client{TB: tb, URL: server.URL}
}

// Client makes requests, and ends the test if one gets no answer.
type Client struct {
	TB         testing.TB
	URL, Token string
	// IfMatch is sent as that header, unless it is empty.
	IfMatch string
}

// Answer is a response.
type Answer struct {
	Status int
	Body   string
}

// Do makes a request. route is a method and a path, as in "GET /api/topics".
func (c Client) Do(route, body string) Answer {
	c.TB.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(c.TB.Context(), method, c.URL+path, strings.NewReader(body))
	require.NoError(c.TB, err)
	if request.Header.Set("Content-Type", "application/json"); c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.IfMatch != "" {
		request.Header.Set("If-Match", c.IfMatch)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.TB, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(c.TB, err)
	return Answer{response.StatusCode, string(text)}
}

// Expect makes a request that must be answered with a status, and decodes the answer if there is one.
func Expect[T any](c Client, status int, route, body string) (value T) {
	c.TB.Helper()
	answer := c.Do(route, body)
	require.Equal(c.TB, status, answer.Status, "%s: %s", route, answer.Body)
	if answer.Body != "" {
		require.NoError(c.TB, json.Unmarshal([]byte(answer.Body), &value))
	}
	return value
}
