package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"reflect"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
)

// maxReserve is the most memory that a request gets on the word of its Content-Length.
const maxReserve = 64 << 10

// HandleBytes is [Handle] for a busy operation that has a body and no parameter. The
// handler gets the body, and returns the JSON of an Out, which is sent as it is.
func HandleBytes[Out any](a *API, op Operation, handler func(context.Context, []byte) ([]byte, error)) {
	o, status := op.declaration(), cmp.Or(op.Status, http.StatusOK)
	o.RequestBody = &huma.RequestBody{Required: true, Content: a.content(jsonType, reflect.TypeOf(op.Body))}
	o.Responses = map[string]*huma.Response{
		strconv.Itoa(status): {Description: http.StatusText(status), Content: a.content(jsonType, reflect.TypeFor[Out]())},
		"default":            {Description: "Error", Content: a.content(problemType, reflect.TypeFor[huma.ErrorModel]())},
	}
	a.huma.OpenAPI().AddOperation(&o)
	a.Mux.HandleFunc(op.Route, func(w http.ResponseWriter, r *http.Request) {
		data, err := readBody(w, r, o.MaxBodyBytes)
		if err == nil {
			data, err = handler(r.Context(), data)
		}
		if err != nil {
			writeProblem(w, a.problem(r.Context(), op.ID, err))
			return
		}
		w.Header().Set("Content-Type", jsonType)
		w.WriteHeader(status)
		_, _ = w.Write(data) // The client may have gone.
	})
}

// readBody reads nothing of a body that is declared too large.
func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	if r.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	body := bytes.NewBuffer(make([]byte, 0, min(r.ContentLength, maxReserve)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
	switch _, over := errors.AsType[*http.MaxBytesError](err); {
	case over:
		return nil, tooLarge(limit)
	case errors.Is(err, ErrBusy):
		return nil, Problem(http.StatusServiceUnavailable, "", err.Error())
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, Problem(http.StatusRequestTimeout, "", "the body has not come in time")
	case err != nil:
		return nil, Problem(http.StatusBadRequest, "", "the body is cut short")
	}
	return body.Bytes(), nil
}

func tooLarge(limit int64) error {
	return Problem(http.StatusRequestEntityTooLarge, "", fmt.Sprintf("the body is over the limit of %d bytes", limit))
}
