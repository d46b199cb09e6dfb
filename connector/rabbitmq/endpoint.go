package rabbitmq

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/braid-go/braid/ack"
)

const (
	defaultConnectTimeout = 30 * time.Second
	// maxShortString is the protocol's limit for names and most properties.
	maxShortString = 255
)

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// endpoint is the part of the configuration that sources and sinks share.
type endpoint struct {
	url     string // holds the password: never print it
	address string
	timeout time.Duration
	client  amqp.Config
	dial    dialFunc
	declare Declarations
}

// faults collects what is wrong with a configuration.
type faults struct {
	config string
	errs   []error
}

func (f *faults) addf(format string, args ...any) {
	f.errs = append(f.errs, fmt.Errorf("rabbitmq.%s.%s", f.config, fmt.Sprintf(format, args...)))
}

func (f *faults) checkName(field, name string) {
	if len(name) > maxShortString {
		f.addf("%s is longer than %d bytes", field, maxShortString)
	}
}

func (f *faults) err() error { return errors.Join(f.errs...) }

func newEndpoint(f *faults, rawURL string, secure *tls.Config, dial dialFunc, client amqp.Config, declare Declarations) *endpoint {
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	client.TLSClientConfig = cmp.Or(secure, client.TLSClientConfig)
	uri, ok := parseURL(rawURL)
	if !ok {
		f.addf("URL must have the form amqp[s]://user:password@host:port/vhost, with each part percent-encoded")
	} else if client.TLSClientConfig != nil && uri.Scheme != "amqps" {
		f.addf("TLS is set, but the URL would connect in the clear: begin it with amqps://")
	}
	if client.Recovery != nil {
		f.addf("Client.Recovery would let a late acknowledgement settle another message: leave it nil, since the connector reconnects")
	}
	if client.Dial != nil {
		f.addf("Client.Dial cannot be cancelled: set Dial instead")
	}
	declare.check(f)
	return &endpoint{
		url: rawURL, address: net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)),
		timeout: cmp.Or(time.Duration(uri.ConnectionTimeout)*time.Millisecond, defaultConnectTimeout),
		client:  cloneClient(client), dial: dial, declare: declare.clone(),
	}
}

// parseURL gives no reason for a refusal, because the parsers' reasons quote the URL.
func parseURL(raw string) (uri amqp.URI, ok bool) {
	// An @ beyond the host means that a password has spilt into parts that errors name.
	u, err := url.Parse(raw)
	if err != nil || u.Opaque != "" || strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") {
		return uri, false
	}
	uri, err = amqp.ParseURI(raw)
	return uri, err == nil
}

// cloneClient copies what the client writes to when it connects. It wipes passwords, for one.
func cloneClient(c amqp.Config) amqp.Config {
	c.TLSClientConfig, c.Properties, c.SASL = c.TLSClientConfig.Clone(), maps.Clone(c.Properties), slices.Clone(c.SASL)
	for i, auth := range c.SASL {
		switch auth := auth.(type) {
		case *amqp.PlainAuth:
			c.SASL[i] = new(*auth)
		case *amqp.AMQPlainAuth:
			c.SASL[i] = new(*auth)
		}
	}
	return c
}

// connect logs in, makes the declarations and calls prepare. If it fails, it
// leaves nothing open.
//
// A refused login or certificate is final only at the start. Later it is an outage,
// since a broker that is stopping or has lost its users refuses logins too.
func (e *endpoint) connect(ctx context.Context, atStart bool, prepare func(*connection) error) (*connection, error) {
	c, err := e.attempt(ctx, prepare)
	if atStart && refusesLogin(err) { // The client says the same of a connection that breaks during the login.
		c, err = e.attempt(ctx, prepare)
	}
	if err == nil {
		return c, nil
	}
	final := misconfigured(err)
	if refusesLogin(err) {
		final = atStart
	}
	if final {
		return nil, fmt.Errorf("rabbitmq at %s: %w", e.address, err)
	}
	return nil, e.outage(err)
}

func (e *endpoint) attempt(ctx context.Context, prepare func(*connection) error) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	raw, err := e.dial(ctx, "tcp", e.address)
	if err != nil {
		return nil, err
	}
	c, config := &connection{socket: &socket{Conn: raw}}, cloneClient(e.client)
	config.Dial = func(string, string) (net.Conn, error) { return c.socket, nil }
	if err := c.within(ctx, func() (err error) {
		if c.Connection, err = amqp.DialConfig(e.url, config); err != nil {
			return err
		}
		if err := e.declare.apply(c.Connection); err != nil {
			return err
		}
		return prepare(c)
	}); err != nil {
		c.sever()
		return nil, err
	}
	return c, nil
}

func (e *endpoint) outage(err error) error {
	return ack.Unavailable(fmt.Errorf("rabbitmq at %s: %w", e.address, err))
}

func refusesLogin(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || errors.Is(err, amqp.ErrCredentials) || errors.Is(err, amqp.ErrVhost) || errors.Is(err, amqp.ErrSASL)
}

// misconfigured reports whether the broker has refused what it will always refuse.
func misconfigured(err error) bool {
	switch replyCode(err) {
	case amqp.AccessRefused, amqp.PreconditionFailed, amqp.CommandInvalid, amqp.NotImplemented:
		return true
	}
	return false
}

// replyCode returns the code with which the broker closed a channel or a connection, or 0.
func replyCode(err error) int {
	if e, ok := errors.AsType[*amqp.Error](err); ok && e.Server {
		return e.Code
	}
	return 0
}
