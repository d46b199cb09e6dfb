package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/braid-go/braid/examples/business-app/corporate"
)

// collector counts the spans that it is sent, by name.
type collector struct {
	otlp.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans map[string]int
}

func (c *collector) Export(_ context.Context, request *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				c.spans[span.GetName()]++
			}
		}
	}
	return &otlp.ExportTraceServiceResponse{}, nil
}

func (c *collector) count(name string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.spans[name]
}

func (c *collector) serveHTTP(t *testing.T) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request otlp.ExportTraceServiceRequest
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		assert.NoError(t, proto.Unmarshal(body, &request))
		assert.Equal(t, "/v1/traces", r.URL.Path)
		_, _ = c.Export(r.Context(), &request)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (c *collector) serveGRPC(t *testing.T) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	otlp.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}

func TestExportsOverOTLP(t *testing.T) {
	for name, tc := range map[string]struct {
		serve           func(*collector, *testing.T) string
		variable, value string
		want            int
	}{
		"http":        {(*collector).serveHTTP, "OTEL_SERVICE_NAME", "test", 3},
		"grpc":        {(*collector).serveGRPC, "OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", 3},
		"no exporter": {(*collector).serveHTTP, "OTEL_TRACES_EXPORTER", "none", 0},
	} {
		t.Run(name, func(t *testing.T) {
			c := &collector{spans: map[string]int{}}
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", tc.serve(c, t))
			t.Setenv(tc.variable, tc.value)
			assertRuns(t)
			assert.Equal(t, tc.want, c.count("process "+sourceTopic))
			assert.Equal(t, tc.want, c.count("send "+childTopic))
		})
	}
}

func TestAnUnknownProtocolIsRefused(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", new(collector).serveHTTP(t))
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "pigeon")
	_, err := corporate.NewTraces(t.Context(), "test")
	assert.ErrorContains(t, err, `"pigeon": use http/protobuf or grpc`)
}
