package web

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// maxHeld is how many bytes of bodies the requests in progress may have between them.
	maxHeld = 64 << 20
	// maxInflation is how many bytes one byte of gzip can stand for.
	maxInflation = 1032
	// answerTimeout is how long a client may take to read an answer.
	answerTimeout = time.Minute
)

// ErrBusy is the error of a read from a body for which the server has no room now.
var ErrBusy = errors.New("the server is busy with other large requests: try again")

// Meter bounds what requests can hold: the bytes of their bodies together, and the time of each one's answer.
// A body counts as it arrives, so a slow client takes no room on its word.
func Meter(next http.Handler) http.Handler {
	var held atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if encoding := r.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
			WriteProblem(w, http.StatusUnsupportedMediaType, "a body must not be compressed: leave out Content-Encoding")
			return
		}
		body := &meteredBody{ReadCloser: r.Body, held: &held}
		defer func() { held.Add(-body.counted) }()
		metered := *r // The server goes by the type of its own request's body.
		metered.Body = body
		next.ServeHTTP(&timedWriter{ResponseWriter: w}, &metered)
	})
}

// Inflates makes a request's body count for the most that it can be as gzip, up to a limit.
func Inflates(r *http.Request, limit int64) {
	if body, ok := r.Body.(*meteredBody); ok {
		body.inflatesTo = limit
	}
}

type meteredBody struct {
	io.ReadCloser
	held                      *atomic.Int64
	read, counted, inflatesTo int64
	refused                   bool
}

func (b *meteredBody) Read(p []byte) (int, error) {
	if b.refused {
		return 0, ErrBusy
	}
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	more := max(b.read, min(b.read*maxInflation, b.inflatesTo)) - b.counted
	if b.counted += more; b.held.Add(more) > maxHeld && more > 0 {
		b.held.Add(-b.counted) // At once, so that the others can go on.
		b.counted, b.refused = 0, true
		return 0, ErrBusy
	}
	return n, err
}

// timedWriter starts the time of an answer when that begins, however long its request has taken.
type timedWriter struct {
	http.ResponseWriter
	began bool
}

func (w *timedWriter) Write(p []byte) (int, error) {
	if !w.began {
		w.began = true
		_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(answerTimeout)) // It fails if the client has gone.
	}
	return w.ResponseWriter.Write(p)
}

func (w *timedWriter) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

func (w *timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
