package web

import (
	"container/list"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

// refusalTimeout is how long the body of a request that is past the limit may keep its connection.
const refusalTimeout = time.Second

// LimitConnections lets a server have at most limit connections. A further one takes the place of the one that has been
// without a request for longest, so idle ones keep nobody out. The last eighth is for health checks and refusals: while
// more than the rest have requests in progress, others get 503. It sets the server's ConnState, and wraps its Handler.
func LimitConnections(server *http.Server, limit int) {
	c, next := &connections{limit: limit, open: map[net.Conn]*list.Element{}}, server.Handler
	server.ConnState = c.track
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.crowded() {
			w.Header().Set("Connection", "close")
			if r.ContentLength != 0 {
				_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(refusalTimeout)) // It fails if the client has gone.
			}
			if r.URL.Path != healthPath {
				refuse(w, r, http.StatusServiceUnavailable, "the server has too many connections with requests in progress: try again")
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

type connections struct {
	limit int

	mu   sync.Mutex
	open map[net.Conn]*list.Element // each one's place in idle, or nil while it has a request
	idle list.List                  // the longest idle first
}

func (c *connections) crowded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open)-c.idle.Len() > c.limit-c.limit/8
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn() // Closing this one never waits for the client.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.remove(conn) && state != http.StateNew {
		return // It has lost its place.
	}
	switch state {
	case http.StateNew, http.StateIdle:
		c.open[conn] = c.idle.PushBack(conn)
	case http.StateActive:
		c.open[conn] = nil
	case http.StateHijacked, http.StateClosed:
	}
	if len(c.open) > c.limit { // At worst, the new one is the only one that is idle.
		oldest, _ := c.idle.Front().Value.(net.Conn)
		c.remove(oldest)
		_ = oldest.Close() // The client may have gone.
	}
}

func (c *connections) remove(conn net.Conn) bool {
	place, known := c.open[conn]
	if delete(c.open, conn); place != nil {
		c.idle.Remove(place)
	}
	return known
}
