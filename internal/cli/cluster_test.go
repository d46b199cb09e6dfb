package cli

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/braid-go/braid/internal/kafkatest"
)

const secret = "s3cret pass"

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// secured is a cluster that wants TLS, a client certificate and a login. One
// self-signed certificate serves as the authority, the server's and the client's.
type secured struct {
	address, cert, key string
	client             *kgo.Client
}

func newSecured(t *testing.T, side, password string) secured {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(certPEM)
	config := &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: private}},
		RootCAs:      pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
	}

	c := kafkatest.NewFake(t, kfake.ClusterID(side), kfake.SeedTopics(1, "orders"), kfake.TLS(config), kfake.EnableSASL(),
		kfake.Superuser("PLAIN", "PLAIN", password),
		kfake.Superuser("SCRAM-SHA-256", "SCRAM-SHA-256", password),
		kfake.Superuser("SCRAM-SHA-512", "SCRAM-SHA-512", password))
	client := c.Client(kgo.DialTLSConfig(config), kgo.SASL(plain.Auth{User: "PLAIN", Pass: password}.AsMechanism()))
	return secured{c.Brokers[0], file(t, "\ufeff"+string(certPEM)), file(t, string(keyPEM)), client}
}

// flags are named without their side. Each user is named after its one mechanism.
func (s secured) flags(mechanism string) map[string]string {
	return map[string]string{
		"brokers": s.address, "tls-ca": s.cert, "tls-cert": s.cert, "tls-key": s.key,
		"sasl": mechanism, "sasl-user": strings.ToUpper(mechanism),
	}
}

func replicateWith(t *testing.T, from, to map[string]string) result {
	args := []string{"replicate", "--topic=orders", "--until-caught-up", "--group", kafkatest.Name("group")}
	for side, flags := range map[string]map[string]string{"from": from, "to": to} {
		for name, value := range flags {
			args = append(args, "--"+side+"-"+name+"="+value)
		}
	}
	r := braid(t, args...)
	assert.NotContains(t, r.stdout+r.stderr, secret)
	return r
}

func TestTLSAndSASLOnEachSide(t *testing.T) {
	from, to := newSecured(t, "from", secret), newSecured(t, "to", secret+"2")
	require.NoError(t, from.client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders"}).FirstErr())
	t.Setenv("BRAID_FROM_SASL_PASSWORD", secret)
	t.Setenv("BRAID_TO_SASL_PASSWORD", secret+"2")

	mechanisms := []string{"Plain", "scram-sha-256", "SCRAM-SHA-512"}
	for i, mechanism := range mechanisms {
		r := replicateWith(t, from.flags(mechanism), to.flags(mechanisms[(i+1)%3]))
		assert.Zero(t, r.status)
		assert.Contains(t, r.stderr, "1 copied")
	}

	for name, wrong := range map[string]struct {
		change map[string]string
		cause  string
	}{
		"password":       {map[string]string{"sasl-password-file": file(t, secret)}, "the password"},
		"authority":      {map[string]string{"tls-ca": from.cert}, "certificate"},
		"no certificate": {map[string]string{"tls-cert": "", "tls-key": ""}, "cannot connect to the destination"},
		"another key":    {map[string]string{"tls-key": from.key}, "does not match"},
		"no TLS":         {map[string]string{"tls-ca": "", "tls-cert": "", "tls-key": ""}, "TLS"},
		"no login":       {map[string]string{"sasl": "", "sasl-user": ""}, "SASL"},
	} {
		t.Run(name, func(t *testing.T) {
			flags := to.flags("plain")
			for flag, value := range wrong.change {
				if flags[flag] = value; value == "" {
					delete(flags, flag)
				}
			}
			replicateWith(t, from.flags("plain"), flags).assertFailed(t, wrong.cause)
		})
	}
}

func TestPasswordFiles(t *testing.T) {
	t.Setenv("BRAID_FROM_SASL_PASSWORD", "")
	read := func(path string) (password string, err error) {
		spy := map[string]login{"spy": func(u, p string) sasl.Mechanism { password = p; return nil }}
		f := clusterFlags{prefix: "from", sasl: choice[login]{"spy", spy}, user: "me", passwordFile: path}
		_, err = f.mechanism()
		return password, err
	}
	for _, content := range []string{" é ", " é \n", " é \r\n", " é \n  \n", "\ufeff é \r\n\r\n", "\xff\xfe \x00\xe9\x00 \x00\r\x00\n\x00"} {
		password, err := read(file(t, content))
		require.NoError(t, err)
		assert.Equal(t, " é ", password, "%q", content)
	}
	for _, content := range []string{"", "\n", "me\npassword"} {
		_, err := read(file(t, content))
		assert.ErrorContains(t, err, "the secret alone", "%q", content)
	}
	_, err := read("")
	assert.ErrorContains(t, err, "set BRAID_FROM_SASL_PASSWORD")
}

func TestPasswordIsNeverShown(t *testing.T) {
	t.Setenv("BRAID_FROM_SASL_PASSWORD", secret)
	args := newJob(kafkatest.NewFake(t)).args("--from-sasl=plain", "--from-sasl-user=me")
	for _, mistake := range [][]string{
		{"--help"},
		{secret},
		{"--from-sasl-password", secret},
		{"--from-sasl-password=" + secret},
		{"--from-sasl-password-file", secret},
		{"--from-tls-ca", file(t, secret)},
		{"--from-brokers", "me:" + secret + "@"},
	} {
		r := braid(t, slices.Concat(args, mistake)...)
		assert.NotEmpty(t, r.stdout+r.stderr)
		assert.NotContains(t, r.stdout+r.stderr, secret)
	}
}
