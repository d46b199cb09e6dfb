package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"
)

const (
	healthPath  = "/api/health"
	minToken    = 16
	bodyTimeout = 30 * time.Second
	// policy lets a page load nothing from other hosts, and run no script that a payload could have written.
	policy = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"
)

// Guard decides who may make requests.
type Guard struct {
	// Token allows everything. Without one, the server is for this machine alone.
	Token string
	// IngestToken allows only the sending of events.
	IngestToken string
	// Hosts are the names by which the server is reached, besides localhost and IP addresses.
	Hosts []string
}

// Check says why it would be unsafe to listen on an address.
func (g Guard) Check(address string) error {
	host, _, err := net.SplitHostPort(address)
	switch {
	case err != nil:
		return fmt.Errorf("--listen takes host:port: %w", err)
	case g.Token == "" && !IsLoopback(host):
		return fmt.Errorf("%s can be reached from other machines, so it needs a token: set BRAID_TOKEN", address)
	case g.IngestToken != "" && (g.Token == "" || g.Token == g.IngestToken):
		return errors.New("BRAID_INGEST_TOKEN needs a different BRAID_TOKEN beside it, or it would keep nobody out")
	case g.Token != "" && len(g.Token) < minToken || g.IngestToken != "" && len(g.IngestToken) < minToken:
		return fmt.Errorf("a token must have at least %d characters", minToken)
	}
	return nil
}

// IsLoopback reports whether a host is this machine's alone.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// Protect refuses foreign hosts, cross-origin writes and missing tokens.
func (g Guard) Protect(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		token := bearer(r)
		switch {
		case !g.knows((&url.URL{Host: r.Host}).Hostname()):
			refuse(w, r, http.StatusForbidden, "the Host header does not name this server: list its names in --hosts")
		case origins.Check(r) != nil:
			refuse(w, r, http.StatusForbidden, "a page of another origin may not make changes")
		case g.Token == "" || isPublic(r) || same(token, g.Token):
			next.ServeHTTP(w, r)
		case !same(token, g.IngestToken):
			h.Set("WWW-Authenticate", "Bearer")
			refuse(w, r, http.StatusUnauthorized, "send the server's token as Authorization: Bearer TOKEN")
		case isIngest(r):
			next.ServeHTTP(w, r)
		default:
			refuse(w, r, http.StatusForbidden, "the ingest token only allows sending events")
		}
	})
}

func bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// IsGRPC reports whether a request is a gRPC call in Protobuf.
func IsGRPC(r *http.Request) bool {
	return strings.TrimSuffix(r.Header.Get("Content-Type"), "+proto") == "application/grpc"
}

// refuse answers 401, 403 or 503 in the protocol of the request.
func refuse(w http.ResponseWriter, r *http.Request, status int, detail string) {
	if !IsGRPC(r) {
		WriteProblem(w, status, detail)
		return
	}
	code := map[int]connect.Code{
		http.StatusUnauthorized: connect.CodeUnauthenticated, http.StatusForbidden: connect.CodePermissionDenied,
		http.StatusServiceUnavailable: connect.CodeUnavailable,
	}[status]
	_ = connect.NewErrorWriter().Write(w, r, connect.NewError(code, errors.New(detail))) // The client may have gone.
}

// knows keeps out a page whose own name has been made to resolve to this server.
func (g Guard) knows(host string) bool {
	_, err := netip.ParseAddr(host)
	return IsLoopback(host) || err == nil && g.Token != "" ||
		slices.ContainsFunc(g.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
}

// isPublic reports whether a request is for something that holds no data.
func isPublic(r *http.Request) bool {
	p := r.URL.Path
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && isPlain(r.URL) &&
		(p == healthPath || p != "/metrics" && !strings.HasPrefix(p, "/api/"))
}

func isIngest(r *http.Request) bool {
	p := r.URL.Path
	return r.Method == http.MethodPost && isPlain(r.URL) &&
		(p == "/api/events" || p == "/api/events/batch" || strings.HasPrefix(p, "/EventService/"))
}

// isPlain reports whether a path has no dot segments, doubled slashes or needless escapes, so that the router reads it as the guard does.
func isPlain(u *url.URL) bool {
	clean := path.Clean(u.Path)
	return u.RawPath == "" && (u.Path == clean || u.Path == clean+"/")
}

func same(given, token string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return token != "" && subtle.ConstantTimeCompare(a[:], b[:]) == 1
}
