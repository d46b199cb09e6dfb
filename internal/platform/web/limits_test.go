package web_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/web"
)

// slowReader is a client that takes an answer only when it is let.
type slowReader struct {
	*httptest.ResponseRecorder
	let <-chan struct{}
}

func (s slowReader) Write(p []byte) (int, error) {
	<-s.let
	return s.ResponseRecorder.Write(p)
}

func TestOnlyAFewLargeAnswersAreHeldAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := web.NewAPI("test", platformtest.Logger(t))
		for _, name := range []string{"large", "small"} {
			web.Handle(api, web.Operation{Route: "GET /api/" + name, ID: name, Large: name == "large"},
				func(context.Context, *web.Nothing) (int, error) { return 1, nil })
		}
		get := func(path string) *httptest.ResponseRecorder {
			answer := httptest.NewRecorder()
			api.Mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
			return answer
		}
		let := make(chan struct{})
		for range 4 {
			go api.Mux.ServeHTTP(slowReader{httptest.NewRecorder(), let}, httptest.NewRequest(http.MethodGet, "/api/large", nil))
		}
		synctest.Wait()
		refused := get("/api/large")
		assert.Equal(t, http.StatusServiceUnavailable, refused.Code)
		assert.Contains(t, refused.Body.String(), "busy with other large requests")
		assert.Equal(t, http.StatusOK, get("/api/small").Code)

		go func() { assert.Equal(t, http.StatusOK, get("/api/large").Code, "it has waited for its turn") }()
		synctest.Wait()
		close(let)
		synctest.Wait()
	})
}

func TestConnectionsAreBoundedAndNeverKeepOutAHealthCheck(t *testing.T) {
	const limit, busy = 16, 14
	for _, protocol := range []string{"HTTP/1", "HTTP/2", "HTTP/2 over TLS"} {
		t.Run(protocol, func(t *testing.T) {
			entered, let := make(chan struct{}, busy), make(chan struct{})
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/slow" {
					entered <- struct{}{}
					<-let
				}
			}))
			web.LimitConnections(server.Config, limit)
			protocols := new(http.Protocols)
			protocols.SetHTTP1(protocol == "HTTP/1")
			protocols.SetUnencryptedHTTP2(protocol == "HTTP/2")
			protocols.SetHTTP2(protocol == "HTTP/2 over TLS")
			if server.Config.Protocols, server.EnableHTTP2 = protocols, protocols.HTTP2(); server.EnableHTTP2 {
				server.StartTLS()
			} else {
				server.Start()
			}
			defer server.Close()
			get := func(path string) int { // on a connection of its own
				transport := server.Client().Transport.(*http.Transport).Clone()
				transport.Protocols = protocols
				defer transport.CloseIdleConnections()
				response, err := (&http.Client{Transport: transport}).Get(server.URL + path)
				if !assert.NoError(t, err) {
					return 0
				}
				defer response.Body.Close()
				return response.StatusCode
			}
			var slow sync.WaitGroup
			for range busy {
				slow.Go(func() { assert.Equal(t, http.StatusOK, get("/slow"), "a request in progress keeps its connection") })
				<-entered
			}
			var idle []net.Conn
			for range limit {
				conn, err := net.Dial("tcp", server.Listener.Addr().String())
				require.NoError(t, err)
				defer conn.Close()
				idle = append(idle, conn)
			}
			for _, conn := range idle[:busy] {
				_, err := conn.Read(make([]byte, 1))
				assert.ErrorIs(t, err, io.EOF)
			}
			assert.Equal(t, http.StatusOK, get("/api/health"))
			assert.Equal(t, http.StatusServiceUnavailable, get("/other"))
			close(let)
			slow.Wait()
			assert.Equal(t, http.StatusOK, get("/other"))
		})
	}
}
