package server_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/ingest/eventpb"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/server"
	"github.com/braid-go/braid/internal/platform/web"
)

func TestGRPCOverTLS(t *testing.T) {
	t.Parallel()
	const token = "a-token-for-the-tests"
	lender := httptest.NewTLSServer(nil) // of a certificate for the loopback address
	lender.Close()
	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	s, err := server.Open(t.Context(), local(t, server.Config{
		Roles: []string{server.Ingest}, Guard: web.Guard{Token: token}, TLS: &tls.Config{Certificates: lender.TLS.Certificates}, Logger: platformtest.Logger(t),
	}))
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- s.Run(ctx) }()
	defer func() {
		stop()
		assert.NoError(t, <-done)
	}()

	out := new(eventpb.EventResponse)
	submit := func(security credentials.TransportCredentials, token string) error {
		conn, err := grpc.NewClient(strings.TrimPrefix(s.URL, "https://"), grpc.WithTransportCredentials(security))
		require.NoError(t, err)
		defer conn.Close()
		return conn.Invoke(metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token), "/EventService/SubmitEvent",
			&eventpb.EventRequest{Type: "t", Source: "s", PayloadJson: []byte(`{"n":1}`)}, out)
	}
	trusting := credentials.NewClientTLSFromCert(roots, "")
	assert.Equal(t, codes.Unauthenticated, status.Code(submit(trusting, "another")))
	assert.Equal(t, codes.Unavailable, status.Code(submit(insecure.NewCredentials(), token)))
	require.NoError(t, submit(trusting, token))
	records := kafkatest.At(t, s.Brokers).Read(envelope.RawTopic)
	require.Len(t, records, 1)
	assert.Equal(t, out.Id, string(records[0].Key))
}
