package rabbitmq_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/internal/rabbittest"
	"github.com/braid-go/braid/message"
)

const maxMessageSize = 1 << 20

// TestOnANodeOfItsOwn has what would disturb a shared broker, or needs other settings.
// The parts take turns on one node, since a start takes seconds.
func TestOnANodeOfItsOwn(t *testing.T) {
	t.Parallel()
	port := rabbittest.FreePorts(t, 1)[0]
	file, roots := selfSigned(t)
	node := rabbittest.StartNode(t,
		fmt.Sprint("max_message_size = ", maxMessageSize),
		fmt.Sprint("listeners.ssl.default = 127.0.0.1:", port),
		"ssl_options.certfile = "+file, "ssl_options.keyfile = "+file,
	)
	on := func(t *testing.T) *fixture { return setUpOn(t, rabbittest.At(t, node.URL)) }

	t.Run("TLS", func(t *testing.T) { testTLS(t, on(t), port, roots) })
	t.Run("a message that is too large", func(t *testing.T) { testTooLarge(t, on(t)) })
	t.Run("memory alarm", func(t *testing.T) { testAlarm(t, on(t), node) })
	t.Run("killed", func(t *testing.T) { testKilled(t, on(t), node) })
	t.Run("restarted empty", func(t *testing.T) { testRestartedEmpty(t, on(t), node) })
}

func testTLS(t *testing.T, f *fixture, port int, roots *x509.CertPool) {
	from, to := f.Queue(nil), f.Queue(nil)
	f.Fill(from, 100)
	url := fmt.Sprint("amqps://guest:guest@127.0.0.1:", port)
	trusting := &tls.Config{RootCAs: roots, ServerName: "localhost"}

	err := f.Run(read(rabbitmq.NewSource(rabbitmq.SourceConfig{URL: url, Queue: from})), collect(nil))
	require.ErrorAs(t, err, new(*tls.CertificateVerificationError))

	f.finish(f.Start(
		read(rabbitmq.NewSource(rabbitmq.SourceConfig{URL: url, Queue: from, TLS: trusting})),
		write(in, rabbitmq.NewSink(rabbitmq.SinkConfig{URL: url, RoutingKey: to, TLS: trusting})),
	), 100)
	assert.Equal(t, rabbittest.Numbers(100), f.Drain(to))
}

func testTooLarge(t *testing.T, f *fixture) {
	queue, letters := f.Queue(nil), memory.NewTopic("letters")
	require.NoError(t, f.Run(
		read(numbers(20).Source()),
		steer(func(m msg) msg {
			if string(m.Payload) == "7" {
				m.Payload = make([]byte, maxMessageSize+1)
			}
			return m
		}),
		write(out, f.sink(queue)).DeadLetter(letters.Sink()),
	))

	assert.Equal(t, []string{"7"}, letters.Values())
	assert.Equal(t, slices.Delete(rabbittest.Numbers(20), 7, 8), rig.Firsts(f.Drain(queue)))
}

func testAlarm(t *testing.T, f *fixture, node *rabbittest.Node) {
	full, patientQueue, hastyQueue := f.Queue(nil), f.Queue(nil), f.Queue(nil)
	f.Fill(full, 3000)
	node.Ctl("set_vm_memory_high_watermark", "0")

	// A write that times out under the alarm is repeated, and is not skipped.
	patient := f.Start(read(numbers(1).Source()), write(in, f.sink(patientQueue)).Timeout(time.Second).Skip())
	f.AwaitOutage(patient, "blocked")
	rig.Eventually(f.t, func() bool { return patient.Stats().Stage("write").Retried > 1 })

	// These are more than the socket's buffers take, so the publish itself hangs.
	large := memory.NewTopic("large")
	large.Append(slices.Repeat([]message.Record{{Value: make([]byte, maxMessageSize)}}, 16)...)
	f.Config.DrainTimeout = time.Millisecond
	hasty := f.Start(read(large.Source()), write(in, f.sink(hastyQueue)))
	f.AwaitOutage(hasty, "blocked")
	assert.ErrorContains(t, f.Stop(hasty), "unknown")
	assert.Zero(t, large.Committed())

	f.finish(f.Start(read(f.source(full)), consume(func(context.Context, msg) error { return nil })), 3000)
	assert.Zero(t, f.Ready(full))

	node.Ctl("set_vm_memory_high_watermark", "0.4")
	require.NoError(t, f.Wait(patient))
	assert.Zero(t, patient.Stats().Stage("write").Skipped)
	assert.Equal(t, []string{"0"}, rig.Firsts(f.Drain(patientQueue)))
}

func testKilled(t *testing.T, f *fixture, node *rabbittest.Node) {
	from, to := f.Queue(nil), f.Queue(nil)
	f.Fill(from, 3000)
	halfway, killed, last := make(chan struct{}, 10), make(chan struct{}), make(chan struct{}, 10)
	p := f.Start(read(f.source(from)), steer(func(m msg) msg {
		switch string(m.Payload) {
		case "1500":
			halfway <- struct{}{}
			<-killed
		case "2999":
			last <- struct{}{}
		}
		return m
	}), write(out, f.sink(to)))

	rig.Receive(t, halfway)
	node.Service("kill")
	close(killed)
	f.AwaitOutage(p, "rabbitmq")
	node.Service("start")
	rig.Receive(t, last)

	require.NoError(t, f.Stop(p))
	assert.Equal(t, rabbittest.Numbers(3000), rig.Firsts(f.Drain(to)))
}

func testRestartedEmpty(t *testing.T, f *fixture, node *rabbittest.Node) {
	from, to := f.Name(), f.Name()
	p := f.Join(
		read(rabbitmq.NewSource(rabbitmq.SourceConfig{URL: f.URL, Queue: from, Declare: declared(from)})),
		write(in, rabbitmq.NewSink(rabbitmq.SinkConfig{URL: f.URL, RoutingKey: to, Declare: declared(to)})),
	)

	node.Service("down")
	f.AwaitOutage(p, "rabbitmq")
	node.Service("up")
	f.awaitReady(p)
	f.Fill(from, 10)

	f.finish(p, 10)
	assert.Equal(t, rabbittest.Numbers(10), f.Drain(to))
}

// selfSigned returns a file with a certificate for localhost and its key, and a pool that trusts it.
func selfSigned(t *testing.T) (file string, roots *x509.CertPool) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = "localhost"
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)

	text := slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private}),
	)
	file, roots = filepath.Join(t.TempDir(), "server.pem"), x509.NewCertPool()
	require.NoError(t, os.WriteFile(file, text, 0o600))
	require.True(t, roots.AppendCertsFromPEM(text))
	return file, roots
}
