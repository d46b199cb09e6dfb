package rabbitmq_test

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/url"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/internal/linktest"
	"github.com/braid-go/braid/internal/rabbittest"
)

const secret = "s3cret"

func TestFaultsInTheConfiguration(t *testing.T) {
	type config = rabbitmq.SourceConfig
	for want, change := range map[string]func(*config){
		"URL must":         func(c *config) { c.URL = "" },
		"Queue is empty":   func(c *config) { c.Queue = "" },
		"Prefetch is":      func(c *config) { c.Prefetch = 1 << 16 },
		"in the clear":     func(c *config) { c.TLS = new(tls.Config) },
		"Client.Recovery":  func(c *config) { c.Client.Recovery = new(amqp.Recovery) },
		"[0] lacks a name": func(c *config) { c.Declare.Bindings = []rabbitmq.Binding{{Queue: "q"}} },
		"streams are not supported": func(c *config) {
			c.Declare.Queues = []rabbitmq.Queue{{Name: "q", Args: amqp.Table{"x-queue-type": "stream"}}}
		},
		"would discard": func(c *config) {
			c.Declare.Queues = []rabbitmq.Queue{{Name: "q", Quorum: true, Args: amqp.Table{"x-delivery-limit": 5}}}
		},
	} {
		c := config{URL: "amqp://127.0.0.1", Queue: "q"}
		require.NoError(t, rabbitmq.NewSource(c).Info().Err)
		change(&c)
		assert.ErrorContains(t, rabbitmq.NewSource(c).Info().Err, want)
	}
}

func TestAMalformedURLIsNotQuoted(t *testing.T) {
	for _, password := range []string{secret + "%", secret + "/x", "12/" + secret, "12?" + secret, "#" + secret, secret + " x"} {
		sink := rabbitmq.NewSink(rabbitmq.SinkConfig{URL: "amqp://user:" + password + "@127.0.0.1/"})
		require.Error(t, sink.Info().Err, password)
		assert.NotContains(t, fmt.Sprintf("%v %+v %#v", sink.Info().Err, sink, sink), secret)
	}
}

func TestARefusedLoginStopsThePipelineAndHidesThePassword(t *testing.T) {
	f := setUp(t)
	var log bytes.Buffer
	f.Config.Logger = slog.New(slog.NewTextHandler(&log, nil))
	u, err := url.Parse(f.URL)
	require.NoError(t, err)
	u.User = url.UserPassword("braid-nobody", secret)

	err = f.Run(read(rabbitmq.NewSource(rabbitmq.SourceConfig{URL: u.String(), Queue: "q"})), collect(nil))

	require.ErrorIs(t, err, amqp.ErrCredentials)
	assert.NotContains(t, err.Error()+log.String(), secret)
}

func TestSASLSettingsOutliveAConnection(t *testing.T) {
	f := setUp(t)
	uri, err := amqp.ParseURI(f.URL)
	require.NoError(t, err)
	link := new(linktest.Link)
	p := f.Join(read(rabbitmq.NewSource(rabbitmq.SourceConfig{
		URL: f.URL, Queue: f.Queue(nil), Dial: link.Dial, Client: amqp.Config{SASL: []amqp.Authentication{uri.PlainAuth()}},
	})), collect(nil))

	link.Cut()
	f.AwaitOutage(p, "rabbitmq")
	link.Restore()
	f.awaitReady(p)
}

// offline is a fixture with no broker.
func offline(t *testing.T, address string) *fixture {
	t.Parallel()
	return setUpOn(t, rabbittest.At(t, "amqp://user:"+secret+"@"+address))
}
