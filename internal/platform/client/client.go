// Package client calls the platform's REST API. Answers stay as JSON text, so that no number is rounded.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// patience is longer than any operation waits for the broker or a deploy.
const patience = 2 * time.Minute

// ErrNoServer is the cause of an error when no connection could be made.
var ErrNoServer = errors.New("no server answers")

// Client is a client of one server.
type Client struct {
	base, token, ifMatch string
	http                 *http.Client
}

// New returns a client. An address with no scheme is HTTP, and token and config may be empty.
func New(address, token string, config *tls.Config) (*Client, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(address, "?#") {
		// The address is not quoted, since it may hold a password.
		return nil, errors.New("the server's URL must be like http://host:8090, with no login or query")
	}
	return &Client{base: strings.TrimRight(u.String(), "/"), token: token, http: &http.Client{
		Timeout:   patience,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true},
		// A redirect could turn a write into a read that succeeds, or aim it at something else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// IfMatch returns a client whose requests are refused unless their subject has an entity tag.
func (c Client) IfMatch(tag string) *Client {
	c.ifMatch = tag
	return &c
}

// Path joins segments into the path of an operation, as Path("topics", name, "schema").
func Path(segments ...string) string {
	path := "/api"
	for _, segment := range segments {
		path += "/" + url.PathEscape(segment)
	}
	return path
}

// Do makes a request, and returns the answer's JSON, which is empty for 204. A refusal is a [*Problem].
func (c *Client) Do(ctx context.Context, method, path string, body []byte) (json.RawMessage, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if request.Header.Set("Content-Type", "application/json"); c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if c.ifMatch != "" {
		request.Header.Set("If-Match", c.ifMatch)
	}
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return nil, fmt.Errorf("%w at %s (%w)", ErrNoServer, c.base, failure.Err)
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the server's answer: %w", err)
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, newProblem(response.StatusCode, answer)
	case response.StatusCode != http.StatusNoContent && !json.Valid(answer):
		return nil, fmt.Errorf("the answer of %s is not JSON: is it a Braid server?", c.base)
	}
	return answer, nil
}

// Problem is a refusal by the server.
type Problem struct {
	// Status is the HTTP status.
	Status int
	detail string
}

// Error has the detail, with each field that is at fault.
func (p *Problem) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s (%d %s)", p.detail, p.Status, http.StatusText(p.Status)))
}

// HasStatus reports whether err is a refusal with this status.
func HasStatus(err error, status int) bool {
	p, ok := errors.AsType[*Problem](err)
	return ok && p.Status == status
}

func newProblem(status int, answer []byte) *Problem {
	var document struct {
		Detail string
		Errors []struct{ Location, Message string }
	}
	if json.Unmarshal(answer, &document) != nil || document.Detail == "" {
		return &Problem{status, "the answer is not one of Braid's: check the URL and the names"}
	}
	p := &Problem{status, document.Detail}
	for _, e := range document.Errors {
		if !strings.Contains(document.Detail, e.Message) {
			p.detail += "; " + strings.TrimPrefix(e.Location+": "+e.Message, ": ")
		} else if !strings.Contains(p.detail, e.Location) {
			p.detail += "; at " + e.Location
		}
	}
	return p
}
