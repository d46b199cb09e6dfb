// Package modeltest gives tests a provider on loopback that records its requests, secrets that they
// can change, and stored samples.
package modeltest

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/mapping"
)

// Request is a call that a [Provider] has had.
type Request struct {
	Path, Body string
	Header     http.Header
}

// A Reply answers a call, whose body has been read.
type Reply func(w http.ResponseWriter, r *http.Request, body string)

// Provider is a mock server.
type Provider struct {
	URL string

	mu       sync.Mutex
	reply    Reply
	requests []Request
}

// NewProvider starts a server that ends with the test.
func NewProvider(tb testing.TB, reply Reply) *Provider {
	p := &Provider{reply: reply}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		p.mu.Lock()
		p.requests = append(p.requests, Request{r.URL.Path, string(body), r.Header})
		reply := p.reply
		p.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		reply(w, r, string(body))
	}))
	tb.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// Set changes the reply.
func (p *Provider) Set(reply Reply) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reply = reply
}

// Requests returns the calls so far.
func (p *Provider) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Say replies with a status, a body, and headers as names and values in turn.
func Say(status int, body string, headers ...string) Reply {
	return func(w http.ResponseWriter, _ *http.Request, _ string) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Hang never replies.
func Hang(_ http.ResponseWriter, r *http.Request, _ string) { <-r.Context().Done() }

// LoadSample fills an empty database with the package's tables as version 1 wrote them.
func LoadSample(tb testing.TB, db *database.DB) {
	script, err := os.ReadFile("testdata/v1/" + db.Dialect.Name + ".sql")
	require.NoError(tb, err)
	_, err = db.ExecContext(tb.Context(), string(script))
	require.NoError(tb, err)
}

// Rules stand for the pipelines' fields. They must not be changed during a call of Secrets.
type Rules struct {
	Fields []mapping.Field
	Err    error
}

// Secrets returns the redactor of the fields, and the error.
func (r *Rules) Secrets(context.Context) (*mapping.Redactor, error) {
	return mapping.NewRedactor(r.Fields), r.Err
}
