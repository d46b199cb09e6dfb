// Package registry connects codecs to a Confluent schema registry. The codecs are
// in the subpackages avro and protobuf, so a program links only the one it uses.
//
// A record is a zero byte, the id of the writer's schema in four bytes, and the
// value. A codec asks the registry when it first meets an id or a topic.
//
// A registry that is down, times out, is overloaded or refuses the credentials
// gives an error marked with ack.Unavailable: the stage waits for it, and no
// message is skipped or dead-lettered. So does writing with a schema that the
// registry lacks or refuses, which is no fault of the message. A record that is not
// framed, or whose id the registry says it does not know, gives a permanent error.
package registry

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/braid-go/braid/codec/registry/internal/schemas"
)

// Config says where the registry is and how codecs use it. Only URLs is required.
type Config struct {
	// URLs are the registry's addresses. The next is tried if one is unavailable.
	URLs []string
	// Register lets a codec register the schema that it writes with. Without it,
	// the schema must be registered under the subject already.
	Register bool
	// Subject names the subject to write under, given the topic and the full name of
	// the record or message type. The default is the topic followed by "-value".
	Subject func(topic, name string) string
	// CacheSize is how many writers' schemas, and how many topics, each codec
	// remembers. The default is 1,000.
	CacheSize int
	// Timeout limits each request. The default is 5 seconds. A client given with
	// sr.HTTPClient has its own.
	Timeout time.Duration
	// Options go to the client library, for example sr.BasicAuth or sr.DialTLSConfig.
	Options []sr.ClientOpt
}

// Client is a registry that any number of codecs may share. It needs no closing.
type Client schemas.Client

// New checks the configuration and returns a client. It does no I/O.
func New(cfg Config) (*Client, error) {
	if cfg.CacheSize < 0 || cfg.Timeout < 0 {
		return nil, errors.New("schema registry: CacheSize and Timeout must not be negative")
	}
	api, err := sr.NewClient(append([]sr.ClientOpt{
		sr.URLs(cfg.URLs...),
		sr.HTTPClient(&http.Client{Timeout: cmp.Or(cfg.Timeout, 5*time.Second)}),
	}, cfg.Options...)...)
	if err != nil {
		return nil, fmt.Errorf("schema registry: %w", err)
	}
	var servers []*sr.Client
	for i, raw := range api.OptValue(sr.URLs).([]string) {
		// Errors quote the URL of a request, so it must hold no secret.
		switch u, err := url.Parse(raw); {
		case err != nil || u.Host == "":
			return nil, fmt.Errorf("schema registry: URLs[%d] is not a valid URL", i)
		case u.User != nil || u.RawQuery != "":
			return nil, fmt.Errorf("schema registry: URLs[%d] has credentials or a query: use sr.BasicAuth or sr.BearerToken in Options", i)
		}
		// The library stays with a server that answers, whatever it says, so each gets a
		// client of its own. They share the HTTP client, which has its TLS settings by now.
		server, err := sr.NewClient(append(slices.Clip(api.Opts()), sr.URLs(raw), sr.DialTLSConfig(nil))...)
		if err != nil {
			return nil, fmt.Errorf("schema registry: %w", err)
		}
		servers = append(servers, server)
	}
	subject := cfg.Subject
	if subject == nil {
		subject = func(topic, _ string) string { return topic + "-value" }
	}
	return (*Client)(schemas.NewClient(servers, subject, cfg.Register, cmp.Or(cfg.CacheSize, 1000))), nil
}
