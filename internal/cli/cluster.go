package cli

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/braid-go/braid/internal/replicate"
)

type login func(user, password string) sasl.Mechanism

var logins = map[string]login{
	"plain":         func(u, p string) sasl.Mechanism { return plain.Auth{User: u, Pass: p}.AsMechanism() },
	"scram-sha-256": func(u, p string) sasl.Mechanism { return scram.Auth{User: u, Pass: p}.AsSha256Mechanism() },
	"scram-sha-512": func(u, p string) sasl.Mechanism { return scram.Auth{User: u, Pass: p}.AsSha512Mechanism() },
}

// clusterFlags say how to reach one cluster. No flag takes a password, since
// anyone on the machine can read a command line.
type clusterFlags struct {
	prefix, brokersFlag string
	brokers             []string
	topic               string

	tls           bool
	ca, cert, key string

	sasl               choice[login]
	user, passwordFile string
}

func (f *clusterFlags) register(flags *pflag.FlagSet, prefix, role string) {
	f.brokersFlag = "--" + prefix + "-brokers"
	flags.StringSliceVar(&f.brokers, prefix+"-brokers", nil, "the "+role+"'s `addresses`, as host:port separated by commas")
	f.registerSecurity(flags, prefix)
}

func (f *clusterFlags) registerSecurity(flags *pflag.FlagSet, prefix string) {
	f.prefix, f.sasl.among = prefix, logins
	flags.BoolVar(&f.tls, prefix+"-tls", false, "use TLS, which the next three flags imply")
	flags.StringVar(&f.ca, prefix+"-tls-ca", "", "a PEM `file` of the authorities to trust (default: the system's)")
	flags.StringVar(&f.cert, prefix+"-tls-cert", "", "a PEM `file` with the client's certificate")
	flags.StringVar(&f.key, prefix+"-tls-key", "", "a PEM `file` with the client's private key")
	flags.Var(&f.sasl, prefix+"-sasl", "log in with this `mechanism`: "+f.sasl.names())
	flags.StringVar(&f.user, prefix+"-sasl-user", "", "the `name` to log in as")
	flags.StringVar(&f.passwordFile, prefix+"-sasl-password-file", "", "a `file` with the password (default: $"+f.passwordVariable()+")")
}

func (f *clusterFlags) flag(name string) string { return "--" + f.prefix + "-" + name }

func (f *clusterFlags) passwordVariable() string {
	return "BRAID_" + strings.ToUpper(f.prefix) + "_SASL_PASSWORD"
}

func (f *clusterFlags) endpoint() (replicate.Endpoint, error) {
	e := replicate.Endpoint{Topic: f.topic, Options: []kgo.Opt{kgo.ClientID("braid")}}
	for _, address := range f.brokers {
		address = strings.TrimSpace(address)
		// The address is not quoted, since a URL may hold a password.
		if address == "" || strings.ContainsAny(address, "/@ ") || kgo.ValidateOpts(kgo.SeedBrokers(address)) != nil {
			return e, fmt.Errorf("%s takes host:port, or several separated by commas, with no scheme or login", f.brokersFlag)
		}
		e.Brokers = append(e.Brokers, address)
	}
	if f.tls || f.ca != "" || f.cert != "" || f.key != "" {
		config, err := f.tlsConfig()
		if err != nil {
			return e, err
		}
		e.Options = append(e.Options, kgo.DialTLSConfig(config))
	}
	if f.sasl.name != "" || f.user != "" || f.passwordFile != "" {
		mechanism, err := f.mechanism()
		if err != nil {
			return e, err
		}
		e.Options = append(e.Options, kgo.SASL(mechanism))
	}
	return e, nil
}

// trusting returns a configuration that trusts the authorities in a flag's file, or if there is none, the system's.
func trusting(flag, path string) (*tls.Config, error) {
	config := new(tls.Config)
	if path == "" {
		return config, nil
	}
	ca, err := readText(flag, path)
	if err != nil {
		return nil, err
	}
	if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(ca) {
		return nil, fmt.Errorf("the file of %s holds no PEM certificate", flag)
	}
	return config, nil
}

func (f *clusterFlags) tlsConfig() (*tls.Config, error) {
	config, err := trusting(f.flag("tls-ca"), f.ca)
	if err != nil {
		return nil, err
	}
	if f.cert != "" || f.key != "" {
		pair, err := readKeyPair(f.flag("tls-cert"), f.cert, f.flag("tls-key"), f.key)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func readKeyPair(certFlag, certFile, keyFlag, keyFile string) (pair tls.Certificate, err error) {
	if err := checkGiven(need{certFlag, certFile != ""}, need{keyFlag, keyFile != ""}); err != nil {
		return pair, err
	}
	cert, err := readText(certFlag, certFile)
	if err != nil {
		return pair, err
	}
	key, err := readText(keyFlag, keyFile)
	if err != nil {
		return pair, err
	}
	if pair, err = tls.X509KeyPair(cert, key); err != nil {
		return pair, fmt.Errorf("%s and %s must be a PEM certificate and its unencrypted key: %w", certFlag, keyFlag, err)
	}
	return pair, nil
}

func (f *clusterFlags) mechanism() (sasl.Mechanism, error) {
	if err := checkGiven(need{f.flag("sasl"), f.sasl.name != ""}, need{f.flag("sasl-user"), f.user != ""}); err != nil {
		return nil, err
	}
	fileFlag := f.flag("sasl-password-file")
	password, err := readSecret(f.passwordVariable(), fileFlag, f.passwordFile)
	if err != nil {
		return nil, err
	}
	if password == "" {
		return nil, fmt.Errorf("%s needs a password: set %s, or give %s", f.flag("sasl"), f.passwordVariable(), fileFlag)
	}
	return f.sasl.value()(f.user, password), nil
}

// readSecret returns the one line of a flag's file, or if there is none, the value of a variable.
func readSecret(variable, flag, path string) (string, error) {
	if path == "" {
		return os.Getenv(variable), nil
	}
	text, err := readText(flag, path)
	if err != nil {
		return "", err
	}
	line, rest, _ := strings.Cut(strings.ReplaceAll(string(text), "\r", "\n"), "\n")
	if line == "" || strings.TrimSpace(rest) != "" {
		return "", fmt.Errorf("the file of %s must hold the secret alone, on one line", flag)
	}
	return line, nil
}

// readText reads a flag's file as UTF-8, or as its byte order mark says. Errors
// leave the path out, in case the secret itself was given in its place.
func readText(flag, path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	if err != nil {
		return nil, fmt.Errorf("read the file of %s: %w", flag, err)
	}
	return text, nil
}
