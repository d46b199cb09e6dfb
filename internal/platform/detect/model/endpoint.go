// Package model is what the users of a hosted model share: how it is called, what of a
// payload it may see, and the service that does the calling.
package model

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// maxAnswer is the most bytes that are read of an answer.
const maxAnswer = 16 << 20

// Endpoint is a model at a provider.
type Endpoint struct {
	// URL is the base of the API, as https://api.openai.com/v1. One with no path gets /v1.
	URL   string
	Model string
	// Key may be empty, for a server that asks for none.
	Key string
	// Timeout limits each call. Zero is a minute.
	Timeout time.Duration
}

// Check says which of the flags that begin with prefix is wrong. It quotes no URL, which may hold a secret.
func (e Endpoint) Check(prefix string) error {
	u, err := url.Parse(e.URL)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return fmt.Errorf("%s.url takes the base of an API, as http://127.0.0.1:11434/v1", prefix)
	case u.User != nil || strings.ContainsAny(e.URL, "?#"):
		return fmt.Errorf("%s.url must have no login and no query: a key goes in %[1]s.api-key-file", prefix)
	case e.Model == "":
		return fmt.Errorf("%s.model must name a model", prefix)
	case e.Timeout < 0:
		return fmt.Errorf("%s.timeout-ms must not be negative", prefix)
	}
	return nil
}

// At reports whether the endpoint is in a DNS domain.
func (e Endpoint) At(domain string) bool {
	u, err := url.Parse(e.URL)
	return err == nil && strings.HasSuffix("."+strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), "."+domain)
}

// Limit returns the time that a call may take.
func (e Endpoint) Limit() time.Duration {
	if e.Timeout == 0 {
		return time.Minute
	}
	return e.Timeout
}

// Client returns a client that limits the time and the size of an answer, and follows no redirect.
func (e Endpoint) Client() *http.Client {
	return &http.Client{Timeout: e.Limit(), Transport: strict{http.DefaultTransport}}
}

// strict turns every answer but a success into a [Refusal].
type strict struct{ next http.RoundTripper }

func (s strict) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, refusalOf(response)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	return response, nil
}

// Post calls an operation of an OpenAI-compatible API, as "embeddings". Its errors are [Discreet].
func (e Endpoint) Post(ctx context.Context, operation string, question, answer any) error {
	body, err := json.Marshal(question)
	if err != nil {
		return Discreet(err)
	}
	base := strings.TrimSuffix(strings.TrimRight(e.URL, "/"), "/"+operation)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, base+"/"+operation, bytes.NewReader(body))
	if err != nil {
		return Discreet(err)
	}
	if request.URL.Path == "/"+operation {
		request.URL.Path = "/v1/" + operation
	}
	if request.Header.Set("Content-Type", "application/json"); e.Key != "" {
		request.Header.Set("Authorization", "Bearer "+e.Key)
	}
	response, err := e.Client().Do(request)
	if err != nil {
		return Discreet(err)
	}
	defer response.Body.Close()
	return Discreet(json.NewDecoder(response.Body).Decode(answer))
}

// Discreet returns what may be logged of a call's error. A provider's own words are left
// out, since they may quote the key or the request.
func Discreet(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[Refusal](err); ok {
		return refusal
	}
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return errors.New("the provider has not answered in time")
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("reach the provider: %w", network)
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("reach the provider: %w", certificate)
	}
	return errors.New("the provider has given no answer in the form of its API")
}
