// Package registrytest starts a fake schema registry for tests.
package registrytest

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/braid-go/braid/codec/registry"
)

// Start returns a registry on loopback, and a client of it.
func Start(t testing.TB, cfg registry.Config) (*srfake.Registry, *registry.Client) {
	t.Helper()
	fake := srfake.New()
	t.Cleanup(fake.Close)
	cfg.URLs = []string{fake.URL()}
	client, err := registry.New(cfg)
	require.NoError(t, err)
	return fake, client
}

// Frame returns a record of the schema id.
func Frame(id uint32, body ...byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, id), body...)
}
